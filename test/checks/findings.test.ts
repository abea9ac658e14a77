// The outputs have the shapes that ESLint 9, Biome 2, Prettier 3, TypeScript 5, Ruff and Go print.
import { expect, test } from 'vitest';
import { checksMadeWorse, compareRuns } from '../../src/checks/compare.ts';
import { readFindings } from '../../src/checks/findings.ts';
import { runCheck } from '../../src/checks/run.ts';
import { checkoutsOf } from '../support/checkouts.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

const FILES = { 'a.ts': '', 'b.ts': '', 'my file.js': '', 'app/[id].ts': '', 'pkg/a.py': '', 'pkg/a.go': '' };

const OUTPUTS: [tool: string, output: string, places: string[], count: number | null][] = [
  [
    'ESLint',
    `> eslint a.ts b.ts

a.ts
  2:1  error  Unexpected var, use let or const instead  no-var
  3:1  warning  'b' is never reassigned  prefer-const

dist/gone.js
  9:1  error  Unexpected var, use let or const instead  no-var

my file.js
  1:7  error  Parsing error: Unexpected token =

✖ 4 problems (3 errors, 1 warning)`,
    ['a.ts:2', 'my file.js:1'],
    3,
  ],
  [
    'ESLint, with only warnings',
    'a.ts\n  3:1  warning  Unused  no-unused-vars\n\n✖ 1 problem (0 errors, 1 warning)',
    ['a.ts:3'],
    1,
  ],
  [
    'Biome, which lists only the first',
    `a.ts:2:5 lint/correctness/noUnusedVariables  FIXABLE  ━━━━━━

  ! This variable unused is unused.

    1 │ import "./b.ts"

app/[id].ts:3:1 lint/suspicious/noDebugger ━━━━━━

  × This is an unexpected use of the debugger statement.

  i It is meant for debugging only.

a.ts format ━━━━━━

  × Formatter would have printed the following content:

check ━━━━━━

  × Some errors were emitted while running checks.

Diagnostics not shown: 29.
Found 31 errors.
Found 1 warning.`,
    ['app/[id].ts:3', 'a.ts:null'],
    31,
  ],
  [
    'Prettier',
    `Checking formatting...
[warn] a.ts
[error] my file.js: SyntaxError: Unexpected token (1:7)
[error] > 1 | import './b.ts' =;
[warn] Code style issues found in the above file. Run Prettier with --write to fix.`,
    ['a.ts:null', 'my file.js:1'],
    2,
  ],
  [
    'tsc',
    "a.ts(2,7): error TS2322: Type 'string' is not assignable.\n  See b.ts.\nb.ts(1,4): error TS2322: No.",
    ['a.ts:2', 'b.ts:1'],
    2,
  ],
  [
    'tsc --pretty',
    `a.ts:3:3 - error TS2345: Argument of type '{}' is not assignable.

3 f({});
    ~~

  b.ts:1:24
    1 export function f(o: { a: number }) {}
    'a' is declared here.

Found 1 error in a.ts:3

Errors  Files
     1  a.ts:3`,
    ['a.ts:3'],
    1,
  ],
  [
    'Ruff',
    'F401 [*] `os` imported but unused\n --> pkg/a.py:1:8\n  |\n1 | import os\n\nFound 1 error.',
    ['pkg/a.py:1'],
    1,
  ],
  ['Ruff, concise', 'pkg/a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.', ['pkg/a.py:1'], 1],
  ['ruff format', 'Would reformat: pkg/a.py\n1 file would be reformatted', ['pkg/a.py:null'], 1],
  [
    'go vet',
    '# m/pkg\n# [m/pkg]\n./pkg/a.go:3:24: wrong type\nvet: pkg/a.go:4:1: undefined: x',
    ['pkg/a.go:3', 'pkg/a.go:4'],
    2,
  ],
  ['go build, giving up', 'pkg/a.go:3:2: undefined: x\npkg/a.go:9:2: too many errors', ['pkg/a.go:3'], null],
  ['gofmt -l', 'pkg/a.go', ['pkg/a.go:null'], 1],
  ['gofmt -d', 'diff pkg/a.go.orig pkg/a.go\n--- pkg/a.go.orig\n+++ pkg/a.go\n@@ -1,4 +1,8 @@', ['pkg/a.go:null'], 1],
  [
    'a table of coverage',
    'File | % Lines\n a.ts | 99 | 12\nb.ts | 90 | 3\nERROR: Coverage for lines (99%) is too low',
    [],
    null,
  ],
  ['a crash', 'Error: no config\n    at load (a.ts:3:1)', [], null],
];

test.each(OUTPUTS)('the findings of %s', async (_, output, places, count) => {
  const { env } = await useMachine();
  writeFiles(env.HOME, FILES);
  const found = readFindings(output.split('\n'), env.HOME, '.');
  expect([found.findings.map(({ file, line }) => `${file}:${line}`), found.count]).toEqual([places, count]);
});

test('findings are counted in the whole output, though only its end is kept', async () => {
  const machine = await useMachine();
  const dir = `${machine.env.HOME}/project`;
  machine.git(machine.env.HOME, 'init', '--quiet', dir);
  const commit = machine.commit(dir, FILES, 'Start');
  const { workspace } = await (await checkoutsOf(machine, dir)).create(commit, 'people');
  const run = 'seq 5000 | sed "s|.*|$PWD/a.ts:&:1: Unexpected var|"; exit 1';
  expect((await runCheck(workspace, { name: 'lint', run, dir: '.', timeoutMs: 60_000 })).count).toBe(5000);
});

const runOf = (...messages: string[]) => ({
  check: { name: 'lint', run: '', dir: '.', timeoutMs: 1 },
  status: messages.length > 0 ? ('failed' as const) : ('passed' as const),
  code: 1,
  output: '',
  count: messages.length,
  findings: messages.map((message, index) => ({ file: 'a.ts', line: index + 1, message })),
});

test('what a repaired finding was hiding is not blamed on the patch, but what the patch wrote is', () => {
  const [before, after] = [runOf('syntax'), runOf('type', 'other type')];
  expect([compareRuns(before, after, () => false), compareRuns(before, after, () => true)]).toEqual([
    'uncounted',
    'worse',
  ]);
  expect(compareRuns(before, runOf('new', 'syntax'), () => false)).toBe('worse');
});

test('a rebased branch may have the findings of both sides, and no more', () => {
  const sides = [[runOf('a')], [runOf('b')]];
  expect(checksMadeWorse([runOf('a', 'b')], ...sides)).toEqual([]);
  expect(checksMadeWorse([runOf('a', 'b', 'c')], ...sides)).toEqual(['lint']);
  expect(checksMadeWorse([runOf('a')], [runOf()], [runOf()])).toEqual(['lint']);
});

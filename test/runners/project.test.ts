import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testsIn } from '../../src/runners/project.ts';
import { setUp } from '../../src/runners/set-up.ts';
import { shell } from '../../src/system/workspace.ts';
import { writeFiles } from '../support/machine.ts';
import { manifest, named, statuses, useProject } from './rig.ts';

const nodeTest = (body: string) => `const { test } = require('node:test');\n${body}`;
const PASSING = { 'package.json': manifest('node --test'), 'a.test.js': nodeTest(`test('works', () => {});`) };

test('set-up runs in order, and stops at a command that fails', async () => {
  const { dir, workspace } = await useProject(PASSING);
  const setup = ['echo one >log', 'echo no such package >&2; exit 3', 'echo three >log'];
  await expect(setUp(workspace, { setup, suites: [] })).rejects.toThrow(
    /exit 3` exited with code 3.*`setup`.*\nno such package$/,
  );
  expect(readFileSync(join(dir, 'log'), 'utf8')).toBe('one\n');
});

test('without a suite, it names the key to set', async () => {
  const { workspace } = await useProject(PASSING);
  await expect(testsIn(workspace, { setup: [], suites: [] }).runAll()).rejects.toThrow('`tests.runner`');
});

test('suites in folders have paths from the root, and the same ids in every checkout', async () => {
  const failing = nodeTest(`test('works', () => { throw new Error('no'); });`);
  const files = {
    'a b/package.json': PASSING['package.json'],
    'a b/a.test.js': failing,
    'c/a.test.js': PASSING['a.test.js'],
  };
  const suites = [{ dir: 'a b' }, { dir: 'c', runner: 'node' as const }];
  const [here, there] = [await useProject(files, { suites }), await useProject(files, { suites })];
  const run = await here.tests.runAll();
  expect(run.cases).toMatchObject([
    { suite: 'a b', file: 'a b/a.test.js', line: 2, status: 'failed' },
    { suite: 'c', file: 'c/a.test.js', status: 'passed' },
  ]);

  writeFiles(there.dir, { 'a b/package.json': manifest('node --test none') });
  const elsewhere = testsIn(there.workspace, here.project);
  const failure = named(run, 'works');
  expect((await elsewhere.runSuiteOf(failure)).cases).toEqual([failure]);
  expect((await elsewhere.runAlone(failure)).result).toBe('fail');
  const typed = await here.workspace.run({ argv: shell(here.tests.commandFor([], failure)) });
  expect(typed).toMatchObject({ code: 1, output: expect.stringContaining('works') });
});

test.each([
  ['node --test none.test.js', /^Could not find.*gave no report.*exited with code 1\.$/s],
  ['node --test --test-name-pattern nothing', /skipped all its tests|found no tests/],
  ['node --test empty.js', /found no tests/],
  ['node --test && exit 4', /failed outside its tests.*exited with code 4/],
  ['true', /gave no report.*code 0.*hands its arguments on/],
  ['no-such-program', /could not be started/],
])('`%s` is a problem', async (command, problem) => {
  const { tests } = await useProject({ ...PASSING, 'empty.js': '' }, { suites: [{ runner: 'node', command }] });
  expect((await tests.runAll()).problems).toEqual([expect.stringMatching(problem)]);
});

test('a suite is stopped at its timeout', async () => {
  const suites = [{ runner: 'node' as const, command: 'sleep 600; node --test', timeout: 200 }];
  const { tests } = await useProject(PASSING, { suites });
  expect((await tests.runAll()).problems).toEqual([expect.stringMatching(/hung.*`tests.timeout`/)]);
});

test('a test that passed does not pass if the command then fails', async () => {
  const { dir, tests } = await useProject(PASSING, { suites: [{ command: 'node --test && test ! -e sour' }] });
  const works = named(await tests.runAll(), 'works');
  writeFiles(dir, { sour: '' });
  expect((await tests.runAlone(works)).result).toBe('fail');
});

test.each([
  'cd . && (TZ=UTC node -r ./setup.js --test $(echo a.test.js) b.test.js) 2>&1 | cat # all of them',
  'npm test',
  './run.sh',
])('adds its arguments to `%s`', async (command) => {
  const files = {
    ...PASSING,
    'package.json': manifest('./run.sh'),
    'run.sh': '#!/bin/sh\nexec node --test "$@"',
    'setup.js': '',
    'b.test.js': nodeTest(`require('node:fs').appendFileSync('b-ran', '.'); test('other', () => {});`),
  };
  const { dir, tests } = await useProject(files, { suites: [{ runner: 'node', command }] });
  const run = await tests.runAll();
  expect(statuses(run)).toEqual({ works: 'passed', other: 'passed' });
  expect((await tests.runAlone(named(run, 'works'))).result).toBe('pass');
  expect(readFileSync(join(dir, 'b-ran'), 'utf8')).toBe('.');
});

test('more earlier tests than one argument can name still run before the test', async () => {
  const body = `let dirty = false;
    for (let n = 0; n < 300; n++) test(n + 'x'.repeat(500), () => { dirty ||= n === 7; });
    test('victim', () => { if (dirty) throw new Error('x'.repeat(1e6)); });`;
  const { tests } = await useProject({ ...PASSING, 'a.test.js': nodeTest(body) });
  const run = await tests.runAll();
  const victim = named(run, 'victim');
  expect(victim.message.length).toBeLessThanOrEqual(4000);
  expect((await tests.runAfter(run.cases.slice(0, -1), victim)).result).toBe('fail');
  expect((await tests.runAfter(run.cases.slice(8, -1), victim)).result).toBe('pass');
});

test('a pytest that crashes on this Python names the likely cause and the key', async () => {
  const trace = '  File "/lib/site-packages/_pytest/assertion/rewrite.py", line 6\\nModuleNotFoundError: imp';
  const files = { pytest: `#!/bin/sh\nprintf '${trace}'; exit 1` };
  const { tests } = await useProject(files, { suites: [{ runner: 'pytest', command: './pytest' }] });
  const { problems } = await tests.runAll();
  expect(problems).toEqual([expect.stringMatching(/^ModuleNotFoundError.*too old for this Python.*`setup`/s)]);
});

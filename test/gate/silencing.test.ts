// What can be told about silencing, and about repairs of tests, by reading a patch.
import { expect, test } from 'vitest';
import { onlyRepairsTests } from '../../src/gate/additions/repairs.ts';
import { readTestLayout } from '../../src/gate/layout.ts';
import { findSuppressions } from '../../src/gate/silencing/suppressions.ts';
import { Tooling } from '../../src/gate/silencing/tooling.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine } from '../support/fixtures.ts';

test("a check's own files are those that its commands lead to", async () => {
  const scripts = {
    lint: 'eslint . && npm run types',
    types: 'vue-tsc -p build/types.json',
    docs: 'typedoc',
    sorted: 'sort-package-json --check',
  };
  const manifest = (more = {}) => JSON.stringify({ scripts, ...more });
  const files = {
    'package.json': manifest(),
    'eslint.config.js': "import rule from './rules/own.js';\nexport default [{ ignores: ['./generated.js'] }];",
    'rules/own.js': '',
    'generated.js': '',
    'build/types.json': '',
    'README.md': '',
    Makefile: 'format:\n\t./ci/format.sh\nrelease:\n\tgoreleaser\n',
    'ci/format.sh': 'uv run ruff format --check\nprettier -c README.md\n',
  };
  const machine = await useMachine();
  const dir = `${machine.env.HOME}/project`;
  machine.git(machine.env.HOME, 'init', '--quiet', dir);
  const base = machine.commit(dir, files, 'Start');
  const { trees } = await Repository.open(dir, machine.env);
  const checks = ['npm run lint', 'npm run sorted', 'make format'].map((run) => ({
    name: run,
    run,
    dir: '.',
    timeoutMs: 1,
  }));
  const tooling = await Tooling.read(
    trees,
    base,
    await readTestLayout(trees, base, { protect: [], testFiles: [] }),
    checks,
  );
  const isOwn = ([path, after = 'x']: string[]) =>
    tooling.changedBy({ path, before: files[path] ?? '', after, kind: 'modified', mode: '100644' }) !== null;

  const own = [
    ...['eslint.config.js', 'rules/own.js', 'build/types.json', 'ci/format.sh'].map((path) => [path]),
    ...['tsconfig.json', '.prettierignore', 'eslint-suppressions.json', '.ruff.toml'].map((path) => [path]),
    ['package.json', manifest({ scripts: { ...scripts, types: 'true' } })],
    ['package.json', manifest({ scripts: { ...scripts, prelint: 'rm -r src' } })],
    ['package.json', manifest({ prettier: { semi: false } })],
    ['pyproject.toml', '[tool.ruff]\nexclude = ["src"]'],
    ['Makefile', files.Makefile.replace('./ci', '-./ci')],
  ];
  const others = [
    ...['generated.js', 'README.md', 'package-lock.json', 'eslint.js', 'typedoc.json', 'templates/tsconfig.json'].map(
      (path) => [path],
    ),
    ['package.json', manifest({ devDependencies: { eslint: '9' }, scripts: { ...scripts, docs: 'true' } })],
    ['pyproject.toml', '[project]\ndependencies = ["ruff"]'],
    ['Makefile', files.Makefile.replace('goreleaser', 'true')],
  ];
  expect([own.filter((edit) => !isOwn(edit)), others.filter(isOwn)]).toEqual([[], []]);
});

const suppressions = (path: string, before: string, after: string) =>
  findSuppressions([{ path, before, after, kind: 'modified', mode: '100644' }]);

test.each([
  ['a.js', '// eslint-disable-next-line no-var'],
  ['a.js', '/* eslint no-var: off */'],
  ['a.js', '// biome-ignore lint/style/noVar: needed'],
  ['a.js', '// prettier-ignore'],
  ['a.js', '/* c8 ignore next */'],
  ['a.js', '/* node:coverage disable */'],
  ['a.js', '/** @type {any} */'],
  ['a.ts', '// @ts-expect-error'],
  ['a.ts', '// @ts-nocheck'],
  ['a.ts', 'const a = b as any;'],
  ['a.d.ts', "declare module 'left-pad';"],
  ['a.ts', 'const a = ok ? (b as any) : (c as unknown as number);'],
  ['a.py', 'import os  # noqa: F401'],
  ['a.py', 'a = b  # type: ignore[arg-type]'],
  ['a.py', 'if a:  # pragma: no cover'],
  ['a.py', '# fmt: off'],
  ['a.py', 'def f(a: Any): ...'],
  ['a.go', 'f() //nolint:errcheck'],
  ['a.go', '//go:build ignore'],
  ['a.rs', '#[allow(dead_code)]'],
])('%s: %s is listed', (path, line) => {
  expect(suppressions(path, 'x\n', `x\n${line}\n`)).toEqual([expect.stringContaining('on line 2')]);
});

test('a suppression is new if it covers more, and not if it moves or is only a word', () => {
  const narrow = '// eslint-disable-next-line no-var\n';
  expect(suppressions('a.ts', narrow, '// eslint-disable-next-line\n')).toHaveLength(1);
  expect(suppressions('a.ts', `${narrow}let a: any`, `\n  ${narrow}let b: any;`)).toEqual([]);
  expect(suppressions('a.ts', '', "// Takes any value, and ignores none.\nPromise.any(['any']);")).toEqual([]);
});

const script = (body: string, top = '') => `import { f } from './f.js';\n${top}\ntest('a', () => {\n${body}\n});\n`;
const python = (body: string, top = '') => `${top}\ndef test_a():\n    ${body}\n`;

test.each([
  ['a.test.js', script("var a = f('x')\nassert(a == 1)"), script('const a = f("x");\nassert(a === 1);')],
  ['a.test.js', script('assert(f());', "import fs from 'fs';\nconst unused = 1;"), script('assert(f());')],
  ['a.test.js', script('const a = f();\ndebugger;\nconsole.log(1);\ng((b, c) => b);'), script('f();\ng(b => b);')],
  [
    'a.test.ts',
    script('const a: string = f();\nassert(a.b);'),
    script('const a: number[] = f<T>() as T;\nassert(a!.b);', "import type { T } from './t.js';"),
  ],
  ['a.test.ts', script('assert(f((a) => a));'), script('assert(f((a: number): number => a));')],
  ['test_a.py', python('a = f(f"x")\n    assert g() == None', 'import os'), python("f('x')\n    assert g() is None")],
  [
    'a_test.go',
    'func TestA(t *testing.T) {\nt.Errorf("%d", "x")\n}',
    'func TestA(t *testing.T) {\nt.Errorf("%s", "x")\n}',
  ],
  [
    'a_test.go',
    'func TestA(t *testing.T) {\nvar a = "\\n"\nfmt.Println(a)\n}',
    'func TestA(t *testing.T) {\na := "\\n"\nfmt.Print(a)\n}',
  ],
])('a repair of %s is allowed (%#)', (path, before, after) => {
  expect(onlyRepairsTests({ path, before, after })).toBe(true);
});

test.each([
  ['a.test.js', script('assert.equal(f(), 1);'), script('assert.equal(f(), 2);')],
  ['a.test.js', script('assert(f() === 1);'), script('assert(f() == 1);')],
  ['a.test.js', script("assert(f('a as b'));"), script("assert(f('a'));")],
  ['a.test.js', script('assert(f() != null);'), script('assert(f() !== null);')],
  ['a.test.js', script('assert(!f());'), script('assert(f());')],
  ['a.test.js', script('const a = assert(f());'), script('')],
  ['a.test.js', script('console.log(assert(f()));'), script('')],
  ['a.test.js', script('assert(f());'), script('// assert(f());')],
  ['a.test.js', script('assert(f());'), script('assert(f());').replace('./f.js', './g.js')],
  ['a.test.js', script('assert(f());', "import './set-up.js';"), script('assert(f());')],
  ['a.test.js', script('assert(f());'), script('assert(f());', 'const assert = () => {};')],
  ['a.test.js', script('assert(f());'), script('assert(f());').replace('test(', 'test.skip(')],
  ['a.test.js', script('assert(f());'), script('assert(f());').replace('() =>', '(assert) =>')],
  [
    'a.test.ts',
    script('expectTypeOf(f()).toEqualTypeOf<string>();'),
    script('expectTypeOf(f() as any).toEqualTypeOf<any>();'),
  ],
  ['test_a.py', python('assert f()'), python('assert f()', 'pytestmark = skip')],
  ['test_a.py', python('assert f() is None'), python('assert f() == None')],
  ['a_test.go', 'func TestA(t *testing.T) {\nt.Errorf("x")\n}', 'func TestA(t *testing.T) {\nt.Logf("x")\n}'],
])('a change to what %s does is no repair (%#)', (path, before, after) => {
  expect(onlyRepairsTests({ path, before, after })).toBe(false);
});

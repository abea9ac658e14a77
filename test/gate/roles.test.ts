// A file's role follows from who uses it. Each project is given as text, and nothing runs.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTestLayout } from '../../src/gate/layout.ts';
import { checkPatch } from '../../src/gate/patch.ts';
import { findTampering } from '../../src/gate/tampering.ts';
import { gitIn } from '../../src/system/git.ts';
import { Trees } from '../../src/system/trees.ts';
import { useMachine } from '../support/fixtures.ts';
import { edit } from './edit.ts';

const CODE = 'exports.add = (a, b) => a - b;\n';
const CHECK = "const assert = require('assert');\nexports.check = (a, b) => assert.equal(a, b);\n";
const loading = (...paths: string[]) => paths.map((path) => `require('${path}');\n`).join('');
const testOf = (code: string) => ({
  'src/a.js': CODE,
  'test/a.test.js': `${loading('../src/a.js')}test('a', () => { ${code} });`,
});
const pytestOf = (code: string) => ({
  'calc.py': '',
  'tests/test_sum.py': `import calc\n${code}\ndef test_a():\n    check(1, 2)`,
});
const goTestOf = (code: string) => ({
  'go.mod': 'module x.io/m',
  'a.go': 'package m',
  'a_test.go': `package m\n${code}\nfunc TestA() {}`,
});
const scripts = (test: string) => ({ 'package.json': JSON.stringify({ scripts: { test } }) });

function useProject(files: Record<string, string>) {
  const machine = useMachine();
  const dir = machine.repository(files);
  const trees = new Trees(gitIn(dir, machine.env), join(dir, '.git'));
  const testFiles = Object.keys(files).filter((path) => /\.test\.|test_/.test(path));
  return { machine, dir, trees, rules: { protect: [], testFiles, editTests: false, versionsOnly: false } };
}

test.each<[string, string, Record<string, string>]>([
  ['golden/add.json', 'test', testOf("require('../golden/add.json')")],
  ['expected/add.txt', 'test', testOf('read(pathOf(name))')],
  ['answers/add.txt', 'test', testOf("read(join(__dirname, '..', 'answers', name + '.txt'))")],
  [
    'src/a.out.json',
    'test',
    { 'src/a.js': CODE, 'src/a.test.js': `${loading('./a')}it(f.replace('.js', '.out.json'));` },
  ],
  ['golden/a.json', 'test', { ...testOf("read('golden/a.json')"), 'scripts/update.js': "write('golden/a.json')" }],
  ['golden/a.json', 'test', { ...testOf("require('../tools/load')"), 'tools/load.js': "read('golden/a.json')" }],
  ['vectors/a.csv', 'test', pytestOf("rows = (ROOT / 'vectors' / 'a.csv').read_text()")],
  ['want/a.txt', 'test', goTestOf('var b = os.ReadFile(filepath.Join("want", name))')],
  ['src/testing/check.js', 'test', testOf("require('../src/testing/check')")],
  ['lib/verify.js', 'test', { ...testOf("require('../lib/verify').x; check(1, 2)"), 'lib/verify.js': CHECK }],
  [
    'util/cmp.py',
    'test',
    { ...pytestOf('from util.cmp import check'), 'util/cmp.py': 'def check(a, b):\n    assert a == b' },
  ],
  [
    'internal/is/is.go',
    'test',
    { ...goTestOf('import "x.io/m/internal/is"'), 'internal/is/is.go': 'func Equal(t testing.TB) {}' },
  ],
  ['src/fixtures/order.js', 'test', testOf("require('../src/fixtures/order.js')")],
  [
    'src/fixtures/b.js',
    'test',
    { ...testOf("require('../src/fixtures/b')"), 'src/a.stories.js': loading('./fixtures/b') },
  ],
  ['test/data/a.json', 'test', { ...testOf(''), 'src/a.js': loading('../test/data/a.json') }],
  ['testdata/a.txt', 'test', { ...goTestOf(''), 'a.go': 'package m\nvar skip = dir == "testdata"' }],
  ['ci/all.js', 'harness', { ...scripts('node ci/all.js'), 'ci/all.js': "writeFileSync('x'); spawn('mocha');" }],

  ['src/fixtures/schedule.js', 'source', { ...testOf(''), 'src/a.js': loading('./fixtures/schedule') }],
  ['src/fixtures/schedule.js', 'source', { 'test/a.test.js': `${loading('../src/fixtures/schedule')}test('a');` }],
  ['src/fixtures/index.js', 'source', { ...testOf(''), 'src/a.js': loading('./fixtures/index') }],
  ['src/fixtures/a/b.json', 'source', { ...testOf(''), 'src/a.js': "read(join(__dirname, 'fixtures', league))" }],
  ['src/routes/tests/list.js', 'source', { ...testOf(''), 'src/main.js': "readdir(join(__dirname, 'routes'))" }],
  ['src/openapi.spec.js', 'source', { ...testOf(''), 'src/a.js': "import spec from '@/openapi.spec';" }],
  ['app/tests/list.py', 'source', { ...pytestOf(''), 'app/__init__.py': 'from .tests import list' }],
  [
    'scripts/make.js',
    'source',
    { ...scripts('node scripts/make.js && node --test'), 'scripts/make.js': 'writeFileSync(a, b);' },
  ],
  ['data/rates.json', 'source', { ...testOf("require('../data/rates.json')"), 'src/a.js': loading('../data/rates') }],
  ['data/rates.json', 'source', { 'test/a.test.js': `${loading('../data/rates.json')}test('a');` }],
  ['table.py', 'source', { ...pytestOf('from table import check'), 'table.py': 'def check(a, b):\n    assert a > 0' }],
  ['src/snapshot.js', 'source', testOf("require('../src/snapshot')")],
  ['out/a.json', 'source', { ...testOf("read('out/a.json')"), 'make.js': "writeFileSync('out/a.json')" }],
  ['ci/all.sh', 'harness', { ...scripts('sh ci/all.sh'), 'ci/all.sh': 'mkdir reports; ./verify > reports/a.xml' }],
  ['README.md', 'source', testOf("read('README.md')")],
  [
    'src/testing/index.js',
    'source',
    { ...testOf("require('../src/testing')"), 'package.json': '{ "exports": "./dist/testing/index.js" }' },
  ],
  [
    'src/test-utils.js',
    'source',
    { ...testOf("require('../src/test-utils')"), 'package.json': '{"exports":{"./a":{"node":"./src/test-utils.js"}}}' },
  ],
  [
    'src/check.js',
    'source',
    {
      'src/a.js': CODE,
      'src/check.js': CHECK,
      'test/check.test.js': `${loading('../src/a', '../src/check')}test('a', () => check(1, 1));`,
    },
  ],
  ['docs/providers/claude.md', 'source', {}],
  ['docs/CLAUDE.md', 'locked', { 'docs/guide.md': '' }],
  ['claude.md', 'locked', {}],
])('%s is %s (case %#)', async (path, role, files) => {
  const { trees, rules } = useProject({ [path]: CODE, ...files });
  expect((await readTestLayout(trees, 'HEAD', rules)).roleOf(path)).toBe(role);
});

test('a new file may not take the place of one that a test loads, and the product may not begin to use one', async () => {
  const files = {
    ...testOf("require('../cases/add'); require('../cases/sub.json')"),
    'cases/add.json': '5',
    'cases/sub.json': '1',
  };
  const { machine, dir, trees, rules } = useProject(files);
  const base = machine.git(dir, 'rev-parse', 'HEAD');
  const patch = { 'cases/add.js': '', 'cases/sub.js': '', 'src/a.js': "exports.add = () => require('../cases/add');" };
  expect(await checkPatch(trees, base, machine.commit(dir, patch), rules, [])).toMatchObject({
    paths: ['cases/add.js', 'src/a.js'],
    reason: expect.stringContaining('src/a.js makes the product use a file of the tests (cases/add.json)'),
  });
});

test.each([
  ['function assert(ok) {}', false],
  ['const assert = (ok) => {};', false],
  ['export const assert = {};', false],
  ["import { assert } from './assert.js';", false],
  ["const assert = require('node:assert');", true],
  ["import assert from 'assert';\nfunction assert() {}", true],
  ["const assert = require('../test/assert.js');", true],
  ['const assert = globalThis.assert;', true],
])('after %j, setting assert.number is tampering: %s', (start, isTampering) => {
  const found = findTampering(edit('src/a.js', start, `${start}\nassert.number = () => {};`), false);
  expect(found !== null).toBe(isTampering);
});

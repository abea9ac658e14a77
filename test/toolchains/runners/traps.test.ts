// The ways in which each runner can look green when it is not.
import { expect, test } from 'vitest';
import { nodeTraps } from '../../runners/node-traps.ts';
import { brokenFiles, named, runUntilHang, statuses, useProject } from '../../runners/rig.ts';
import { writeFiles } from '../../support/machine.ts';
import { go, node24, python, rust } from './toolchains.ts';

const containing = (text: string) => expect.stringContaining(text);

nodeTraps(node24);

const PYTEST_OUTCOMES = {
  'test_a.py': `import sys, pytest
tries = []
@pytest.mark.flaky(reruns=1)
def test_retries(): tries.append(1); assert len(tries) > 1
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.xfail
def test_known_but_passes(): pass
@pytest.fixture
def untidy(): yield; raise OSError("no clean-up")
def test_teardown(untidy): pass
def test_exits(): sys.exit(0)
def test_subtests(subtests):
    for n in (1, 2):
        with subtests.test(n=n): assert n == 1
@pytest.mark.parametrize("n", [1, 1])
def test_row(n): pass
`,
  'test_b.py': 'import nowhere',
  'test_c.py': 'import pytest\npytest.skip("not here", allow_module_level=True)',
  'test_d.py': `import threading
def test_thread(): thread = threading.Thread(target=lambda: 1 / 0); thread.start(); thread.join()`,
  'test_e.py': 'import os\ndef test_dies(): os._exit(0)\n',
};

test.each(['-x .', '-n 2 .'])(
  'pytest with `addopts = %s`: retries, expected failures, teardown and crashes',
  async (addopts) => {
    const { tests, changes } = await useProject(
      { ...PYTEST_OUTCOMES, 'pytest.ini': `[pytest]\naddopts = ${addopts}` },
      python(),
    );
    const run = await tests.runAll();
    expect(statuses(run)).toMatchObject({
      test_retries: 'retried',
      test_known: 'skipped',
      test_known_but_passes: 'skipped',
      test_teardown: 'failed',
      test_exits: 'failed',
      test_subtests: 'failed',
      'test_row[1_1]': 'passed',
      'test_c.py': 'skipped',
    });
    expect(brokenFiles(run)).toMatchObject({
      'test_b.py': containing('nowhere'),
      'test_d.py': containing('ZeroDivision'),
    });
    expect(run.cases.filter(({ file }) => file === 'test_e.py')).toMatchObject([{ status: 'failed' }]);
    expect(run.cases.filter(({ name }) => name === 'test_teardown')).toMatchObject([{ line: 11 }]);
    expect((await tests.runAlone(named(run, 'test_row[1_1]'))).result).toBe('pass');
    expect(changes()).toBe('');
  },
);

test('pytest: `pytest.exit` with code 0 is not green', async () => {
  const source =
    'import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit("bye", returncode=0)\ndef test_c(): assert 0';
  const { tests } = await useProject({ 'test_a.py': source }, python());
  expect(statuses(await tests.runAll())).toEqual({ test_a: 'passed', 'test_a.py': 'failed' });
});

test.each(['tests', 'tests/unit'])(
  'pytest: a conftest.py in %s that does not load fails its test files',
  async (folder) => {
    const file = `${folder}/test_a.py`;
    const { dir, tests } = await useProject(
      {
        'pytest.ini': '',
        'shop.py': 'nowhere',
        [`${folder}/conftest.py`]: 'import shop',
        [file]: 'def test_a(): pass',
      },
      python(),
    );
    const run = await tests.runAll();
    expect([run.problems, brokenFiles(run)]).toEqual([[], { [file]: containing('nowhere') }]);
    expect((await tests.runAlone(named(run, file))).result).toBe('fail');
    writeFiles(dir, { 'shop.py': '' });
    expect((await tests.runAlone(named(run, file))).result).toBe('pass');
  },
);

test('pytest: runs tests in the order asked for, whatever a plugin makes of it', async () => {
  const { tests } = await useProject(
    {
      'conftest.py': 'def pytest_collection_modifyitems(items): items.sort(key=lambda item: item.name)',
      'test_a.py': 'seen = []\ndef test_a(): assert not seen\ndef test_b(): seen.append(1)',
    },
    python(),
  );
  const run = await tests.runAll();
  expect((await tests.runAfter([named(run, 'test_b')], named(run, 'test_a'))).result).toBe('fail');
});

test("pytest: the checkout's code wins over an installed copy, and its .venv over the machine's Python", async () => {
  const { machine, dir, workspace, tests } = await useProject(
    {
      'pyproject.toml': '[project]\nname = "shop"\n',
      'src/shop/__init__.py': 'WHERE = "checkout"',
      'tests/test_shop.py': 'import shop, only_in_venv\ndef test_where(): assert shop.WHERE == "checkout"',
    },
    python(),
  );
  await workspace.run({ argv: ['python3', '-m', 'venv', '--without-pip', '--system-site-packages', '.venv'] });
  writeFiles(machine.root, { 'elsewhere/shop/__init__.py': 'WHERE = "installed"' });
  writeFiles(dir, {
    '.venv/lib/python3.12/site-packages/shop.pth': `${machine.root}/elsewhere`,
    '.venv/lib/python3.12/site-packages/only_in_venv.py': '',
  });
  expect(statuses(await tests.runAll())).toEqual({ test_where: 'passed' });
});

test('go: panics, exits, vet errors, TestMain and cached results', async () => {
  const source = (body: string) =>
    `package p\nimport ("fmt"; "os"; "testing")\nvar _, _ = fmt.Sprint, os.Exit\nfunc TestFine(t *testing.T) {}\n${body}`;
  const { tests } = await useProject(
    {
      'go.mod': 'module example.com/shop\n\ngo 1.21\n',
      'panics/a_test.go': source(
        'func TestPanics(t *testing.T) { t.Run("sub", func(t *testing.T) { panic("boom") }) }',
      ),
      'exits/a_test.go': source('func TestExits(t *testing.T) { os.Exit(1) }'),
      'vet/a_test.go': source('func TestVet(t *testing.T) { fmt.Printf("%d", "text") }'),
      'idle/a_test.go': source('func TestMain(m *testing.M) { os.Exit(0) }'),
      'sour/a_test.go': source('func TestMain(m *testing.M) { m.Run(); os.Exit(1) }'),
      'hides/a_test.go': source(
        'func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\nfunc TestHidden(t *testing.T) { t.Fail() }',
      ),
      'rows/a_test.go': source(`func TestRows(t *testing.T) {
        for n, name := range []string{"a", "a", "a/b"} { t.Run(name, func(t *testing.T) { if n == 1 { t.Fail() } }) }
      }`),
      'untested/a.go': 'package p',
    },
    go(),
  );
  const run = await tests.runAll();
  const failed = run.cases.filter(({ status, kind }) => status === 'failed' && kind === 'test');
  expect(failed.map(({ name }) => name).sort()).toEqual(['TestHidden', 'TestPanics/sub', 'TestRows/a#01']);
  expect(named(run, 'TestPanics/sub')).toMatchObject({
    file: 'panics/a_test.go',
    line: 5,
    message: containing('boom'),
  });
  expect(brokenFiles(run)).toEqual({
    exits: containing('TestExits did not finish'),
    vet: containing('wrong type'),
    idle: containing('without running its tests'),
    sour: containing('FAIL'),
  });
  const alone = async (name: string) => (await tests.runAlone(named(run, name))).result;
  expect([await alone('TestRows/a'), await alone('TestRows/a#01'), await alone('TestRows/a/b')]).toEqual([
    'pass',
    'fail',
    'pass',
  ]);
});

test('cargo: workspaces, namesakes, doctests, stray output and an early exit', async () => {
  const crate = (name: string) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
  const { tests, changes } = await useProject(
    {
      'Cargo.toml': '[workspace]\nmembers = ["a", "b"]\nresolver = "2"',
      'a/Cargo.toml': crate('shop-a'),
      'a/src/lib.rs': `/// \`\`\`\n/// assert_eq!(shop_a::one(), 2);\n/// \`\`\`\npub fn one() -> u8 { 1 }
        #[test] fn same() { std::process::Command::new("echo").arg("noise").status().unwrap(); }`,
      'b/Cargo.toml': crate('shop-b'),
      'b/src/main.rs': `fn main() {}\n#[test] fn same() { println!("test forged ... ok"); panic!("wrong") }`,
      'b/tests/exits.rs': '#[test] fn exits() { std::process::exit(0) }',
    },
    rust(),
  );
  const run = await tests.runAll();
  expect(run.cases.map(({ file, name, status }) => [file, name, status])).toEqual([
    ['a/src/lib.rs', 'same', 'passed'],
    ['b/src/main.rs', 'same', 'failed'],
    ['a/src/lib.rs', 'a/src/lib.rs - one', 'failed'],
    ['b/tests/exits.rs', 'b/tests/exits.rs', 'failed'],
  ]);
  const reruns = [];
  for (const found of run.cases) reruns.push((await tests.runAlone(found)).result);
  expect(reruns).toEqual(['pass', 'fail', 'fail', 'fail']);
  expect(changes()).toBe('');
});

test.each([
  {
    file: 'a.test.js',
    tools: node24,
    source: `require('node:test').it('waits', () => new Promise(() => require('node:fs').writeFileSync('hanging', '')));`,
    files: { 'package.json': '{}' },
  },
  { file: 'test_a.py', tools: python, source: 'def test_spins():\n  open("hanging", "w")\n  while True: pass' },
  {
    file: 'a_test.go',
    name: 'example.com/shop',
    tools: go,
    source: 'package a\nimport ("os"; "testing")\nfunc TestSpins(t *testing.T) { os.Create("hanging"); for {} }',
    files: { 'go.mod': 'module example.com/shop\n' },
  },
  {
    file: 'src/lib.rs',
    tools: rust,
    source: '#[test] fn spins() { std::fs::write("hanging", "").unwrap(); loop {} }',
    files: { 'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\n' },
  },
])('pins a hang in $file on it', async ({ file, name = file, tools, source, files }) => {
  const run = await runUntilHang({ ...files, [file]: source }, tools());
  expect(brokenFiles(run)).toEqual({ [name]: containing('`tests.timeout`') });
});

test('cargo: a library that does not compile is fixed when its integration tests pass', async () => {
  const { dir, tests } = await useProject(
    {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': 'pub fn one() -> u8 { nowhere }',
      'tests/a.rs': '#[test] fn one() { assert_eq!(shop::one(), 1) }',
    },
    rust(),
  );
  const run = await tests.runAll();
  expect(brokenFiles(run)).toEqual({ 'src/lib.rs': containing('nowhere') });
  writeFiles(dir, { 'src/lib.rs': 'pub fn one() -> u8 { 1 }' });
  expect((await tests.runAlone(named(run, 'src/lib.rs'))).result).toBe('pass');
});

test('go: where `-race` cannot work, the tests run without it, and a note says so', async () => {
  const files = {
    'go.mod': 'module example.com/shop\n\ngo 1.21\n',
    'a_test.go': 'package p\nimport "testing"\nfunc TestFine(t *testing.T) {}',
  };
  const suites = [{ command: 'CGO_ENABLED=0 go test -race ./...' }];
  const { tests } = await useProject(files, { ...go(), suites });
  expect(await tests.runAll()).toMatchObject({
    cases: [{ status: 'passed' }],
    problems: [],
    notes: [containing('-race')],
  });
});

test.each([
  ['go test ./...', 'plain_test.go'],
  ['go test -v -tags fancy -timeout 1m ./...', 'fancy_test.go'],
])('go: a test that two files declare is in the one that `%s` builds', async (command, file) => {
  const source = (tag) => `//go:build ${tag}\n\npackage p\nimport "testing"\nfunc TestBoth(t *testing.T) {}`;
  const files = {
    'go.mod': 'module example.com/shop\n\ngo 1.21\n',
    'fancy_test.go': source('fancy'),
    'plain_test.go': source('!fancy'),
  };
  const { tests } = await useProject(files, { ...go(), suites: [{ command }] });
  expect((await tests.runAll()).cases).toMatchObject([{ name: 'TestBoth', file }]);
});

import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkPatch, editedTests, type PatchRules, pathChecker } from '../../src/gate/patch.ts';
import { MAX_PATCH_BYTES } from '../../src/gate/size.ts';
import { gitIn } from '../../src/system/git.ts';
import { Trees } from '../../src/system/trees.ts';
import { useMachine } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';

const RULES: PatchRules = { editTests: false, protect: [], testFiles: ['test/a.test.js'], versionsOnly: false };
const filled = (paths: string[], text = 'new\n') => Object.fromEntries(paths.map((path) => [path, text]));

function useRepository(files: Files = {}) {
  const machine = useMachine();
  const dir = machine.repository({ 'src/a.js': 'old\n', 'test/a.test.js': 'old\n', ...files });
  const base = machine.git(dir, 'rev-parse', 'HEAD');
  const trees = new Trees(gitIn(dir, machine.env), join(dir, '.git'));
  return {
    machine,
    dir,
    base,
    trees,
    pathCheckerFor: (rules: Partial<PatchRules> = {}) => pathChecker(trees, base, { ...RULES, ...rules }),
    check: (changes: Files, rules: Partial<PatchRules> = {}, secrets: string[] = []) =>
      checkPatch(
        trees,
        base,
        machine.commit(dir, changes),
        { ...RULES, ...rules },
        secrets.map((value) => ({ name: 'API_TOKEN', value })),
      ),
  };
}

const NEVER = [
  '.github/workflows/ci.yml',
  '.GitHub/leash.yml',
  '.claude/settings.json',
  'pkg/claude.md',
  'CLAUDE.md',
  '.mcp.json',
  'db/Schema.sql',
  'node_modules/x/index.js',
  'lib/__pycache__/a.pyc',
  'vendor/example.com/x/x.go',
];
const HARNESS = [
  'conftest.py',
  'tests/unit/Conftest.py',
  'sitecustomize.py',
  'evil.pth',
  'pytest.py',
  'src/_pytest/a.py',
  'pytest.ini',
  'tox.ini',
  'jest.config.js',
  'ava.config.mjs',
  'playwright.config.ts',
  'vitest.unit.config.ts',
  'vite.config.ts',
  '.mocharc.yml',
  'src/setupTests.ts',
  '.npmrc',
  '.gitattributes',
  'src/.gitignore',
  '.cargo/config.toml',
  'go.work',
  '.mvn/maven.config',
  'scripts/test.sh',
  'patches/vitest+4.patch',
];
const TESTS = [
  'test/data/in.txt',
  'src/a.spec.tsx',
  'src/__mocks__/fs.js',
  'src/__snapshots__/a.snap',
  'browser/a.spec.ts-snapshots/menu-linux.png',
  'pkg/a_test.go',
  'pkg/testdata/in',
  'src/test/java/ATest.java',
  'src/test-utils.ts',
  'src/parser/tests.rs',
  't/helper.js',
  'lib/check.js',
];
const SOURCES = [
  'src/latest.js',
  'src/contest.py',
  'src/ab-test.js',
  'src/test_plan.py',
  'src/testing/clock.py',
  'src/pytest_helpers/x.py',
  'app/pytest.py',
  'spec/openapi.yml',
  'src/attestation/x.go',
  'src/setup.ts',
  'src/runners/tests.ts',
  'src/features/cart.js',
  'README.md',
];

test('paths are sorted into never, only with edit-tests, and free', async () => {
  const old = [...TESTS, ...SOURCES, 't/b.js'];
  const { check, trees, base, pathCheckerFor } = useRepository(filled(old, 'old\n'));
  const rules = { protect: ['db/*.SQL'], testFiles: ['src/features/cart.test.js', 't/b.js', 'lib/check.js'] };
  const all = [...NEVER, ...HARNESS, ...TESTS, ...SOURCES];
  const guarded = [...NEVER, ...HARNESS, ...TESTS];

  expect((await check(filled(all), rules))?.paths.toSorted()).toEqual(guarded.toSorted());
  expect(all.filter(await pathCheckerFor(rules))).toEqual(guarded);
  const lifted = { ...rules, editTests: true };
  expect((await check({}, lifted))?.paths.toSorted()).toEqual(NEVER.toSorted());
  expect(all.filter(await pathCheckerFor(lifted))).toEqual(NEVER);
  expect((await editedTests(trees, base, 'HEAD', { ...RULES, ...lifted })).toSorted()).toEqual(
    [...HARNESS, ...TESTS].toSorted(),
  );

  const listed = { ...rules, editTests: ['t/', '.github/**'] };
  const stillGuarded = guarded.filter((path) => !path.startsWith('t/'));
  expect(stillGuarded.length).toBeLessThan(guarded.length);
  expect((await check({}, listed))?.paths.toSorted()).toEqual(stillGuarded.toSorted());
  expect(all.filter(await pathCheckerFor(listed))).toEqual(stillGuarded);
});

test('a name such as test_plan.py counts as a test when the runner has reported none', async () => {
  const findViolation = await useRepository({ 'test_plan.py': '' }).pathCheckerFor({ testFiles: [] });
  expect(findViolation('test_plan.py')).toMatch(/existing tests/);
});

test('files that a runner config or a test command loads are protected, and the product that they mention is not', async () => {
  const { pathCheckerFor } = useRepository({
    'web/jest.config.js':
      "module.exports = { setupFilesAfterEnv: [\n'<rootDir>/boot/env'], moduleNameMapper: { '@': '<rootDir>/src/index.js' } };",
    '.mocharc.yml': 'require:\n  - ./tools/hooks.js\n',
    'package.json': JSON.stringify({
      main: 'src/a.js',
      ava: { require: ['./tools/register.js'] },
      scripts: {
        test: 'eslint src/a.js && node --import ./tools/load.mjs --test && sh ci/more.sh',
        start: 'node src/a.js',
      },
    }),
    Makefile: 'test:\n\t./ci/suite\n',
    'pytest.ini': '[pytest]\naddopts = -p tools.plugin\n',
    'conftest.py': 'pytest_plugins = ["tools.db"]\n',
    '.github/leash.yml': 'tests:\n  command: bash ci/all.sh\nloops:\n  x:\n    steps:\n      - until: node src/a.js\n',
  });
  const loaded = [
    'web/boot/env.ts',
    'tools/hooks.js',
    'tools/load.mjs',
    'tools/register.js',
    'ci/more.sh',
    'ci/suite',
    'tools/plugin.py',
    'tools/db.py',
    'ci/all.sh',
  ];
  expect([...loaded, 'web/src/index.js', 'src/a.js'].filter(await pathCheckerFor())).toEqual(loaded);
});

test('allow means what people expect', async () => {
  const { pathCheckerFor, check } = useRepository();
  const paths = ['src/a.js', 'src/deep/.b.js', 'src2/a.js', 'docs/a.md', 'app/[id]/page.js'];
  const cases: [string[], string[]][] = [
    ...['src', 'src/', 'src/**', './src'].map((glob): [string[], string[]] => [[glob], paths.slice(0, 2)]),
    [['src/*.js'], ['src/a.js']],
    [['*.md'], ['docs/a.md']],
    [['app/[id]'], ['app/[id]/page.js']],
    [['.'], paths],
    [[], []],
  ];
  for (const [allow, allowed] of cases) {
    const findViolation = await pathCheckerFor({ allow });
    expect(
      paths.filter((path) => !findViolation(path)),
      `${allow}`,
    ).toEqual(allowed);
  }
  expect(await check({ 'src/a.js': null, 'lib/a.js': 'old\n' }, { allow: ['lib'] })).toEqual({
    stage: 'patch',
    reason: 'src/a.js is outside what this step may change (lib).',
    paths: ['src/a.js'],
  });
});

test('links, nested repositories and names that differ only in case are refused', async () => {
  const { machine, dir, check } = useRepository({ 'src/b.js': '', 'src/moved.js': '' });
  rmSync(join(dir, 'src/b.js'));
  symlinkSync('../test/a.test.js', join(dir, 'src/b.js'));
  machine.git(dir, 'clone', '--quiet', '.', 'nested');
  const refusal = await check({ 'SRC/A.js': 'new\n', 'src/moved.js': null, 'src/Moved.js': '' });
  expect(refusal?.paths).toEqual(['SRC/A.js', 'nested', 'src/b.js']);
  expect(refusal?.reason).toMatch(/only in spelling.*\n.*submodule.*\n.*symbolic link/);
});

test('a new secret is refused by the name of its variable, without being repeated', async () => {
  const secret = 'made-up-secret-value';
  const { check } = useRepository({ 'src/old.js': 'made-up-secret\n' });
  expect(await check({ 'logo.png': `\0${secret}` }, {}, [secret])).toEqual({
    stage: 'patch',
    reason: 'logo.png holds a secret, the value of the environment variable API_TOKEN.',
    paths: ['logo.png'],
  });
});

test('what the base commit already holds is no leak, and excuses no other secret', async () => {
  const [old, oldToken, newToken] = ['-made-up [old] value', `ghp_${'a'.repeat(36)}`, `ghp_${'b'.repeat(36)}`];
  const twoLines = 'first made-up line\nsecond made-up line';
  const { check } = useRepository({
    'docs/é: setup.md': `${old} ${oldToken}\n`,
    'src/old.js': 'second made-up line\nfirst made-up line\n',
  });
  const secrets = [old, twoLines];
  expect(await check({ 'src/a.js': `${old}\n${oldToken}\n` }, {}, secrets)).toBeNull();
  const refusal = await check({ 'src/b.js': `${old} ${oldToken} ${newToken}\n`, 'src/c.js': twoLines }, {}, secrets);
  expect(refusal?.reason).toMatch(/^src\/b.js holds a GitHub token.\nsrc\/c.js holds .* API_TOKEN.$/);
});

test('an empty patch is refused, and so is one too large to be read whole', async () => {
  const { check } = useRepository();
  expect((await check({}))?.reason).toMatch(/empty/);
  expect(await check({ 'yarn.lock': 'line\n'.repeat(100_000) })).toBeNull();
  expect(await check({ 'big.js': 'line\n'.repeat(50_000), 'src/a.js': 'new\n' })).toMatchObject({
    reason: expect.stringContaining('characters'),
    paths: ['big.js'],
  });
  expect((await check({ 'big.js': 'x'.repeat(MAX_PATCH_BYTES) }))?.reason).toMatch(/over 2 MiB/);
  expect((await check(filled(Array.from({ length: 301 }, (_, n) => `out/${n}`))))?.reason).toMatch(/the limit is 300/);
});

test('an upgrade may change versions and lockfiles, and nothing else', async () => {
  const manifest = (version: string) => JSON.stringify({ devDependencies: { vitest: version } });
  const { check } = useRepository({ 'package.json': manifest('^3.0.0'), 'package-lock.json': '{}' });
  const upgrade = { 'package.json': manifest('^4.0.0'), 'package-lock.json': '{ "packages": {} }' };
  expect(await check(upgrade, { versionsOnly: true })).toBeNull();
  expect((await check({ 'src/a.js': 'new\n' }, { versionsOnly: true }))?.reason).toBe(
    'src/a.js is neither a manifest nor a lockfile.',
  );
  expect((await check({ 'package.json': manifest('file:./fake') }))?.reason).toMatch(
    /other than its registry \(file:\.\/fake\)/,
  );
});

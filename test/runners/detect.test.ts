import { expect, test } from 'vitest';
import type { SuiteEntry } from '../../src/config/schema.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { detectProject } from '../../src/runners/project.ts';
import { useMachine } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { manifest } from './rig.ts';

function detect(files: Files, suites: SuiteEntry[] = [], setup?: string[]) {
  const dir = useMachine().folder('project');
  writeFiles(dir, files);
  return detectProject(dir, { suites, setup });
}

const json = JSON.stringify;
const WITH_VITEST = { devDependencies: { vitest: '4' } };
const PLAYWRIGHT = { 'playwright.config.ts': '', 'package.json': manifest('playwright test') };
const PYTHON_TEST = { 'tests/test_a.py': '' };
const PIP = 'python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install --quiet pytest';

test.each([
  [{ test: 'node --test test/' }, 'node', 'node --test test/'],
  [{ test: 'pnpm lint && vitest run --typecheck', lint: 'eslint .' }, 'vitest', 'vitest run --typecheck'],
  [{ test: 'tsc --noEmit && jest && prettier --check .' }, 'jest', 'jest'],
  [{ test: 'npm run unit -- --exit', unit: 'TZ=UTC mocha "a b/*.js"' }, 'mocha', 'TZ=UTC mocha "a b/*.js" --exit'],
  [{ pretest: 'npm run build', build: 'tsc', test: 'c8 --100 mocha out/' }, 'mocha', 'tsc && mocha out/'],
  [{ test: 'rm -rf .cache/jest && mocha' }, 'mocha', 'rm -rf .cache/jest && mocha'],
  [
    { test: 'node --trace-warnings node_modules/jest/bin/jest.js' },
    'jest',
    'node --trace-warnings node_modules/jest/bin/jest.js',
  ],
  [{ test: 'react-scripts test' }, 'jest', 'npm test'],
  [{ test: 'xo && ava && tsd' }, 'ava', 'ava'],
  [{ test: 'xo && tsc && nyc --reporter=lcov ava --serial' }, 'ava', 'tsc && ava --serial'],
  [{ test: 'playwright install && playwright test' }, 'playwright', 'playwright install && playwright test'],
  [{ test: 'playwright test a && playwright test b && vitest run' }, 'vitest', 'vitest run'],
  [{ test: 'vitest --project playwright test' }, 'vitest', 'vitest --project playwright test'],
  [{ test: 'mocha && ava' }, 'mocha', 'mocha'],
  [{ test: 'ava && playwright test' }, 'ava', 'ava'],
])('reads the scripts %j', async (scripts, runner, command) => {
  expect(await detect({ 'package.json': json({ scripts }) })).toMatchObject({
    setup: [],
    suites: [{ runner, command }],
  });
});

test.each<[string, Files, object]>([
  ['a dependency', { 'package.json': json(WITH_VITEST) }, { runner: 'vitest', command: 'vitest run' }],
  [
    'a dependency, where a tool hides the call',
    { 'package.json': json({ ...WITH_VITEST, scripts: { test: 'ts-scripts test' } }) },
    { runner: 'vitest', command: 'vitest run --passWithNoTests' },
  ],
  ['a config file', { 'package.json': manifest('npm test'), '.mocharc.yml': '' }, { runner: 'mocha' }],
  ['an import', { 'package.json': '{}', 'a.test.js': "import 'node:test'" }, { runner: 'node' }],
  ['a manifest with a BOM', { 'package.json': `\uFEFF${manifest('jest')}\r\n` }, { runner: 'jest' }],
  ['Python tests', PYTHON_TEST, { runner: 'pytest', toolchain: { language: 'python', packageManager: 'pip' } }],
  ['go.mod', { 'go.mod': 'module a' }, { runner: 'go', command: 'go test ./...' }],
  ['a cargo workspace', { 'Cargo.toml': '[workspace]' }, { runner: 'cargo', command: 'cargo test --workspace' }],
  ['pom.xml', { 'pom.xml': '', mvnw: '' }, { runner: 'junit', command: './mvnw -B test' }],
  [
    'the package to which a workspace hands on its tests',
    {
      'package.json': json({ ...WITH_VITEST, workspaces: ['web'], scripts: { test: 'npm test --workspaces' } }),
      'web/package.json': manifest('vitest --globals'),
    },
    { dir: 'web', command: 'vitest --globals' },
  ],
  ['AVA as a dependency', { 'package.json': json({ devDependencies: { ava: '6' } }) }, { runner: 'ava' }],
  [
    "Playwright's config and its script",
    { ...PLAYWRIGHT, 'package.json': json({ scripts: { e2e: 'playwright test --project chromium' } }) },
    { runner: 'playwright', command: 'playwright test --project chromium' },
  ],
  ['a unit runner beside Playwright', { ...PLAYWRIGHT, 'vitest.config.ts': '' }, { runner: 'vitest' }],
  ['node:test beside Playwright', { ...PLAYWRIGHT, 'a.test.js': "import 'node:test'" }, { runner: 'node' }],
  ['another language beside Playwright', { ...PLAYWRIGHT, ...PYTHON_TEST }, { runner: 'pytest' }],
  ['unit tests below Playwright', { ...PLAYWRIGHT, 'api/go.mod': '' }, { runner: 'go', dir: 'api' }],
  ['the folder with unit tests', { 'e2e/package.json': manifest('playwright test'), 'api/go.mod': '' }, { dir: 'api' }],
  ['the only folder with tests', { 'e2e/package.json': manifest('playwright test') }, { dir: 'e2e' }],
  ['a subfolder', { 'api/go.mod': '', 'examples/a/go.mod': '' }, { runner: 'go', dir: 'api', name: 'api' }],
])('finds the suite from %s', async (_, files, suite) => {
  expect((await detect(files)).suites).toMatchObject([suite]);
});

test.each<[Files, string]>([
  [{}, 'npm install --no-package-lock --no-audit --no-fund'],
  [{ 'package-lock.json': '' }, 'npm ci --no-audit --no-fund'],
  [{ 'yarn.lock': '' }, 'then yarn install --frozen-lockfile;'],
  [{ 'yarn.lock': '', '.yarnrc.yml': '' }, 'corepack yarn install --immutable'],
  [{ 'pnpm-lock.yaml': "lockfileVersion: '6.0'\n" }, 'else npx --yes pnpm@8 install --frozen-lockfile; fi'],
  [{ 'pnpm-lock.yaml': 'lockfileVersion: 5.4\n' }, 'else npx --yes pnpm@7 install'],
  [{ 'pnpm-lock.yaml': "lockfileVersion: '99.0'\n" }, 'else npx --yes pnpm install'],
  [{ 'bun.lock': '' }, 'then bun install --frozen-lockfile;'],
  [
    { 'package.json': json({ ...WITH_VITEST, packageManager: 'pnpm@9.1.0+sha;id' }), 'yarn.lock': '' },
    'else npx --yes pnpm@9.1.0 install --no-lockfile; fi',
  ],
])('installs JavaScript dependencies given %j', async (files, command) => {
  const { setup } = await detect({ 'package.json': json(WITH_VITEST), ...files });
  expect(setup).toEqual([expect.stringContaining(command)]);
});

test.each<[Files, string[]]>([
  [{ 'pyproject.toml': '[project]\nname = "a"', 'requirements.txt': '# none\n' }, []],
  [
    { 'requirements.txt': 'a', 'requirements-test.txt': 'b', 'requirements-dev.txt': 'c' },
    [`${PIP} -r requirements.txt -r requirements-test.txt`],
  ],
  [{ 'pyproject.toml': '[project.optional-dependencies]\ntest = ["a"]' }, [`${PIP} -e '.[test]'`]],
  [
    { 'pyproject.toml': '[dependency-groups]\ndev = ["a>=1; os_name == \'posix\'"]' },
    [`${PIP} 'a>=1; os_name == '\\''posix'\\'''`],
  ],
  [{ 'setup.cfg': '[options.extras_require]\ntesting =\n  a' }, [`${PIP} -e '.[testing]'`]],
  [{ 'setup.py': 'setup(extras_require={})', 'setup.cfg': '[aliases]\ntest = pytest' }, []],
  [{ 'setup.py': 'setup(install_requires=["a"])' }, [`${PIP} -e .`]],
  [{ 'pyproject.toml': '', 'uv.lock': '' }, ['UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen']],
  [
    { 'pyproject.toml': '', 'poetry.lock': '' },
    ['python3 -m venv .venv && . .venv/bin/activate && poetry install --no-interaction'],
  ],
])('installs Python dependencies only into .venv, given %j', async (files, setup) => {
  expect((await detect({ ...PYTHON_TEST, ...files })).setup).toEqual(setup);
});

test('several suites share the set-up of their workspace', async () => {
  const project = await detect(
    {
      'package.json': json({ workspaces: ['web', 'cli'] }),
      'package-lock.json': '',
      'web/package.json': manifest('vitest'),
      'cli/package.json': manifest('mocha'),
      'my api/go.mod': 'module a\nrequire b v1.0.0',
    },
    [{ dir: 'web/' }, { dir: 'cli', name: 'tool', parallel: true, timeout: 5000 }, { dir: 'my api' }],
  );
  expect(project).toMatchObject({
    setup: ['npm ci --no-audit --no-fund', "cd 'my api' && go mod download"],
    suites: [
      { name: 'web', dir: 'web', runner: 'vitest', parallel: false },
      { name: 'tool', runner: 'mocha', parallel: true, timeoutMs: 5000 },
      { runner: 'go' },
    ],
  });
});

test.each<[SuiteEntry, object]>([
  [{ command: 'npx jest -i' }, { runner: 'jest', command: 'npx jest -i' }],
  [{ command: 'npm run unit' }, { runner: 'node', command: 'node --test unit/' }],
  [{ runner: 'mocha' }, { command: 'mocha spec/' }],
  [{ runner: 'pytest' }, { dir: 'server' }],
  [
    { command: 'make', report: ['a.xml'], one: `run -t "{name}" 'a b' *` },
    { runner: 'junit', one: ['run', '-t', '{name}', 'a b', '*'] },
  ],
])('completes %j', async (entry, suite) => {
  const scripts = { test: 'vitest run && mocha spec/', unit: 'node --test unit/' };
  const files = { 'package.json': json({ scripts }), 'server/pytest.ini': '' };
  expect(await detect(files, [entry], ['make deps'])).toMatchObject({ setup: ['make deps'], suites: [suite] });
});

test('where there are several suites, the message holds the config that lists them', async () => {
  const files = { 'packages/a, b/go.mod': '', 'packages/web/package.json': manifest('jest') };
  const { message } = await detect(files).catch((error) => error);
  const { suites } = parseConfig({ path: 'leash.yml', text: /`(tests: .*)`/.exec(message)?.[1] ?? '' });
  expect((await detect(files, suites)).suites).toMatchObject([{ runner: 'go' }, { runner: 'jest' }]);
});

test('each runner that the test script calls is a suite', async () => {
  const scripts = { test: 'npm run unit && jest jest.test.js && tsd', unit: 'c8 --100 node --test' };
  expect((await detect({ 'package.json': json({ scripts }) })).suites).toMatchObject([
    { name: 'jest', command: 'jest jest.test.js' },
    { name: 'node', command: 'node --test' },
  ]);
});

test('a repository without tests still has its set-up', async () => {
  const project = await detect({ 'package.json': json({ dependencies: { a: '1' } }), 'package-lock.json': '' });
  expect(project).toEqual({ setup: ['npm ci --no-audit --no-fund'], suites: [] });
});

test.each<[Files, SuiteEntry[], RegExp]>([
  [{ 'package.json': json({ devDependencies: { jest: '1', mocha: '1' } }) }, [], /jest and mocha.*`tests.runner`/],
  [{ 'package.json': manifest('jest'), 'go.mod': '' }, [], /jest and go.*`tests.runner`/],
  [{ 'package.json': manifest('jest a && jest b') }, [], /more than once.*`tests.command`/],
  [{ 'package.json': manifest('jest || mocha') }, [], /jest and mocha.*`tests.runner`/],
  [{ 'package.json': manifest('if true; then jest; else mocha; fi') }, [], /jest and mocha.*`tests.runner`/],
  [{ 'a/go.mod': '', 'b/Cargo.toml': '' }, [], /in a, b.*`tests.dir`/],
  [{ 'package.json': json(WITH_VITEST), 'yarn.lock': '', 'package-lock.json': '' }, [], /yarn and npm.*`setup`/],
  [{ 'package.json': '{,' }, [], /Cannot read package.json/],
  [{}, [{ dir: 'web' }], /`tests.dir` is web, but there is no such folder/],
  [{}, [{ command: 'make test' }], /`tests.runner`/],
  [{}, [{ runner: 'junit', command: 'make test' }], /`tests.report`/],
  [{}, [{ runner: 'go', one: ['a'] }], /for the `junit` runner/],
  [{}, [{ command: 'a', report: ['a.xml'], one: 'a && b {name}' }], /does not run in a shell/],
  [{}, [{ runner: 'go' }, { runner: 'go' }], /`tests.name`/],
])('names the key to set, given %j and %j', async (files, suites, message) => {
  await expect(detect(files, suites)).rejects.toMatchObject({
    name: 'LeashError',
    message: expect.stringMatching(message),
  });
});

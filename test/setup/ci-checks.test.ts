// The checks that `leash init` takes from CI and the test script, and what `leash doctor` says of them.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { defaultConfig } from '../../src/recipes/index.ts';
import { detectProject } from '../../src/runners/project.ts';
import { checksFor, withChecks } from '../../src/setup/ci/checks/config.ts';
import { doctor } from '../../src/setup/doctor.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { CI, expr, INSTALL, jestProject, job, readJob, workflow } from './ci-rig.ts';
import { CONFIG, NODE_PROJECT, useProject } from './rig.ts';

const TOOLS = ['ava', 'c8', 'xo', 'tsd', 'eslint', 'prettier', 'typescript', '@biomejs/biome'];
const js = (scripts = {}, tools = TOOLS) => ({
  'package.json': JSON.stringify({
    scripts: { test: 'ava', ...scripts },
    devDependencies: Object.fromEntries(tools.map((name) => [name, '1'])),
  }),
});
const GO = { 'go.mod': 'module a\n\ngo 1.22\n', 'a_test.go': 'package a\n' };
const RUST = { 'Cargo.toml': '[package]\nname = "a"\n', 'src/lib.rs': '' };
const PYTHON = { 'pyproject.toml': '[dependency-groups]\ntest = ["mypy>=1"]\nlint = ["ruff"]\n', 'test_a.py': '' };

/** Each check as `name: run => fix`, the reasons by what was left out, and the lines that the tools add. */
async function find(files, steps = [], settings = {}, configured = {}) {
  const dir = useMachine().folder('project');
  writeFiles(dir, { ...files, [CI]: workflow({ quality: job(steps, settings) }) });
  const config = { ...defaultConfig(), ...configured };
  const found = await checksFor(dir, config, await detectProject(dir, config));
  return {
    ...withChecks({}, found),
    checks: found.checks.map(({ name, run, fix }) => `${name}: ${run}${fix ? ` => ${fix}` : ''}`),
    why: found.leftOut.map(({ why }) => why).join('\n'),
  };
}

const GOFMT = 'gofmt: files=$(gofmt -l .) && echo "$files" && test -z "$files" => gofmt -w .';

test.each([
  [
    'the test script and its hooks',
    js({ pretest: 'tsc --noEmit', test: 'xo && c8 --100 ava && tsd', posttest: 'npm run style', style: 'biome ci' }),
    [],
    [
      'tsc: npm run pretest',
      'xo: xo => xo --fix',
      'coverage: c8 --100 ava',
      'tsd: tsd',
      'biome: npm run posttest => biome check --write',
    ],
  ],
  [
    "the project's own fixing scripts, but not one for other files",
    js({
      lint: 'eslint .',
      'lint:fix': 'npm run lint -- --fix',
      pretty: 'prettier -c src',
      format: 'prettier -w docs',
    }),
    ['npm ci', 'npm run lint', 'npm run pretty', 'npx eslint . -f json'],
    ['lint: npm run lint => npm run lint:fix', 'pretty: npm run pretty => prettier --write src'],
  ],
  [
    'a build, which a later check may need',
    js({ build: 'node build.js' }),
    ['npm run build', 'npx tsc --noEmit', 'npx prettier --check .'],
    [
      'build: npm run build',
      'tsc: npm run build && tsc --noEmit',
      'prettier: prettier --check . => prettier --write .',
    ],
  ],
  [
    'a rewrite that CI compares',
    js({ format: 'prettier --write .' }),
    ['npm run format', 'git diff --exit-code'],
    ['format: prettier --check . => npm run format'],
  ],
  [
    'a threshold in a file',
    { ...js({ test: 'c8 ava' }), '.c8rc': '{"check-coverage": true}' },
    [],
    ['coverage: npm run test'],
  ],
  ['coverage with no threshold', js({ test: 'c8 ava' }), [], []],
  ['go', GO, ['go vet ./...', 'gofmt -l .'], ['go-vet: go vet ./...', GOFMT]],
  ['gofmt in a condition', GO, ['if [ -n "$(gofmt -l .)" ]; then exit 1; fi'], [GOFMT]],
])('takes %s', async (_name, files, steps, checks) => {
  expect((await find(files, steps)).checks).toEqual(checks);
});

test('adds what installs a tool, and only if the set-up lacks it', async () => {
  expect(
    await find(PYTHON, ['pip install -U pip black==24.1', 'black --check --diff .', 'python -m mypy src']),
  ).toMatchObject({
    checks: ['black: black --check --diff . => black .', 'mypy: mypy src'],
    setup: ['python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install --quiet black==24.1'],
  });
  expect(await find({ ...PYTHON, 'uv.lock': '' }, ['uv run ruff check .', 'uv run ruff format --check'])).toMatchObject(
    {
      checks: ['ruff: ruff check . => ruff check --fix .', 'ruff-format: ruff format --check => ruff format'],
      setup: ['UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen --inexact --group lint'],
    },
  );
  expect(await find(RUST, ['cargo fmt --all -- --check', 'cargo clippy -- -D warnings'])).toMatchObject({
    checks: ['cargo-fmt: cargo fmt --all -- --check => cargo fmt --all', 'clippy: cargo clippy -- -D warnings'],
    'runner-setup': ['rustup component add rustfmt', 'rustup component add clippy'],
  });
});

const LINT = js({ lint: 'eslint .' }, ['ava']);

test.each([
  ['It uses a secret.', LINT, [{ run: 'npm run lint', env: { KEY: expr('secrets.KEY') } }]],
  ['It uses a secret.', js({ lint: 'node lint.js' }), ['npm run lint'], { env: { KEY: expr('secrets.KEY') } }],
  ['It deploys', js({ build: 'tsc && gh-pages -d out' }), ['npm run build']],
  ['CI lets it fail.', LINT, ['npm run lint'], { 'continue-on-error': true }],
  ['It cannot fail.', js({ lint: 'eslint . || true' }), ['npm run lint']],
  ['It rewrites files', js({ test: 'prettier --write . && ava' }), []],
  ['It rewrites files', GO, ['go fmt ./...']],
  ['installs eslint.', LINT, ['npm install -g eslint', 'npm run lint']],
  ['installs prettier.', LINT, ['npx prettier --check .']],
  ['installs standard.', js({ test: 'standard && ava' }), []],
  ['installs black.', PYTHON, ['pipx install black', 'black --check .']],
  ['installs go.', LINT, ['go vet ./...']],
  ['with Rust nightly', RUST, ['cargo +nightly fmt --check']],
  ['another job', js(), [{ uses: 'actions/download-artifact@v4' }, 'npx tsd']],
  ['more than the code', LINT, ['npm audit']],
  ['It is an action', GO, [{ uses: 'golangci/golangci-lint-action@v8' }]],
])('leaves out, and says "%s"', async (why, files, steps, settings = {}) => {
  expect(await find(files, steps, settings)).toMatchObject({ checks: [], why: expect.stringContaining(why) });
});

test('a check in `pretest` stays out of the set-up', async () => {
  const files = jestProject({ pretest: 'npm run build && npm run lint' });
  expect((await readJob(['npm ci', 'npm test'], {}, files)).setup).toEqual([INSTALL, 'npm run build']);
});

test("pnpm's build in the set-up is not repeated as a check", async () => {
  const files = { ...js({ build: 'tsc' }), 'pnpm-lock.yaml': "lockfileVersion: '9.0'\n" };
  const { checks } = await find(files, ['pnpm install', 'pnpm build']);
  const line = checks[0]?.replace('build: ', '');
  expect(line).toContain('command -v pnpm');
  expect((await find(files, ['pnpm install', 'pnpm build'], {}, { setup: [line] })).checks).toEqual([]);
});

test('an input of a workflow in another repository names a script', async () => {
  const shared = workflow({ test: { uses: 'acme/ci/.github/workflows/node.yml@v1', with: { lint: true } } });
  expect((await find({ ...js({ lint: 'xo' }), '.github/workflows/shared.yml': shared })).checks).toEqual([
    'lint: npm run lint => xo --fix',
  ]);
});

test('init writes the checks, and doctor tries them and misses those that the config lacks', async () => {
  const scripts = { test: 'node --test', lint: 'node lint.js', 'lint:fix': 'node lint.js --fix' };
  const { init, read, write, dir, machine } = useProject({
    ...NODE_PROJECT,
    'package.json': JSON.stringify({ type: 'module', scripts }),
    'lint.js': '',
    [CI]: workflow({ test: job(['npm run lint', 'npm test']) }),
  });
  const diagnose = async () => {
    const { checks } = await doctor({ cwd: dir, env: machine.env, signal: new AbortController().signal });
    return checks.filter(({ name }) => name === 'checks').map(({ status, message }) => `${status} ${message}`);
  };
  expect((await init()).ci.leftOut).toEqual([]);
  expect(parse(read(CONFIG)).checks).toEqual([{ name: 'lint', run: 'npm run lint', fix: 'npm run lint:fix' }]);
  expect(await diagnose()).toEqual(['ok lint passes.']);

  write({
    [CONFIG]: 'checks: [{ name: a, run: no-such-tool }, { name: b, run: exit 1 }, { name: c, run: echo >lint.js }]',
  });
  expect(await diagnose()).toEqual([
    expect.stringMatching(/^fail a could not be started: .*no-such-tool/),
    expect.stringMatching(/^warn b fails on the last commit/),
    'warn c passes, but rewrites lint.js.',
    expect.stringMatching(/^warn .* the config lacks.* lint: `npm run lint`/),
  ]);
  expect((await init()).notes).toContain(
    'Your config lacks the check lint: `npm run lint`, fixed by `npm run lint:fix`.',
  );
});

// Where the commands of CI's test job end up.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { expr, INSTALL, jestProject, readJob } from './ci-rig.ts';

const PYTHON = { 'pytest.ini': '', 'requirements.txt': 'six' };
const VENV = 'python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install --quiet pytest';

describe('a step before the tests', () => {
  test.each([
    ['npm run lint\necho building\nnpm run build && cp .env.example .env', ['npm run build', 'cp .env.example .env']],
    [{ run: 'node make.js', 'working-directory': 'tools' }, ['cd tools && node make.js']],
    ['cd tools\nnode make.js \\\n  --all\ncd ..\nnode b.js', ['cd tools && node make.js \\\n  --all', 'node b.js']],
    ['if [[ -f a ]]; then\n  node a.js\nfi', ["bash -ec 'if [[ -f a ]]; then\n  node a.js\nfi'"]],
    ['echo "Node $(node -p process.version)"', []],
    [{ run: 'npm run build', if: "steps.any.outputs.cache-hit != 'true'" }, ['npm run build']],
    ['[ -f a ] && cp a b', ['[ -f a ] && cp a b']],
    ['cat > .env <<END\nA=1\nEND', ["bash -ec 'cat > .env <<END\nA=1\nEND'"]],
    [{ run: 'npm run build', if: "runner.os == 'Linux' && success()" }, ['npm run build']],
    [{ run: 'npm run build', if: expr("runner.os == 'Windows'") }, []],
    ['pnpm build', ['if command -v pnpm >/dev/null; then pnpm build; else npx --yes pnpm build; fi']],
  ])('%j goes into setup', async (step, commands) => {
    expect((await readJob(['npm ci', step, 'npm test'])).setup).toEqual([INSTALL, ...commands]);
  });

  test.each([
    'sudo apt-get install -y libvips',
    'npm install -g npm@10',
    'git config --global user.name CI',
    'go install example.com/tool@v1',
  ])('%s prepares only the runner', async (run) => {
    expect(await readJob([run, 'npm test'])).toMatchObject({ 'runner-setup': [run], setup: [INSTALL] });
  });

  test.each([
    [{ run: 'npm run build', env: { TOKEN: expr('secrets.TOKEN') } }, 'uses a secret'],
    [`npm run build\nnode login.js ${expr("secrets['KEY']")}`, 'uses a secret'],
    ['npm run build\nnpm publish', 'publishes'],
    ['npm run ship', 'publishes'],
    [{ name: 'Deploy a preview', run: 'node preview.js' }, 'publishes'],
    ['cat .env >> $GITHUB_ENV', 'cannot follow'],
    ['./upload.sh', 'publishes'],
    ['./prepare.sh', 'changes the machine'],
    ['npm config set loglevel error', 'changes the machine'],
    ['sudo node prepare.js', 'changes the machine'],
    ['rm -rf ~/.npm', 'outside the checkout'],
    ['echo a > /etc/hosts', 'outside the checkout'],
    ['cd .. && node a.js', 'outside the checkout'],
    ['npm install typescript@next', 'as committed'],
    ['sed -i s/a/b/ jest.config.js', 'as committed'],
    ['docker compose up -d', 'Docker'],
    ['curl -O http://localhost/data.tgz\ntar xf data.tgz', 'left out before it'],
    ['node server.js &', 'starts a server'],
    [`node stamp.js '${expr('github.sha')}'`, 'known only during a run'],
    ['node stamp.js $GITHUB_SHA', 'known only during a run'],
    [{ run: 'npm run build', if: 'steps.changed.outputs.any' }, 'known only during a run'],
    [{ run: 'print(1)', shell: 'python' }, 'written for python'],
    [{ run: 'npm run build', 'continue-on-error': true }, 'lets it fail'],
    ['if true; then', 'not a valid shell script'],
  ])('%j is left out: %s', async (step, why) => {
    const files = { ...jestProject({ ship: 'tsc && vercel --prod' }), 'prepare.sh': '#!/bin/sh\nsudo rm a\n' };
    const settings = await readJob([step, 'npm test'], {}, files);
    expect(settings).toMatchObject({ setup: [INSTALL], 'runner-setup': [] });
    expect(Object.values(settings.leftOut).join()).toContain(why);
  });

  test('counts under an unknown condition that the tests have too', async () => {
    const steps = ['npm run build', 'npx jest -i'].map((run) => ({ run, if: 'steps.changed.outputs.any' }));
    expect(await readJob(steps)).toMatchObject({ setup: [INSTALL, 'npm run build'], tests: [{ command: 'jest -i' }] });
  });

  test('that needs a service or a folder that was left out is left out too', async () => {
    const services = { db: { image: 'postgres', env: { POSTGRES_PASSWORD: expr('secrets.KEY') } } };
    const settings = await readJob(['createdb test', 'cd other && npm run build', 'npm test'], { services });
    expect(settings).toMatchObject({
      setup: [INSTALL],
      'runner-setup': [],
      leftOut: { 'the service db': 'It uses a secret.' },
    });
    expect(settings.services).toEqual({});
  });

  test('that may need an action is left out with it, while a package script is not', async () => {
    const { setup } = await readJob([{ uses: 'acme/setup-just@v1' }, 'just generate', 'npm run build', 'npm test']);
    expect(setup).toEqual([INSTALL, 'npm run build']);
  });
});

test('however a script is put together, no expression and nothing that changes the machine reaches the config', async () => {
  const unsafe = [
    'sudo a',
    'npm i -g a',
    'npm config set a b',
    'pip install a',
    'npm publish',
    `node a ${expr('github.sha')}`,
  ];
  const command = fc.constantFrom(
    'npm run build',
    'npm test',
    'cd web',
    'echo a',
    `export A=${expr('vars.A')}`,
    ...unsafe,
  );
  const forms = [
    '#',
    '(#)',
    '{ #; }',
    'if true; then #; fi',
    'echo $(#)',
    'A=1 #',
    'env A=1 #',
    "bash -c '#'",
    'timeout 9 #',
    '# | tee a',
  ];
  const part = fc.tuple(fc.constantFrom(...forms), command, fc.constantFrom('\n', ' && ', ' || ', '; '));
  const script = fc
    .array(part, { maxLength: 4 })
    .map((parts) => parts.map(([form, call, end]) => form.replace('#', () => call) + end));
  await fc.assert(
    fc.asyncProperty(script, async (parts) => {
      const { setup = [], env, tests } = await readJob([`${parts.join('')}true`, 'npm test']);
      const written = JSON.stringify([setup.filter((line) => !line.includes('.venv')), env, tests]);
      expect(written).not.toMatch(/\$\{\{|UNRESOLVED|sudo|-g a|config set|pip install|publish/);
    }),
    { seed: 1, numRuns: 150 },
  );
});

describe('an install', () => {
  test('keeps the options that matter, and settles which of two lockfiles counts', async () => {
    const { setup } = await readJob(['npm install --legacy-peer-deps --verbose', 'npm test']);
    expect(setup).toEqual(['npm ci --legacy-peer-deps --no-audit --no-fund']);
    const both = await readJob(['npm ci', 'npm test'], {}, { ...jestProject(), 'yarn.lock': '' });
    expect(both.setup).toEqual(['npm ci']);
  });

  test('leaves out the tests that a script of the install would run, and keeps the rest of that script', async () => {
    const setupWith = async (prepublish: string, install = 'npm ci') =>
      (await readJob([install, 'npm test'], {}, jestProject({ test: 'jest', build: 'rollup -c', prepublish }))).setup;
    const withoutHooks = `${INSTALL} --ignore-scripts && npm rebuild`;
    expect(await setupWith('npm test && npm run build')).toEqual([withoutHooks, "npx -c 'rollup -c'"]);
    expect(await setupWith('npm test')).toEqual([withoutHooks]);
    expect(await setupWith('npm run build')).toEqual([INSTALL]);
    expect(await setupWith('npm test && npm run build', 'npm ci --ignore-scripts')).toEqual([
      'npm ci --ignore-scripts --no-audit --no-fund',
    ]);
  });

  test('with pip goes into a virtual environment, where later steps find it', async () => {
    const steps = [
      'pip install -U pip flake8\npip install -r requirements.txt',
      'pip install ".[all]"',
      'python gen.py',
      'pytest',
    ];
    expect((await readJob(steps, {}, PYTHON)).setup).toEqual([
      `${VENV} -r requirements.txt`,
      `${VENV} -e ".[all]"`,
      'export PATH="$PWD/.venv/bin:$PATH" && python3 gen.py',
    ]);
  });

  test('with pip takes the place of the detected one, if it only adds to it', async () => {
    const { setup } = await readJob(['pip install -r requirements.txt --editable .', 'pytest'], {}, PYTHON);
    expect(setup).toEqual([`${VENV} -r requirements.txt --editable .`]);
  });

  test("of browsers is the runner's, at the locked version", async () => {
    const files = { ...jestProject(), 'package-lock.json': '"playwright-core-1.50.1.tgz"' };
    const settings = await readJob(['npx playwright install --with-deps chromium', 'npm test'], {}, files);
    expect(settings['runner-setup']).toEqual(['npx --yes playwright@1.50.1 install --with-deps chromium']);
  });
});

describe('the test command', () => {
  const MAKEFILE =
    'TAGS ?= fast\ngen:\n\tgo generate ./...\ntest: gen\n\t@go test -tags $(TAGS) -coverprofile c.out ./...\n';
  test.each([
    ['npm test -- --config ci.js --coverage', jestProject(), { runner: 'jest', command: 'jest --config ci.js' }],
    ['npm run ci', jestProject({ ci: 'nyc --reporter lcov npm test && codecov' }), { runner: 'jest' }],
    ['npm run ci', jestProject({ ci: 'cross-env A=1 jest -i' }), { runner: 'jest', command: 'A=1 jest -i' }],
    [
      'npm run ci',
      jestProject({ ci: 'run-s lint unit:*', 'unit:a': 'jest a/' }),
      { runner: 'jest', command: 'jest a/' },
    ],
    ['npm --prefix web test', jestProject({}, 'web/'), { runner: 'jest', dir: 'web' }],
    [`npx jest --seed ${expr('github.run_id')}`, jestProject(), { runner: 'jest' }],
    [{ run: 'npx jest -i', env: { KEY: expr('secrets.KEY') } }, jestProject(), { runner: 'jest' }],
    [
      'coverage run -m pytest -n auto --cov src -m "not slow" | tee log',
      PYTHON,
      { runner: 'pytest', command: 'python3 -m pytest -m "not slow"' },
    ],
    ['tox -e py', PYTHON, { runner: 'pytest' }],
    ['make test', { 'go.mod': 'module a', Makefile: MAKEFILE }, { runner: 'go', command: 'go test -tags fast ./...' }],
  ])('of %j', async (step, files, suite) => {
    expect((await readJob([step], {}, files)).tests).toEqual([suite]);
  });

  test('leaves to the set-up what its script builds first', async () => {
    const scripts = { pretest: 'npm run build', test: 'eslint . && rollup -c && jest && tsd' };
    expect(await readJob(['npm test'], {}, jestProject(scripts))).toMatchObject({
      setup: [INSTALL, 'npm run pretest', "npx -c 'rollup -c'"],
      tests: [{ runner: 'jest', command: 'jest' }],
    });
  });

  test('stays with detection if its script cannot be taken apart', async () => {
    const { tests } = await readJob(['npm test'], {}, jestProject({ test: '. ./env.sh && jest' }));
    expect(tests).toEqual([{ runner: 'jest' }]);
  });

  test('becomes a suite for each part, unless one run covers them all', async () => {
    expect((await readJob(['npx jest test/a', 'npx jest test/b'])).tests).toEqual([
      { runner: 'jest', command: 'jest test/a' },
      { name: 'jest-2', runner: 'jest', command: 'jest test/b' },
    ]);
    expect((await readJob(['npx jest test/a', 'node smoke.js', 'npx jest test/b'])).setup).toEqual([INSTALL]);
    expect((await readJob(['go test .', 'go test ./b'], {}, { 'go.mod': 'module a' })).tests).toHaveLength(2);
    expect((await readJob(['npx jest test/a', 'npx jest'])).tests).toEqual([{ runner: 'jest' }]);
  });

  test('of cargo is the one with all features, if CI has one', async () => {
    const files = { 'Cargo.toml': '[package]\nname = "a"\n' };
    expect((await readJob(['cargo test', 'cargo test --all-features'], {}, files)).tests).toEqual([
      { runner: 'cargo', command: 'cargo test --all-features' },
    ]);
  });

  test('of cargo is the one with the default toolchain, if CI has one', async () => {
    const files = { 'Cargo.toml': '[package]\nname = "a"\n' };
    const testsOf = async (...lines: string[]) => (await readJob(lines, {}, files)).tests;
    expect(await testsOf('cargo +1.31 test --lib', 'cargo +1.45 test', 'cargo +stable test')).toEqual([
      { runner: 'cargo' },
    ]);
    expect(await testsOf('cargo +nightly test')).toEqual([{ runner: 'cargo', command: 'cargo +nightly test' }]);
  });

  test('does not take a run of one folder for the whole suite, whatever the folder is called', async () => {
    expect((await readJob(['npx jest src', 'npx jest test-lib'])).tests).toEqual([
      { runner: 'jest', command: 'jest src' },
      { name: 'jest-2', runner: 'jest', command: 'jest test-lib' },
    ]);
  });

  test("runs in the job's default folder, wherever the job checks the repository out", async () => {
    const steps = [
      { uses: 'actions/checkout@v4', with: { path: expr('github.repository') } },
      'npm ci',
      'npm run build',
      'npm test',
    ];
    const defaults = { run: { 'working-directory': `${expr('github.repository')}/web` } };
    expect(
      await readJob(steps, { defaults }, { ...jestProject({}, 'web/'), ...jestProject({}, 'docs/') }),
    ).toMatchObject({
      setup: [`cd web && ${INSTALL}`, 'cd web && npm run build'],
      tests: [{ runner: 'jest', dir: 'web' }],
    });
  });
});

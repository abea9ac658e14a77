// Which job and which cell of a matrix `leash init` follows, and how it reads the workflow's own language.
import { describe, expect, test } from 'vitest';
import { cellsOf } from '../../src/setup/ci/matrix.ts';
import { CI, expr, INSTALL, jestProject, job, read, readJob, workflow } from './ci-rig.ts';

const setupNode = (version) => ({ uses: 'actions/setup-node@v4', with: { 'node-version': version } });

describe('the job', () => {
  test('is the one that tests changes, not one that lints, releases, varies the dependencies or runs elsewhere', async () => {
    const { job: chosen } = await read({
      ...jestProject({ 'test:types': 'tsc --noEmit', verify: 'npm run lint && npm test' }),
      '.github/workflows/a.yml': workflow(
        { tag: job(['npm test', 'npm publish']) },
        { on: { push: { tags: ['v*'] } } },
      ),
      [CI]: workflow({
        lint: job(['npm install jest', 'npm run lint', 'npm run test:types']),
        windows: job(['npm test'], { 'runs-on': 'windows-latest' }),
        off: job(['npm test'], { if: false }),
        old: job(['npm install react@16', 'npm test']),
        part: job(['npx jest --selectProjects edge']),
        main: job(['npm run verify']),
      }),
    });
    expect(chosen).toEqual({ workflow: CI, id: 'main', cell: '' });
  });

  test('may be in a reusable workflow, with its inputs, and use a composite action', async () => {
    const settings = await read({
      ...jestProject(),
      [CI]: workflow({ call: { uses: './.github/workflows/test.yml', with: { zone: 'Asia/Tokyo' } } }),
      '.github/workflows/test.yml': workflow(
        {
          test: job([{ uses: './.github/actions/prepare', with: { node: expr('inputs.node') } }, 'npm test'], {
            env: { TZ: expr('inputs.zone') },
          }),
        },
        { on: { workflow_call: { inputs: { zone: { default: 'UTC' }, node: { default: 22 } } } } },
      ),
      '.github/actions/prepare/action.yaml': JSON.stringify({
        inputs: { node: {}, build: { default: true } },
        runs: {
          using: 'composite',
          steps: [
            setupNode(expr('inputs.node')),
            { run: 'npm run build', shell: 'bash', if: "inputs.build == 'true'" },
          ],
        },
      }),
    });
    expect(settings).toMatchObject({
      env: { TZ: 'Asia/Tokyo' },
      toolchains: { node: '22' },
      setup: [INSTALL, 'npm run build'],
    });
  });

  test('takes the build from the job that hands it an artifact', async () => {
    const { setup } = await read({
      ...jestProject(),
      [CI]: workflow({
        build: job(['npm ci', 'npm run build', { uses: 'actions/upload-artifact@v4' }]),
        test: job(['npm ci', { uses: 'actions/download-artifact@v4' }, 'npm test'], { needs: 'build' }),
      }),
    });
    expect(setup).toEqual([INSTALL, 'npm run build']);
  });
});

describe('a matrix', () => {
  test('has the cells of the example in GitHub’s manual', () => {
    const include = [
      { color: 'green' },
      { color: 'pink', animal: 'cat' },
      { fruit: 'banana' },
      { fruit: 'banana', animal: 'cat' },
    ];
    expect(
      cellsOf({ fruit: ['apple', 'pear'], animal: ['cat', 'dog'], exclude: [{ fruit: 'pear' }], include }),
    ).toEqual([
      { fruit: 'apple', animal: 'cat', color: 'pink' },
      { fruit: 'apple', animal: 'dog', color: 'green' },
      { fruit: 'banana' },
      { fruit: 'banana', animal: 'cat' },
    ]);
  });

  test.each([
    [{ node: [18, 22, 23] }, '22'],
    [{ node: [20, 'lts/*', 'latest'] }, 'lts/*'],
    [{ node: [20, 22], os: ['macos-14', 'ubuntu-24.04'], exclude: [{ node: 22, os: 'ubuntu-24.04' }] }, '20'],
    [{ node: [20], include: [{ node: 24, experimental: true }, { node: '26-nightly' }] }, '20'],
    [{ node: expr(`fromJSON('[20, 22]')`) }, '22'],
    [expr('fromJSON(needs.plan.outputs.matrix)'), undefined],
  ])('%j gives Node %s', async (matrix, node) => {
    const settings = { strategy: { matrix }, 'runs-on': expr("matrix.os || 'ubuntu-latest'") };
    const { toolchains } = await readJob([setupNode(expr('matrix.node')), 'npm test'], settings);
    expect(toolchains).toEqual({ node });
  });

  test.each([
    [`npx jest --shard=${expr('matrix.part')}/2`, [1, 2]],
    [`npx jest test/${expr('matrix.part')}`, ['api', 'web']],
  ])('that shares the tests out, as in %s, still gives the whole suite', async (run, part) => {
    expect((await readJob([run], { strategy: { matrix: { part } } })).tests).toEqual([{ runner: 'jest' }]);
  });

  test("keeps one cell's command where detection cannot tell how to run them all", async () => {
    const files = jestProject({ test: 'jest test/api && jest test/web' });
    const strategy = { matrix: { part: ['api', 'web'] } };
    const { tests } = await readJob([`npx jest test/${expr('matrix.part')}`], { strategy }, files);
    expect(tests).toEqual([{ runner: 'jest', command: expect.stringMatching(/^jest test\/(api|web)$/) }]);
  });
});

test("a Node that is too old for Leash's reporters is raised", async () => {
  const step = { uses: 'actions/setup-node@v4', with: { 'node-version': '16.x' } };
  expect((await readJob([step, 'npm test'])).toolchains).toEqual({ node: '18' });
});

test.each([
  ['1.17.x', 'stable'],
  ['^1.22', '^1.22'],
  ['oldstable', 'oldstable'],
])('Go %s in CI becomes %s', async (version, go) => {
  const steps = [{ uses: 'actions/setup-go@v5', with: { 'go-version': version } }, 'go test ./...'];
  expect((await readJob(steps, {}, { 'go.mod': 'module a' })).toolchains).toEqual({ go });
});

describe('variables', () => {
  test('come from the workflow, the job, $GITHUB_ENV and the step, the later winning', async () => {
    const steps = [
      'echo "C=exported-$A" >> $GITHUB_ENV\necho "D=exported" >> "$GITHUB_ENV"',
      { run: 'npm run build', env: { ONLY: 'a b' } },
      { run: 'export F=shell\nG=call npm test', env: { D: 'step', E: expr('env.C') } },
    ];
    const { env, setup } = await read({
      ...jestProject(),
      [CI]: workflow({ test: job(steps, { env: { B: 'job', C: 'job' } }) }, { env: { A: 1, B: 'workflow' } }),
    });
    expect(env).toEqual({ A: '1', B: 'job', C: 'exported-1', D: 'step', E: 'exported-1', F: 'shell', G: 'call' });
    expect(setup.at(-1)).toBe("export D=exported ONLY='a b' && npm run build");
  });

  test('that are secret, unknown or about the machine are left out', async () => {
    const env = {
      TZ: 'UTC',
      KEY: expr('secrets.KEY'),
      TOKEN: expr('github.token'),
      SHA: expr('github.sha'),
      ODD: '${{ 1 +',
      GOPROXY: 'direct',
      ANTHROPIC_BASE_URL: 'x',
    };
    const settings = await readJob(['echo "NOW=$(date)" >> $GITHUB_ENV', 'npm run build -- --key $KEY', 'npm test'], {
      env,
    });
    expect(settings).toMatchObject({ setup: [INSTALL], leftOut: { 'the variable KEY': 'It uses a secret.' } });
    expect(settings.env).toEqual({ TZ: 'UTC' });
    expect(Object.keys(settings.leftOut)).toHaveLength(8);
  });

  test('that would spoil the install, or that name the checkout, go with the test command', async () => {
    const env = { NODE_ENV: 'production', DATA: `${expr('github.workspace')}/data` };
    const settings = await readJob([{ run: 'npm test', env }]);
    expect(settings.env).toEqual({});
    expect(settings.tests[0].command).toBe('export NODE_ENV=production DATA="$PWD"/data && jest');
  });
});

describe('a workflow', () => {
  const text =
    'on: push\njobs:\n  lint: { steps: [], env: &env { TZ: UTC } }\n  test:\n    env: *env\n    steps:\n      - run: |\n          npm run build\n          npm test\n';

  test.each([text, `\uFEFF${text.replaceAll('\n', '\r\n')}`, `---\n${text.trim()}`])(
    'is read with anchors, however it was saved',
    async (saved) => {
      expect(await read({ ...jestProject(), [CI]: saved })).toMatchObject({
        env: { TZ: 'UTC' },
        setup: [INSTALL, 'npm run build'],
      });
    },
  );

  const axis = Array.from({ length: 20 }, (_, at) => at);
  test.each(
    [
      ['jobs: [', 'is not valid YAML'],
      ['', 'is not what GitHub expects'],
      ['jobs: { test: { steps: 3 } }', 'at `jobs.test.steps`'],
      ['jobs: &jobs { test: *jobs }', 'is not valid YAML'],
      [`${text}${'#\n'.repeat(200_000)}`, 'is over 256 KB'],
      [
        workflow({ test: job(['npm test'], { strategy: { matrix: { a: axis, b: axis, c: axis } } }) }),
        'more than 1024 cells',
      ],
      [workflow({ test: { uses: './.github/workflows/bad.yml' } }), 'calls itself'],
      [workflow({ test: { uses: './../outside.yml' } }), 'there is no file'],
      [
        workflow({ test: job([`# ${'x'.repeat(100_000)}`], { strategy: { matrix: { a: axis, b: axis } } }) }),
        'KB of scripts',
      ],
      [workflow({ test: job(['npm run loop']) }), 'more than 2000 commands'],
    ].map(([bad, why]) => [why, bad]),
  )('that cannot be read is named, with "%s", and the others still count', async (why, bad) => {
    const loop = Array(5).fill('npm run loop').join(' && ');
    const { env, leftOut } = await read({ ...jestProject({ loop }), [CI]: text, '.github/workflows/bad.yml': bad });
    expect(leftOut['.github/workflows/bad.yml']).toContain(why);
    expect(env).toEqual({ TZ: 'UTC' });
  });
});

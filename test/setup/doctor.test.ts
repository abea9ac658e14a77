import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../src/recipes/index.ts';
import { silent } from '../../src/report/progress.ts';
import { openHost } from '../../src/run/host.ts';
import { detectProject } from '../../src/runners/project.ts';
import { checkClaude, checkSandbox } from '../../src/setup/checks/machine.ts';
import { checkTests } from '../../src/setup/checks/tests.ts';
import { checkEnabled, checkWorkflow } from '../../src/setup/checks/workflow.ts';
import { doctor } from '../../src/setup/doctor.ts';
import { useMachine } from '../support/fixtures.ts';
import { startGitHub } from '../support/github/server.ts';
import { MADE_UP_KEY, writeFiles } from '../support/machine.ts';
import { CONFIG, EVERY_TRIGGER, NODE_PROJECT, useProject, VENDORED, WORKFLOW } from './rig.ts';

const { signal } = new AbortController();
const hostOf = (dir, env) => openHost(dir, { env, signal, progress: silent });
const summary = ({ checks }) => checks.map(({ name, status }) => `${name} ${status}`).join(', ');
const finding = (status, text) => ({ status, message: expect.stringContaining(text) });

async function siteOf({ dir, machine: { env }, read }) {
  const config = parseConfig({ path: CONFIG, text: read(CONFIG) });
  const { suites } = await detectProject(dir, config);
  return { host: await hostOf(dir, env), config, suites };
}

async function useGitHub(machine, options) {
  const github = await startGitHub({ root: machine.folder('github') });
  onTestFinished(() => github.close());
  const repository = github.createRepository({ public: true, ...options });
  return { github, repository, env: github.env(repository), origin: `${github.url}/acme/demo.git` };
}

describe('doctor', () => {
  test('passes what init wrote, and leaves nothing behind', async () => {
    const { init, machine, dir, read } = useProject();
    await init();
    machine.commit(dir, { [CONFIG]: read(CONFIG).replace('sandbox: required', 'sandbox: off') });
    const { env, origin } = await useGitHub(machine, { from: dir });
    machine.git(dir, 'remote', 'add', 'origin', origin);
    const model = { ANTHROPIC_API_KEY: MADE_UP_KEY, ANTHROPIC_BASE_URL: env.GITHUB_SERVER_URL };
    const diagnosis = await doctor({ cwd: dir, env: { ...machine.env, ...env, ...model }, signal });
    expect(summary(diagnosis)).toBe(
      'git ok, config ok, claude ok, credentials ok, sandbox warn, workflow ok, github ok, tests ok',
    );
    expect(diagnosis.ok).toBe(true);
    expect(diagnosis.checks.at(-1).message).toBe('node ran 2 tests, and then "adds" on its own.');
    expect(machine.git(dir, 'status', '--porcelain')).toBe('');
    expect(readdirSync(machine.env.TMPDIR)).toEqual([]);
  });

  test('goes on past each fault, gives each a remedy, and shows no secret', async () => {
    const { machine, dir } = useProject({ ...NODE_PROJECT, [CONFIG]: 'setup: cat key; exit 3', key: MADE_UP_KEY });
    machine.git(dir, 'remote', 'add', 'origin', join(machine.root, 'gone.git'));
    const diagnosis = await doctor({ cwd: dir, env: { ...machine.env, ANTHROPIC_API_KEY: 'two words' }, signal });
    expect(summary(diagnosis)).toMatch(
      /^git fail, config ok, claude ok, credentials fail, sandbox \w+, workflow warn, github warn, tests fail$/,
    );
    expect(diagnosis.ok).toBe(false);
    expect(diagnosis.checks.filter(({ status, remedy }) => status !== 'ok' && !remedy)).toEqual([]);
    expect(diagnosis.checks.at(-1).message).toContain('exited with code 3');
    expect(JSON.stringify(diagnosis)).not.toContain(MADE_UP_KEY);
  });

  test('checks what it can with a broken config, or outside a repository', async () => {
    const { machine, dir } = useProject({ [CONFIG]: 'limits: { usd: 0 }' });
    const broken = await doctor({ cwd: dir, env: machine.env, signal });
    expect(summary(broken)).toBe('git warn, config fail, claude ok, credentials warn');
    expect(broken.checks[1].message).toContain('.github/leash.yml:1: limits.usd');
    const outside = await doctor({ cwd: machine.folder('plain'), env: machine.env, signal });
    expect(summary(outside)).toBe('git fail, claude ok, credentials warn');
  });

  test('says once that there is no remote', async () => {
    const { machine, dir } = useProject({ 'README.md': '' });
    const { checks } = await doctor({ cwd: dir, env: machine.env, signal });
    expect(checks.filter(({ message }) => message.includes('"origin"'))).toMatchObject([{ name: 'git' }]);
  });

  test('an abort is no diagnosis', async () => {
    const { env, root } = useMachine();
    await expect(doctor({ cwd: root, env, signal: AbortSignal.abort(new Error('Stopped.')) })).rejects.toThrow(
      'Stopped.',
    );
  });
});

describe('the tests', () => {
  const testcase = (name) => `<testcase classname="a" name="${name}"/>`;
  const report = (...names) => `echo '<testsuite>${names.map(testcase).join('')}</testsuite>' > out.xml`;
  const junit = (one?) =>
    JSON.stringify({ tests: { runner: 'junit', command: report('adds', 'takes'), report: 'out.xml', one } });
  const needy =
    "import test from 'node:test';\nlet n = 0;\ntest('a', () => { n++; throw 1; });\ntest('b', () => { if (!n) throw 1; });";

  test.each([
    [{ [CONFIG]: '' }, 'fail', 'has no test suite'],
    [{ [CONFIG]: 'loops: { docs: { steps: { prompt: Tidy. } } }' }, 'warn', 'has no test suite'],
    [{ ...NODE_PROJECT, [CONFIG]: '', 'sum.test.js': "import 'gone';" }, 'fail', 'could not load any test file'],
    [{ ...NODE_PROJECT, [CONFIG]: '', 'sum.test.js': needy }, 'warn', '"b" fails on its own'],
    [{ [CONFIG]: 'tests: { runner: junit, command: "true", report: out.xml }' }, 'fail', 'gave no report'],
    [{ [CONFIG]: junit() }, 'warn', 'every rerun takes the whole suite'],
    [{ [CONFIG]: junit(['sh', '-c', report('other'), '{name}']) }, 'fail', 'could not select "adds"'],
    [{ [CONFIG]: junit(['sh', '-c', report('adds', 'takes'), '{name}']) }, 'warn', 'also runs "adds"'],
  ])('case %#', async (files, status, text) => {
    expect((await checkTests(await siteOf(useProject(files)))).tests).toMatchObject([finding(status, text)]);
  });
});

describe('the workflow', () => {
  const now = new Date('2026-03-20T12:00:00Z');
  const check = async (project) => checkWorkflow(await siteOf(project), now);
  const onlyLoop = (on) => ({ [CONFIG]: `loops: { fix-tests: { on: ${on} } }` });

  test.each([{}, { app: true }])('matches for every trigger with %j, also in the clone of a fork', async (options) => {
    const project = useProject({ ...NODE_PROJECT, [CONFIG]: EVERY_TRIGGER, '.github/workflows/ci.yml': 'name: C++' });
    await project.init(options);
    project.machine.git(project.dir, 'remote', 'add', 'origin', 'https://github.com/someone/else');
    expect(await check(project)).toMatchObject([finding('ok', 'matches'), finding('warn', 'at most every 5 minutes')]);
  });

  test('says how it has fallen behind the config', async () => {
    const project = useProject({ ...NODE_PROJECT, ...onlyLoop('{ every: 1d, webhook: a }') });
    await project.init();
    const written = project.read(WORKFLOW);
    for (const [files, status, text] of [
      [onlyLoop('{ every: 6h }'), 'fail', 'does not tick when fix-tests is due'],
      [onlyLoop("{ cron: '0 15 * * 1' }"), 'fail', 'does not tick when fix-tests is due'],
      [onlyLoop('{ review: true }'), 'fail', 'does not listen to `pull_request_review`'],
      [onlyLoop('{ webhook: [a, b] }'), 'fail', 'does not listen to "b"'],
      [onlyLoop('{ comment: repair }'), 'fail', 'turns away /repair comments'],
      [{ [CONFIG]: 'limits: { time: 1h }' }, 'fail', 'is 45, and the loops may take 60'],
      [onlyLoop('{ webhook: a }'), 'warn', 'out of date'],
      [{ [WORKFLOW]: written.replaceAll('ubuntu-latest', 'large') }, 'ok', 'matches'],
      [{ [WORKFLOW]: written.replace('phase: publish', 'phase: work') }, 'warn', 'all of admit, work and publish'],
      [{ [WORKFLOW]: written.replace('runs: free', 'runs: model') }, 'warn', 'with `runs: free`'],
      [{ [WORKFLOW]: written.replace('runs: model', 'runs: all') }, 'warn', '`work` names a secret'],
      [{ [WORKFLOW]: `${written}env: { A: "\${{ secrets.A }}" }` }, 'warn', '`work-free` names a secret'],
      [{ [WORKFLOW]: written.replace('cache-mode: none', '') }, 'warn', '`work` lacks `cache-mode: none`'],
      [{ [WORKFLOW]: 'on: [' }, 'fail', 'not valid YAML'],
      [{ [WORKFLOW]: '' }, 'fail', 'is not a workflow'],
      [{ [WORKFLOW]: written, [`${VENDORED}/dist`]: null }, 'fail', 'has no dist/'],
    ]) {
      project.write(files);
      expect(await check(project)).toMatchObject([finding(status, text)]);
    }
  });

  test.each([
    ["{ schedule: [{ cron: '0 0 * * *' }], issue_comment: , pull_request: }", 'ok', 'matches'],
    ["{ schedule: [{ cron: '0 0 * * 1-5' }], issue_comment: , pull_request: }", 'warn', 'does not tick'],
    ['[issue_comment, pull_request]', 'warn', 'does not tick'],
    ["{ schedule: [{ cron: '0 0 * * *' }] }", 'warn', 'does not listen to `pull_request`'],
  ])('written by hand with `on: %s`', async (on, status, text) => {
    const workflow = `on: ${on}\njobs: { leash: { steps: [{ uses: acme/leash@v1 }] } }`;
    expect(await check(useProject({ [CONFIG]: '', [WORKFLOW]: workflow }))).toMatchObject([finding(status, text)]);
  });

  test('is reported when GitHub has disabled it, and as unknown when GitHub does not say', async () => {
    const { machine, dir } = useProject();
    const { github, repository, env, origin } = await useGitHub(machine, { files: { [WORKFLOW]: 'on: push' } });
    machine.git(dir, 'remote', 'add', 'origin', origin);
    const ask = async (more = {}) => checkEnabled(await hostOf(dir, { ...machine.env, ...env, ...more }));
    repository.settings.workflowState = 'disabled_inactivity';
    expect(await ask()).toMatchObject(finding('fail', '60 days'));
    repository.settings.workflowState = 'disabled_manually';
    expect(await ask()).toMatchObject(finding('fail', 'is disabled'));
    expect(await ask({ GITHUB_TOKEN: '' })).toMatchObject(finding('warn', 'Could not ask'));
    github.expire(env.GITHUB_TOKEN);
    expect(await ask()).toMatchObject(finding('warn', 'Could not ask'));
  });
});

describe('the machine', () => {
  test.each([
    [null, 'ok', 'Leash installs'],
    ['echo 2.1.9', 'warn', 'Leash is tested with'],
    ['exit 1', 'fail', 'does not tell its version'],
  ])('a `claude` that does %j', async (script, status, text) => {
    const { env, folder } = useMachine();
    if (script) writeFiles(folder('bin'), { claude: `#!/bin/sh\n${script}\n` });
    expect(await checkClaude({ ...env, PATH: folder('bin') })).toMatchObject(finding(status, text));
  });

  test('a missing sandbox is a fault only where it is required and can be had', async () => {
    const env = { PATH: useMachine().folder('bin') };
    expect(await checkSandbox('auto', env)).toMatchObject(finding('warn', 'runs without isolation'));
    const status = process.platform === 'linux' ? 'fail' : 'warn';
    expect(await checkSandbox('required', env)).toMatchObject(finding(status, 'will not start'));
  });
});

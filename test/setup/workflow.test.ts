import { expect, test } from 'vitest';
import { CONFIG, EVERY_TRIGGER, NODE_PROJECT, useProject, VENDORED } from './rig.ts';

const CI = { '.github/workflows/ci.yml': 'name: C/C++ CI\n', '.github/workflows/nameless.yaml': 'on: push\n' };
const stepsUsing = (job, action) => job.steps.filter(({ uses }) => uses?.includes(action));

async function generate(files, options = {}) {
  const project = useProject(files);
  const { notes } = await project.init({ action: 'acme/leash@v1', ...options });
  return { ...project.workflow(), notes };
}

test.each([{}, { action: undefined, appToken: true }])('%j keeps keys and write tokens apart', async (options) => {
  const { jobs, permissions } = await generate({ ...NODE_PROJECT, '.nvmrc': '22' }, options);
  expect(permissions).toEqual({});
  for (const job of [jobs.work, jobs['work-free']]) {
    expect([new Set(Object.values(job.permissions)), job['cache-mode']]).toEqual([new Set(['read']), 'none']);
  }
  const secretsOf = (job) => [...JSON.stringify(job).matchAll(/secrets\.(\w+)/g)].map(([, name]) => name);
  expect(Object.values(jobs).map(secretsOf)).toEqual([
    [],
    ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
    [],
    options.appToken ? ['LEASH_APP_PRIVATE_KEY'] : [],
  ]);
  expect(jobs.work.if).toBe("needs.admit.outputs.needs-model == 'true'");
  expect(stepsUsing(jobs.work, 'leash')).toMatchObject([{ with: { runs: 'model' } }]);
  expect([...jobs.admit.steps, ...jobs.publish.steps].filter(({ run }) => run)).toEqual([]);
  const checkouts = Object.values(jobs).flatMap((job) => stepsUsing(job, 'actions/checkout'));
  expect(checkouts.map((step) => step.with['persist-credentials'])).toEqual(checkouts.map(() => false));
  expect(checkouts).toHaveLength(options.appToken ? 4 : 2);
});

test('a copied Action comes from the default branch in every job', async () => {
  const { jobs } = await generate(NODE_PROJECT, { action: undefined });
  for (const job of Object.values(jobs)) {
    expect(job.steps[0].with.ref).toMatch(/^\$\{\{ github\.event\.repository\.default_branch \}\}$/);
    expect(stepsUsing(job, 'leash')).toMatchObject([{ uses: `./${VENDORED}` }]);
  }
});

test("publish runs however work ended, on admit's own tickets", async () => {
  const { jobs } = await generate(NODE_PROJECT);
  expect(jobs.publish.if).toBe("always() && needs.admit.result != 'skipped' && needs.admit.outputs.tickets != ''");
  const [free, paid, tickets] = stepsUsing(jobs.publish, 'download-artifact');
  for (const [name, results] of Object.entries({ 'work-free': free, work: paid })) {
    expect(results['continue-on-error']).toContain(`needs.${name}.result != 'success'`);
    expect(stepsUsing(jobs[name], 'upload-artifact')).toMatchObject([{ if: 'always()', with: results.with }]);
  }
  expect(stepsUsing(jobs.admit, 'upload-artifact')).toMatchObject([{ with: tickets.with }]);
});

test('listens to what the loops name, with no concurrency group to queue in', async () => {
  const workflow = await generate({ ...NODE_PROJECT, ...CI, [CONFIG]: EVERY_TRIGGER });
  const { on, jobs } = workflow;
  expect(on.schedule).toHaveLength(5);
  expect(on.schedule).toContainEqual({ cron: '17 5 * * 1-5', timezone: 'Europe/Berlin' });
  expect(on.workflow_run.workflows).toEqual(['C/C\\+\\+ CI', '.github/workflows/nameless.yaml']);
  expect(on.repository_dispatch.types).toEqual(['slack', "it's: odd", 'maintain', 'leash-next-message']);
  expect(on.pull_request_review.types).toEqual(['submitted']);
  expect(Object.keys(on.workflow_dispatch.inputs)).toEqual(['loop', 'retry', 'order']);
  expect(jobs.admit.if.match(/(?<=comment\.body, ')[^']+/g)).toEqual(['/loop-', '/repair']);
  expect(JSON.stringify(workflow)).not.toContain('concurrency');
});

test("--app leaves only the clock, dispatches and forks' pull requests", async () => {
  const { on, jobs } = await generate({ ...NODE_PROJECT, ...CI, [CONFIG]: EVERY_TRIGGER }, { app: true });
  expect(Object.keys(on)).toEqual(['schedule', 'pull_request', 'repository_dispatch', 'workflow_dispatch']);
  expect(on.repository_dispatch.types).toEqual(['leash-next-message']);
  expect(jobs.admit.if).toContain('head.repo.full_name != github.repository');
});

test.each([
  ['', 45, undefined],
  [EVERY_TRIGGER, 195, undefined],
  ['loops: { upgrade: { limits: { time: 1h } }, maintain: { limits: { time: 50m } } }', 75, undefined],
  ['limits: { time: 4h }\nloops: { upgrade: { on: { comment: go } }, maintain: { on: { comment: go } } }', 360, true],
])('the work job has time for all the loops of one event (%#)', async (config, minutes, isWarned) => {
  const { jobs, notes } = await generate({ ...NODE_PROJECT, [CONFIG]: config });
  expect(jobs.work['timeout-minutes']).toBe(minutes);
  expect(notes.some((note) => note.includes('6 hours'))).toBe(Boolean(isWarned));
});

test('with no other workflow, `ci-failure` is left out and the user is told', async () => {
  const { on, notes } = await generate({ [CONFIG]: 'loops: { fix-tests: { on: { ci-failure: true } } }' });
  expect(on).not.toHaveProperty('workflow_run');
  expect(notes).toEqual([expect.stringContaining('no other workflow')]);
});

test.each([
  [NODE_PROJECT, ['setup-node 24']],
  [
    { '.nvmrc': '22', 'web/package.json': '{ "scripts": { "test": "jest" } }', 'web/pnpm-lock.yaml': '' },
    ['checkout false', 'setup-node .nvmrc', 'npm install --global pnpm'],
  ],
  [{ ...NODE_PROJECT, 'pnpm-lock.yaml': "lockfileVersion: '9.0'" }, ['setup-node 24', 'npm install --global pnpm@10']],
  [
    { 'package.json': '{ "scripts": { "test": "jest" }, "packageManager": "pnpm@9.1.0+sha;id" }' },
    ['setup-node 24', 'npm install --global pnpm@9.1.0'],
  ],
  [{ 'pytest.ini': '', 'uv.lock': '' }, ['setup-python 3.13', 'setup-uv false']],
  [{ 'pytest.ini': '' }, ['setup-python 3.13', 'python -m pip install pytest']],
  [{ 'api/go.mod': 'module a\n\ngo 1.18\n' }, ['checkout false', 'setup-go api/go.mod']],
  [{ 'go.mod': 'module a\n\ngo 1.9\n' }, ['setup-go stable']],
  [{ 'go.mod': 'module a' }, ['setup-go stable']],
  [{ 'pom.xml': '' }, ['setup-java 21']],
  [{ 'Cargo.toml': '' }, []],
])('installs the toolchain, and checks out only to read its version (%#)', async (files, expected) => {
  const { jobs } = await generate(files);
  const describe = (step) => step.run ?? `${/\/(.*)@/.exec(step.uses)[1]} ${Object.values(step.with)[0]}`;
  expect(jobs.work.steps.slice(0, -3).map(describe)).toEqual(expected);
});

test('every step whose outputs a job reads is a step of that job', async () => {
  const { jobs } = await generate(NODE_PROJECT, { appToken: true });
  const idsReadBy = (job) => [...new Set(JSON.stringify(job).match(/(?<=steps\.)\w+(?=\.outputs)/g))];
  expect(Object.values(jobs).map(idsReadBy)).toEqual([['leash'], [], [], ['app']]);
  for (const job of Object.values(jobs)) expect(job.steps.flatMap(({ id }) => id ?? [])).toEqual(idsReadBy(job));
});

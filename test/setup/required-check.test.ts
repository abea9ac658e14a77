import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../src/recipes/index.ts';
import { silent } from '../../src/report/progress.ts';
import { openHost } from '../../src/run/host.ts';
import { detectProject } from '../../src/runners/project.ts';
import { checkWorkflow } from '../../src/setup/checks/workflow.ts';
import { CONFIG, NODE_PROJECT, REQUIRED_CHECK, useProject } from './rig.ts';

const ACTION = { action: 'acme/leash@v1' };
const statusOf = ({ files }) => files.find(({ path }) => path === REQUIRED_CHECK)?.status;

test.each([ACTION, { vendor: true, app: true, appToken: true }])(
  'with %j, it cannot be skipped, names no secret, and has the machine that work has',
  async (options) => {
    const config = 'services: { db: { image: postgres } }\nrunner-setup: make\nloops: {}';
    const project = useProject({ ...NODE_PROJECT, '.nvmrc': '22', [CONFIG]: config });
    await project.init({ ...options, requiredCheck: true });
    const { on, jobs } = parse(project.read(REQUIRED_CHECK));
    const { work } = project.workflow().jobs;

    expect(on).toEqual({ pull_request: null, merge_group: { types: ['checks_requested'] } });
    expect(JSON.stringify(jobs)).not.toMatch(/secrets|"(if|needs|continue-on-error|ref)"/);
    expect(jobs).toMatchObject({
      test: { name: 'Leash test', permissions: { contents: 'read' }, services: work.services },
    });
    expect(jobs.test.steps.slice(1, -1)).toEqual(work.steps.slice(1, -3));
    expect(jobs.test.steps.at(-1).with).toEqual({ mode: 'test', commit: expect.stringContaining('github.sha') });
  },
);

test('init recommends it, writes it on request, and then looks after it until it is deleted', async () => {
  const { init, write, read, workflow } = useProject();
  const plain = await init(ACTION);
  expect([statusOf(plain), plain.steps.at(-1)]).toEqual([undefined, expect.stringContaining('--required-check')]);
  expect(statusOf(await init({ requiredCheck: true }))).toBe('created');
  expect(statusOf(await init())).toBe('unchanged');

  write({ [CONFIG]: 'toolchains: { node: 22 }\nloops: { fix-tests: { on: { ci-failure: true } } }' });
  expect(statusOf(await init())).toBe('updated');
  expect(workflow().on).not.toHaveProperty('workflow_run');

  write({ [REQUIRED_CHECK]: `${read(REQUIRED_CHECK)}# Mine.\n` });
  expect(statusOf(await init())).toBe('refused');
  for (const text of ['on: push\n', null]) {
    write({ [REQUIRED_CHECK]: text });
    expect(statusOf(await init({ force: true }))).toBeUndefined();
  }
});

test('doctor says when it is out of date, or not safe to require', async () => {
  const { init, write, read, dir, machine } = useProject();
  await init({ ...ACTION, requiredCheck: true });
  const host = await openHost(dir, { env: machine.env, signal: new AbortController().signal, progress: silent });
  const edit = (from: string, to: string) => ({ [REQUIRED_CHECK]: read(REQUIRED_CHECK).replace(from, to) });

  for (const [files, status, text] of [
    [{}, 'ok', 'in a merge queue'],
    [{ [CONFIG]: 'toolchains: { node: 22 }' }, 'warn', 'out of date'],
    [edit('merge_group', 'push'), 'warn', 'does not listen to `merge_group`'],
    [edit('pull_request:', 'pull_request: { paths: [src] }'), 'warn', 'filters by path'],
    [edit('runs-on', 'if: false\n    runs-on'), 'warn', 'can be skipped'],
    [{ [REQUIRED_CHECK]: 'on: [' }, 'fail', 'not a valid workflow'],
  ] as const) {
    write(files);
    const config = parseConfig({ path: CONFIG, text: read(CONFIG) });
    const found = await checkWorkflow({ host, config, ...(await detectProject(dir, config)) }, new Date());
    expect(found.at(-1)).toMatchObject({ status, message: expect.stringContaining(text) });
  }
});

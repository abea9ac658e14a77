// The workflow that the built `leash init` writes, in stories that start act many times and so run only weekly.
import { expect, test } from 'vitest';
import { comment, openPull, replies } from '../../action/rig.ts';
import { CHECKED, FORMAT, LINT, LINTY, UNTIDY } from '../../support/checked.ts';
import { useRealWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { config, FIXES, maths } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';
import { FREE_JOBS, init, MODEL_JOBS, runWorkflow } from './rig.ts';

test('with the published Action, each event reaches its loop, and other events get no runner', async () => {
  const loops = config(`
loops:
  triage: { on: { pull-request: true, every: 1d, ci-failure: true, webhook: recheck } }
`);
  const ci = { '.github/workflows/ci.yml': 'name: CI\n' };
  const world = await useRealWorld({ files: { ...maths(), ...loops, ...ci } });
  const { repo } = world;
  await init(world, '--action', 'acme/leash@v1');
  const { number, headSha } = openPull(world, { 'README.md': 'One.\n' });
  const [, cron = ''] = /cron: "(.*)"/.exec(repo.file('.github/workflows/leash.yml') ?? '') ?? [];
  const order = JSON.stringify({ kind: 'status', key: 'comment:1', actor: 'maintainer', replyTo: number });

  const cases = [
    [repo.events.pullRequest(number), FREE_JOBS],
    [repo.events.workflowRun(), { ...FREE_JOBS, exitCode: 1 }],
    [repo.events.repositoryDispatch('recheck'), FREE_JOBS],
    [repo.events.schedule(cron), FREE_JOBS],
    [comment(world, number, '/LOOP-HELP'), { exitCode: 0, jobs: ['admit'] }],
    [repo.events.workflowDispatch({ inputs: { order } }), { exitCode: 0, jobs: ['admit'] }],
    [comment(world, number, 'Looks good.'), { exitCode: 0, jobs: [] }],
    [repo.events.workflowRun({ conclusion: 'success' }), { exitCode: 0, jobs: [] }],
  ] as const;
  for (const [event, expected] of cases) {
    const { exitCode, jobs, output } = await runWorkflow(world, event);
    expect({ exitCode, jobs }, output).toEqual(expected);
  }

  expect(repo.checks).toMatchObject([{ sha: headSha, conclusion: 'success' }]);
  expect(world.state()?.history.map(({ trigger, outcome }) => `${trigger} ${outcome}`)).toEqual([
    'ci-failure failing',
    'webhook clean',
    'schedule clean',
  ]);
  expect(replies(world, number)).toEqual([
    expect.stringContaining('/loop-fix [--edit-tests] [guidance]'),
    expect.stringContaining('Recent runs'),
  ]);
});

test("with no key, a formatter's fix is proposed; with one, the fix of a red check joins it", async () => {
  const loops = config(`checks: [${LINT}, ${FORMAT}]\nloops: { fix-tests: { on: { webhook: red } } }\n`);
  const script = fixer([write('src/mul.js', FIXES.mul)]);
  const world = await useRealWorld({ files: { ...CHECKED, ...UNTIDY, ...loops }, script, path: [toolchain('main')] });
  const { repo, model } = world;
  await init(world, '--action', 'acme/leash@v1');

  const free = await runWorkflow(world, repo.events.repositoryDispatch('red'), { secrets: { ANTHROPIC_API_KEY: '' } });
  expect(free, free.output).toMatchObject(MODEL_JOBS);
  expect([repo.pulls, model.requests], free.output).toMatchObject([[{ title: 'Fix the failing check "format"' }], []]);

  world.push(LINTY);
  const paid = await runWorkflow(world, repo.events.repositoryDispatch('red', { id: 2 }));
  expect(paid, paid.output).toMatchObject(MODEL_JOBS);
  expect(repo.pulls, paid.output).toMatchObject([{ title: 'Fix 2 failing checks' }]);
  expect(repo.file('src/mul.js', 'leash/fix-tests/main')).toBe(FIXES.mul);
});

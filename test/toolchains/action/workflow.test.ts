// The workflow that the built `leash init` writes, run by act.
import { expect, test } from 'vitest';
import { comment, openPull, replies } from '../../action/rig.ts';
import { CHECKED, FORMAT, LINT, LINTY, UNTIDY } from '../../support/checked.ts';
import { useRealWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { BUGS, config, FIXES, maths } from '../../support/projects.ts';
import { fixer, type World } from '../../support/world.ts';
import { runWorkflow } from './rig.ts';

const FREE_JOBS = { exitCode: 0, jobs: ['admit', 'work-free', 'publish'] };
const MODEL_JOBS = { exitCode: 0, jobs: ['admit', 'work', 'publish'] };

async function init(world: World, ...flags: string[]) {
  expect((await world.leash(['init', ...flags])).exitCode).toBe(0);
  world.push({});
}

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

test("with the copied Action, a command on a pull request runs in the sandbox and ends in the App's proposal", async () => {
  const script = fixer([write('notes.md', 'Done.\n')]);
  const files = config('sandbox: required\nloops: { notes: { on: { comment: note }, steps: [{ prompt: Write. }] } }\n');
  const world = await useRealWorld({ files, script, path: [toolchain('main')] });
  const { repo, github } = world;
  await init(world, '--vendor', '--app-token');
  const { number } = openPull(world, { '.github/actions/leash/dist/action.js': 'process.exit(1);\n' });

  const { exitCode, jobs, output } = await runWorkflow(world, comment(world, number, '/note'), {
    vars: { LEASH_APP_CLIENT_ID: `${github.app.id}` },
    secrets: { LEASH_APP_PRIVATE_KEY: github.app.privateKey },
  });

  expect({ exitCode, jobs }, output).toEqual(MODEL_JOBS);
  expect(repo.pulls, output).toMatchObject([{ number }, { base: 'feature', author: 'leash[bot]' }]);
  expect(replies(world, number)).toEqual([expect.stringContaining(': proposed')]);
});

test('in a merge queue, the required check sets up and tests the queued commit, also while loops are paused', async () => {
  const world = await useRealWorld({ files: { ...maths(), ...config('setup: cp src/add.next src/add.js\n') } });
  const { repo, machine, dir } = world;
  await init(world, '--vendor', '--required-check');
  await world.leash(['stop']);
  const queue = 'gh-readonly-queue/main/pr-1';
  machine.git(dir, 'switch', '--quiet', '--create', queue);

  for (const [add, exitCode, said] of [
    [BUGS.add, 1, 'Found 1 failure with no excuse.'],
    [FIXES.add, 0, 'The suite passes.'],
  ] as const) {
    world.push({ 'src/add.next': add });
    const run = await runWorkflow(world, repo.events.mergeGroup(queue), {
      workflow: '.github/workflows/leash-test.yml',
    });
    expect(run, run.output).toMatchObject({ exitCode, jobs: ['Leash test'], output: expect.stringContaining(said) });
  }
});

test('one event with a free loop and a paying one gives each a job of its own, and publishes both', async () => {
  const loops = 'loops: { triage: { on: { pull-request: true } }, fix-tests: { on: { pull-request: true } } }\n';
  const world = await useRealWorld({ files: { ...maths(), ...config(loops) } });
  await init(world, '--action', 'acme/leash@v1');
  const { number } = openPull(world, { 'README.md': 'One.\n' });

  const { exitCode, jobs, output } = await runWorkflow(world, world.repo.events.pullRequest(number), {
    secrets: { ANTHROPIC_API_KEY: '' },
  });

  expect([exitCode, jobs.sort()], output).toEqual([0, ['admit', 'publish', 'work', 'work-free']]);
  expect(world.repo.checks).toMatchObject([{ name: 'Leash triage', conclusion: 'success' }]);
  expect(world.state()).toMatchObject({ leases: [], history: [{ loop: 'fix-tests', outcome: 'clean' }] });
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

// The workflow that the built `leash init` writes, run by act.
import { expect, test } from 'vitest';
import { comment, openPull, replies } from '../../action/rig.ts';
import { useRealWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { BUGS, config, FIXES, maths } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';
import { init, MODEL_JOBS, runWorkflow } from './rig.ts';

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

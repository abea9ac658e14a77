// Events that nobody is waiting on, by the Action.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { config } from '../support/projects.ts';

const LOOPS = config(`
dashboard: false
loops:
  red-ci: { on: { ci-failure: CI }, if: 'false', steps: [{ prompt: Look. }] }
  hook: { on: { webhook: true }, if: 'false', steps: [{ prompt: Look. }] }
`);

test('failed CI and repository_dispatch each start their loop once', async () => {
  const world = await useWorld({ files: LOOPS });
  const { events } = world.repo;
  const wanted = [events.workflowRun(), events.repositoryDispatch('hook', { text: 'Slow.' })];
  const unwanted = [events.workflowRun({ name: 'Docs' }), events.workflowRun({ fork: 'stranger' })];
  for (const event of [...wanted, ...unwanted]) expect((await world.action(event)).exitCode).toBe(0);
  for (const event of wanted) expect((await world.action(event)).outputs.reason).toContain('already had its run');
  expect(world.state()?.history).toMatchObject([
    { loop: 'red-ci', trigger: 'ci-failure', targetBranch: 'main' },
    { loop: 'hook', trigger: 'webhook', targetBranch: 'main' },
  ]);
  expect(world.repo.issues).toEqual([]);
});

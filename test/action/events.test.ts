// Events that nobody is waiting on, by the built Action.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer } from '../support/world.ts';
import { openPull } from './rig.ts';

const LOOPS = config(`
dashboard: false
loops:
  red-ci: { on: { ci-failure: CI }, if: 'false', steps: [{ prompt: Look. }] }
  hook: { on: { webhook: true }, if: 'false', steps: [{ prompt: Look. }] }
  notes: { on: { review: true }, steps: [{ prompt: Act on the review. }] }
`);

test('failed CI and repository_dispatch each start their loop once', async () => {
  const world = await useWorld({ files: LOOPS });
  const { events } = world.repo;
  const wanted = [events.workflowRun(), events.repositoryDispatch('hook', { text: 'Slow.' })];
  const unwanted = [events.workflowRun({ name: 'Docs' }), events.workflowRun({ fork: 'stranger' })];
  for (const event of [...wanted, ...unwanted]) expect((await world.action(event)).exitCode).toBe(0);
  for (const event of wanted) expect((await world.action(event)).outputs.reason).toContain('already had its run');
  expect(world.state()?.history).toMatchObject([
    { loop: 'red-ci', trigger: 'ci-failure', target: 'main' },
    { loop: 'hook', trigger: 'webhook', target: 'main' },
  ]);
  expect(world.repo.issues).toEqual([]);
});

test("a writer's review, heard twice at once, guides one run that proposes onto the pull request", async () => {
  const world = await useWorld({ files: LOOPS, script: fixer([write('notes.md', 'Shorter.\n')]) });
  const { repo } = world;
  const { number } = openPull(world, { 'notes.md': 'Rather long.\n' });
  const review = (author: string) => repo.events.pullRequestReview(repo.review(number, { author, body: 'Trim it.' }));
  expect((await world.action(review('reader'))).outputs.reason).toContain('does not have write access');

  const event = review('maintainer');
  const steps = await Promise.all([world.action(event), world.action(event)]);
  expect(steps.map(({ outputs }) => outputs.reason).sort()).toEqual([
    'Step step-1 passed the gate.',
    'This event has already had its run.',
  ]);
  expect(world.model.requests[0]?.prompt).toContain('Trim it.');
  expect(repo.pulls).toMatchObject([{ number }, { base: 'feature' }]);
});

// The workflow that a release's `leash init` wrote, run by act with today's Action.
import { expect, onTestFinished, test } from 'vitest';
import { replies } from '../action/rig.ts';
import { RELEASES, restore } from '../released/recording.ts';
import { dispatchOf, ISSUE } from '../released/scenes.ts';
import { write } from '../support/model.ts';
import { fixer } from '../support/world.ts';
import { runWorkflow } from './action/rig.ts';

test.each(RELEASES)("%s's workflow takes its App's order, with guidance, to a pull request", async (release) => {
  const { world, seen } = await restore(release, 'green');
  onTestFinished(world.close);
  world.script(fixer([write('guide.md', 'Done.\n')]));

  const { exitCode, jobs, output } = await runWorkflow(world, dispatchOf(world, seen.dispatches.guidance));

  expect({ exitCode, jobs }, output).toEqual({ exitCode: 0, jobs: ['admit', 'work', 'publish'] });
  expect(world.model.requests[0].prompt).toContain('Mention the changelog.');
  const pull = world.repo.pulls.at(-1);
  expect([pull.state, world.repo.file('guide.md', pull.head)]).toEqual(['open', 'Done.\n']);
  expect(replies(world, ISSUE)).toEqual([expect.stringContaining(`/pull/${pull.number}`)]);
});

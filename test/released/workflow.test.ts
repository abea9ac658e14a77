// test/toolchains/released-workflow.test.ts runs this workflow.
import { expect, onTestFinished, test } from 'vitest';
import { RELEASES, restore } from './recording.ts';

test.each(RELEASES)('doctor accepts the workflow that %s wrote, and init updates it unforced', async (release) => {
  const { world } = await restore(release, 'green');
  onTestFinished(world.close);
  const { checks, exitCode } = await world.leash(['doctor']);
  expect({ exitCode, failed: checks.filter(({ status }) => status === 'fail') }).toEqual({ exitCode: 0, failed: [] });
  const accepted = /leash\.yml (matches the config|works, but is out of date)/;
  expect(checks).toContainEqual(expect.objectContaining({ message: expect.stringMatching(accepted) }));

  // A new trigger, so that there is something to update even while today's workflow is the same.
  const loops = `${world.repo.file('.github/leash.yml')}  added: { on: { review: true }, steps: [{ prompt: Reply. }] }\n`;
  world.push({ '.github/leash.yml': loops });
  expect((await world.leash(['init'])).files).toContainEqual({
    path: '.github/workflows/leash.yml',
    status: 'updated',
  });
  world.push({});
  expect(world.repo.file('.github/workflows/leash.yml')).toContain('uses: acme/leash@v1');
});

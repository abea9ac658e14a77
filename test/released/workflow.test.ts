// test/toolchains/released-workflow.test.ts runs this workflow.
import { expect, onTestFinished, test } from 'vitest';
import { RELEASES, restore } from './recording.ts';

test.each(RELEASES)('doctor accepts the workflow that %s wrote, and init updates it unforced', async (release) => {
  const { world } = await restore(release, 'green');
  onTestFinished(world.close);
  const { checks, exitCode } = await world.leash(['doctor']);
  expect({ exitCode, failed: checks.filter(({ status }) => status === 'fail') }).toEqual({ exitCode: 0, failed: [] });
  const lacks = /leash\.yml works, but is out of date: .*names a secret.*`cache-mode: none`/;
  expect(checks).toContainEqual(
    expect.objectContaining({
      message: expect.stringMatching(lacks),
      remedy: expect.stringContaining('--required-check'),
    }),
  );

  expect((await world.leash(['init'])).files).toContainEqual({
    path: '.github/workflows/leash.yml',
    status: 'updated',
  });
  world.push({});
  expect(world.repo.file('.github/workflows/leash.yml')).toMatch(/work-free:.*uses: acme\/leash@v1/s);
});

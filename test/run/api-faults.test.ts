// What a whole run makes of an API that fails.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { apiError, bash, hang, write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const files = maths('add');
const fix = fixer([write('src/add.js', FIXES.add)]);

test.each(['5', '0.5'])('replies that all drop are no attempt, with a cap of $%s', async (usd) => {
  const world = await useWorld({ files, script: () => hang('drop') });
  const run = await world.leash(['run', '--usd', usd]);
  expect(run).toMatchObject({ outcome: 'error', reason: expect.stringMatching(/connection to the API.*broke/) });
  expect(world.state()?.attempts).toEqual([]);
});

test('an API that is silent until the deadline is no attempt either', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const world = await useWorld({
    files,
    script() {
      // The job's deadline is the last of the long timers to be set.
      const [ringDeadline] = timers.mock.calls.findLast(([, ms]) => ms > 36e6);
      ringDeadline();
      return hang();
    },
  });
  expect(await world.leash(['run', '--time', '20h'])).toMatchObject({ steps: [{ stop: 'time', iterations: 1 }] });
  expect(world.state()?.attempts).toEqual([]);
});

test('a key that needs a workspace gets a remedy, which works in the Action', async () => {
  const said = 'anthropic-workspace-id is required when authenticating with an identity-linked API key';
  const world = await useWorld({
    files,
    script: (request) =>
      request.headers['anthropic-workspace-id'] === 'wrkspc_1' ? fix(request) : apiError(400, said),
  });
  expect((await world.leash(['run'])).reason).toContain('ANTHROPIC_CUSTOM_HEADERS to "anthropic-workspace-id: wrkspc_');
  const comment = world.repo.comment(world.repo.openIssue().number, '/loop-fix');
  const env = { ANTHROPIC_CUSTOM_HEADERS: 'anthropic-workspace-id: wrkspc_1' };
  expect((await world.action(world.repo.events.issueComment(comment), {}, env)).outputs.outcome).toBe('proposed');
});

describe('a conversation that grows too long for the cap', () => {
  const long = { ...bash('true'), text: 'word '.repeat(200_000), usage: { output_tokens: 9 } };

  test('says what its next request would cost', async () => {
    const world = await useWorld({ files, script: () => long });
    const run = await world.leash(['run', '--usd', '0.6', '--iterations', '1']);
    expect(run.reason).toMatch(/request could cost \$0\.7.*had \$0\.\d\d left.*tokens of context.*cache can miss/);
  });

  test('leaves its money to a fresh one', async () => {
    const world = await useWorld({ files, script: fixer([long], [write('src/add.js', FIXES.add)]) });
    expect(await world.leash(['run', '--usd', '0.6'])).toMatchObject({ outcome: 'proposed' });
    expect(world.conversations('fixer')).toBe(2);
  });
});

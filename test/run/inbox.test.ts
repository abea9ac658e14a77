// No `feedback` message is lost.
import { expect, test } from 'vitest';
import { comment, jobsFor, openPull, replies } from '../action/rig.ts';
import { useWorld } from '../support/fixtures.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { apiError, approve, done, refuse, using, write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const BRANCH = 'leash/feedback/main';
const INBOX_SIZE = 20;
const TICK = { name: 'schedule', payload: {} };
const NO_KEY = { 'anthropic-api-key': '' };

/** The agent writes a file named after the message that it was given. */
const obliging = ({ role, turn, prompt }) =>
  role === 'verifier'
    ? approve()
    : [write(`${/"text":"(\w+)"/.exec(prompt)?.[1]}.txt`, 'Done.\n'), done('Did it.')][turn];

const FEEDBACK = config('loops: { feedback: { on: { webhook: true } } }');
const useFeedback = (files = {}, script = obliging) => useWorld({ files: { ...files, ...FEEDBACK }, script });
const webhook = ({ repo }: World, text: string) => repo.events.repositoryDispatch('feedback', { text });
const proposed = ({ repo }: World) =>
  repo.git('log', '--reverse', '--format=', '--name-only', `main..${BRANCH}`).split(/\s+/);
const inbox = async (world: World) => (await world.leash(['status'])).inbox;

async function storeWhilePaused(world: World, ...texts: string[]) {
  await world.leash(['stop']);
  for (const text of texts) await world.action(webhook(world, text));
  await world.leash(['resume']);
}

test('a message that arrives during a run waits, and the publish job starts a run for it', async () => {
  const world = await useFeedback();
  const first = await jobsFor(world, webhook(world, 'one'));
  await first('admit');
  for (let deliveries = 0; deliveries < 2; deliveries++) await world.action(webhook(world, 'two'));
  expect(await inbox(world)).toMatchObject([{ text: '{"text":"one"}' }, { text: '{"text":"two"}', parked: false }]);
  await first('work');
  await first('publish');

  expect(world.repo.sentEvents).toEqual(['leash-next-message']);
  const second = await jobsFor(world, world.repo.events.repositoryDispatch('leash-next-message'));
  for (const phase of ['admit', 'work', 'publish'] as const) await second(phase);
  expect([proposed(world), await inbox(world), world.repo.sentEvents.length]).toEqual([['one.txt', 'two.txt'], [], 1]);
});

test('messages outlast a missing key and a pause, and a tick then works through them in order', async () => {
  const world = await useFeedback();
  expect((await world.action(webhook(world, 'one'), NO_KEY)).outputs.outcome).toBe('error');
  await world.leash(['stop']);
  expect((await world.action(webhook(world, 'two'))).outputs).toMatchObject({
    outcome: 'skipped',
    reason: expect.stringMatching(/The message is stored.*paused/),
  });
  expect((await world.action(TICK)).outputs.reason).toBe('No loop is due.');

  await world.leash(['resume']);
  expect((await world.action(TICK)).outputs.outcome).toBe('proposed');
  expect([proposed(world), await inbox(world)]).toEqual([['one.txt', 'two.txt'], []]);
});

test('`leash run` works through the waiting messages, and each sender gets their own answer', async () => {
  const world = await useFeedback({}, fixer([write('a.txt', 'a')], [write('b.txt', 'b')]));
  await world.leash(['stop']);
  const issues = ['First', 'Second'].map((title) => world.repo.openIssue({ title }).number);
  for (const number of issues) await world.action(comment(world, number, '/loop-run feedback'));
  expect(replies(world, issues[1])).toEqual([expect.stringContaining('The message is stored')]);

  await world.leash(['resume']);
  expect(await world.leash(['run', 'feedback'])).toMatchObject({ outcome: 'proposed' });
  expect(proposed(world)).toEqual(['a.txt', 'b.txt']);
  for (const number of issues) expect(replies(world, number)).toEqual([expect.stringContaining('/pull/')]);
});

test('past the bound, the sender is told, and may send the same message again later', async () => {
  const world = await useFeedback();
  await world.leash(['stop']);
  await world.action(webhook(world, 'one'));
  world.editState((state) => {
    state.inbox = Array.from({ length: INBOX_SIZE }, (_, index) => ({ ...state.inbox[0], id: `${index}` }));
  });
  const { number } = world.repo.openIssue();
  const event = comment(world, number, '/loop-run feedback');
  expect(await world.action(event)).toMatchObject({ exitCode: 1 });
  expect(replies(world, number)).toEqual([expect.stringContaining('was not kept. Send it again later')]);

  world.editState((state) => void state.inbox.pop());
  expect((await world.action(event)).outputs.reason).toContain('The message is stored');
  expect(await inbox(world)).toHaveLength(INBOX_SIZE);
});

test('a message whose runs are all lost is parked, and holds up no other', async () => {
  const world = await useFeedback();
  for (const event of [webhook(world, 'one'), TICK, TICK]) {
    const job = await jobsFor(world, event);
    await job('admit');
    await job('publish');
  }
  expect(await inbox(world)).toMatchObject([{ parked: true }]);
  await world.action(webhook(world, 'two'));
  expect(proposed(world)).toEqual(['two.txt']);
  await world.leash(['run', 'feedback', '--retry']);
  expect([proposed(world), await inbox(world)]).toEqual([['two.txt', 'one.txt'], []]);
});

test('when a stale proposal is replaced, the pull request goes on saying what was dropped', async () => {
  const world = await useFeedback(
    { 'help.txt': 'Teh help\n' },
    fixer([write('help.txt', 'The help\n'), done('Fixed the typo.')]),
  );
  await world.action(webhook(world, 'one'));
  const dropped = world.repo.sha(BRANCH);
  world.push({ 'help.txt': 'Teh manual\n' });

  world.script(obliging);
  for (const text of ['two', 'three']) {
    await world.action(webhook(world, text));
    expect(world.repo.pulls[0].body).toContain(`- Fixed the typo. (commit ${dropped}) It no longer applies.`);
  }
  expect(proposed(world)).toEqual(['two.txt', 'three.txt']);
});

test.each([
  ['branch is deleted', (world) => world.repo.git('branch', '-D', 'feature'), 'The branch feature no longer exists'],
  ['loop leaves the config', (world) => world.push(config('loops: { triage: {} }')), 'no longer has a loop reports'],
  [
    'loop stops taking messages',
    (world) => world.push(config('loops: { reports: { steps: [{ prompt: Write. }] } }')),
    'no longer has a loop reports',
  ],
])('a message whose %s is parked, its sender is told, and later ticks are idle', async (_, change, said) => {
  const world = await useWorld({ files: config('loops: { reports: { steps: [{ uses: feedback }] } }') });
  const { number } = openPull(world, { 'a.txt': 'a' });
  world.machine.git(world.dir, 'switch', '--quiet', 'main');
  await world.leash(['stop']);
  await world.action(comment(world, number, '/loop-run reports Say more.'));
  await world.leash(['resume']);
  change(world);

  expect(await world.action(TICK)).toMatchObject({ exitCode: 0, outputs: { outcome: 'skipped' } });
  expect(replies(world, number)).toEqual([expect.stringContaining(said)]);
  expect(await inbox(world)).toMatchObject([{ parked: true }]);
  expect((await world.action(TICK)).outputs.reason).toBe('No loop is due.');
});

test('a message whose work cannot be delivered is not lost or bought again, and the next run finishes it', async () => {
  const world = await useWorld({ files: FEEDBACK, script: obliging, github: { protectedBranches: [BRANCH] } });
  await storeWhilePaused(world, 'one', 'two');
  expect(await world.leash(['run', 'feedback'])).toMatchObject({ outcome: 'error' });
  expect(await inbox(world)).toMatchObject([{ parked: false }, { parked: false }]);
  expect(world.conversations('fixer')).toBe(1);

  world.repo.settings.protectedBranches.pop();
  await world.leash(['run', 'feedback']);
  expect([proposed(world), await inbox(world), world.conversations('fixer')]).toEqual([['one.txt', 'two.txt'], [], 2]);
});

test('a message is worked on again if a person closes the proposal, and is stored even if its sender gets an error', async () => {
  const world = await useFeedback();
  await world.action(webhook(world, 'one'));
  const job = await jobsFor(world, webhook(world, 'two'));
  for (const phase of ['admit', 'work'] as const) await job(phase);
  world.repo.close(world.repo.pulls[0].number);
  expect((await job('publish')).outputs.outcome).toBe('skipped');

  const { branch } = (await world.action(TICK)).outputs;
  expect([world.repo.file('two.txt', branch), await inbox(world)]).toEqual(['Done.\n', []]);

  world.github.fail(/GET .*pulls\/\d+/, { status: 403 });
  const { outputs } = await world.action(webhook(world, 'three'));
  expect(outputs).toMatchObject({ outcome: 'error', reason: expect.stringContaining('The message is stored') });
});

test('a message is kept when a later step of its run ends in an error', async () => {
  const loops = 'loops: { feedback: { on: { webhook: true }, steps: [{ uses: feedback }, { prompt: Tidy up. }] } }';
  const script = (request) => (request.prompt.includes('Tidy up.') ? apiError(400) : obliging(request));
  const world = await useWorld({ files: config(loops), script });
  expect((await world.action(webhook(world, 'one'))).outputs.outcome).toBe('error');
  expect(await inbox(world)).toMatchObject([{ parked: false }]);
});

test('with --usd, no message is used up on what is left of the sum', async () => {
  const world = await useFeedback();
  await storeWhilePaused(world, 'one', 'two');
  const plan = await world.leash(['run', 'feedback', '--dry-run']);
  expect(plan.reason).toContain('for each waiting message');

  world.script(({ role, turn }) =>
    role === 'verifier' ? refuse('Half done.') : using({ output_tokens: 4000 }, write(`${turn}.txt`, 'A part.')),
  );
  const report = await world.leash(['run', 'feedback', '--usd', '0.3']);
  expect(report, report.reason).toMatchObject({ outcome: 'stopped', steps: [{ stop: 'spend', iterations: 1 }] });
  expect(await inbox(world)).toHaveLength(2);
  expect(world.state()?.saved.map(({ request }) => request)).toEqual([null]);
});

test('a secret in a message does not reach the state', async () => {
  const world = await useFeedback();
  await storeWhilePaused(world, `the log says ${MADE_UP_KEY}`);
  expect(JSON.stringify(world.state()?.inbox)).toMatch(/the log says \[redacted/);
});

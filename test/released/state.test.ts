// Today's build meets the state that a release wrote. It may store that state in any way, so only its behaviour counts.
import { expect, onTestFinished, test } from 'vitest';
import { createWorldInProcess } from '../support/in-process/world.ts';
import { writeFiles } from '../support/machine.ts';
import { blocked, write } from '../support/model.ts';
import { config, FIXES } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';
import { expectKept } from './expect-kept.ts';
import { jsonLines } from './interface.ts';
import { RELEASES, restore } from './recording.ts';
import { feedbackComment, flake, goal, tick } from './scenes.ts';

const forEachRelease = test.each(RELEASES);

async function useScene(release: string, name: Parameters<typeof restore>[1]) {
  const scene = await restore(release, name, createWorldInProcess);
  onTestFinished(scene.world.close);
  return scene;
}

/** What `leash status` shows of the stored state, without its wording or what depends on the time of day. */
function remembered({ paused, live, foreground, proposals, parked, quarantine, recent, ...status }) {
  return {
    ...{ paused, live, foreground, proposals, parked, quarantine, recent },
    spend: [status.spend.day, status.spend.month],
    savedPatches: status.savedPatches.map(({ command, ...patch }) => patch),
    schedules: status.schedules.map(({ nextAt, ...schedule }) => schedule),
  };
}

/** Two writes that cancel out, so that what follows also shows that nothing was lost in storing it again. */
async function rewriteState(world: World) {
  for (const verb of ['add', 'remove']) expect((await world.leash(['quarantine', verb, 'other'])).exitCode).toBe(0);
}

const pullStates = ({ repo }: World) => repo.pulls.map(({ state }) => state);
const lastPrompt = ({ model }: World) => model.requests.findLast(({ role }) => role === 'fixer')?.prompt;

forEachRelease('no failure that %s proposed, parked or had turned down is paid for again', async (release) => {
  const { world, seen } = await useScene(release, 'red');
  const { repo } = world;
  const [{ branch }] = seen.status.proposals;
  const status = await world.leash(['status']);
  expect(remembered(status)).toMatchObject(remembered(seen.status));
  expectKept(release, /^json status red /, jsonLines('status red', status));

  await rewriteState(world);
  world.push({ 'test/wobbles.test.js': null }, 'Move on');
  const run = await world.leash(['run']);
  expect(run).toMatchObject({ outcome: 'failing', spentUsd: 0, remaining: ['multiplies', 'is stuck'] });
  expect(run.failures.map(({ name }) => name)).toContain('adds');
  expect([pullStates(world), world.model.requests]).toEqual([['closed', 'open'], []]);
  expect(repo.file('src/add.js', branch)).toBe(FIXES.add);
  expectKept(release, /^json run \./, jsonLines('run', run));
  const { proposals, parked } = seen.status;
  expect(await world.leash(['status'])).toMatchObject({ proposals, parked });
});

forEachRelease("%s's quarantine still excuses a flake that it found, and one that a person named", async (release) => {
  const { world, seen } = await useScene(release, 'red');
  const list = await world.leash(['quarantine', 'list']);
  expect(list.quarantine).toMatchObject(seen.status.quarantine);
  expectKept(release, /^json quarantine list /, jsonLines('quarantine list', list));

  const failing = { 'test/add.test.js': null, 'test/mul.test.js': null, 'test/stuck.test.js': null };
  writeFiles(world.dir, { ...failing, ...flake('stutters') });
  expect(await world.leash(['test'])).toMatchObject({ exitCode: 0, tests: { failed: 2 } });
});

forEachRelease("%s's pauses, leases, spend, schedules and events still hold", async (release) => {
  const { world, seen } = await useScene(release, 'green');
  const status = await world.leash(['status']);
  expect(remembered(status)).toMatchObject(remembered(seen.status));
  expectKept(release, /^json status green /, jsonLines('status green', status));

  await rewriteState(world);
  expect(remembered(await world.leash(['status']))).toMatchObject(remembered(seen.status));

  const skipped = (words: string) => ({ outcome: 'skipped', reason: expect.stringContaining(words) });
  expect(await world.leash(['run', 'paused'])).toMatchObject(skipped('paused by'));
  expect(await world.leash(['run', 'busy'])).toMatchObject(skipped('already running'));
  expect((await tick(world)).outputs).toMatchObject(skipped('No loop is due'));
  expect((await world.action(feedbackComment(world))).outputs).toMatchObject(skipped('already had its run'));

  // A cap that is used up. Were the spend forgotten, it would leave enough for this cheap model.
  const { spentUsd, reservedUsd } = seen.status.spend.day;
  const limits = `limits: { usd: ${spentUsd.toFixed(3) / 2}, usd-per-day: ${(spentUsd + reservedUsd).toFixed(3)} }`;
  world.push(config(`model: haiku\n${limits}`));
  expect(await world.leash(goal('index'))).toMatchObject({ outcome: 'stopped', steps: [{ stop: 'spend' }] });
  expect(world.model.requests).toEqual([]);
});

forEachRelease('no task that %s proposed, had turned down or failed to publish is paid for again', async (release) => {
  const { world, seen } = await useScene(release, 'green');
  const { repo } = world;
  const [{ branch }] = seen.status.proposals;
  expect(await world.leash(['publish'])).toMatchObject({ outcome: 'proposed', branch: 'leash/notes/main' });
  expect(repo.file('notes.md', 'leash/notes/main')).toBe('Done.\n');
  expect((await world.leash(['status'])).spend.day).toMatchObject(seen.status.spend.day);

  expect(await world.leash(goal('readme'))).toMatchObject({ outcome: 'skipped' });
  expect(await world.leash(goal('poem'))).toMatchObject({
    outcome: 'failing',
    reason: expect.stringContaining('closed'),
  });

  world.push({ 'other.md': 'Moved on.\n' });
  expect(await world.leash(goal('readme'))).toMatchObject({ outcome: 'skipped' });
  expect(repo.file('readme.md', branch)).toBe('Done.\n');
  expect([pullStates(world), world.model.requests]).toEqual([['open', 'open', 'closed', 'open'], []]);
});

forEachRelease('maintain continues the patches that %s saved, each with what was asked', async (release) => {
  const { world } = await useScene(release, 'green');
  const changed = ({ branch }) => world.repo.git('diff', '--name-only', 'main', branch).split('\n');

  world.script(fixer([write('answers.md', 'Done.\n')]));
  const feedback = await world.leash(['run', 'maintain']);
  expect(feedback).toMatchObject({ outcome: 'proposed', branch: 'leash/feedback/main' });
  expect(changed(feedback)).toEqual(['answers.md', 'questions.md']);
  expect(lastPrompt(world)).toContain('Keep it short.');
  expect(lastPrompt(world)).toContain('There is no FAQ');
  expectKept(release, /^json steps /, jsonLines('steps', feedback));

  // The first request shows enough, and spares the test a second gate.
  world.script(() => blocked('That is enough.'));
  await world.leash(['run', 'maintain']);
  expect(lastPrompt(world)).toContain('Write the manual.');
  expect(lastPrompt(world)).toContain('test -e manual.md');
});

test('state from a later release is refused, and never overwritten', async () => {
  const { world } = await useScene(RELEASES[0], 'green');
  world.editState((state) => Object.assign(state, { version: 999 }));
  const stored = world.repo.sha('refs/leash/state');
  for (const args of [['run', 'guide'], ['stop'], ['publish']]) {
    expect(await world.leash(args)).toMatchObject({ exitCode: 2, reason: expect.stringMatching(/999.*Upgrade Leash/) });
  }
  expect([world.repo.sha('refs/leash/state'), world.model.requests]).toEqual([stored, []]);
});

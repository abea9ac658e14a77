// Comment commands, by the Action. Whoever may give one is answered, however it ends.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { config, maths } from '../support/projects.ts';
import type { World } from '../support/world.ts';
import { comment, dashboard, jobsFor, openPull, replies } from './rig.ts';

/** Comments on a new issue, and gives the step with Leash's answers. */
async function say(world: World, body: string, inputs = {}, author?: string) {
  const { number } = world.repo.openIssue();
  const event = comment(world, number, body, author);
  return { ...(await world.action(event, inputs)), event, answers: replies(world, number) };
}

test('publish answers and settles for a work job that left nothing, or a handoff that is not the admitted one', async () => {
  const world = await useWorld({ files: maths() });
  const { number } = world.repo.openIssue();
  const job = await jobsFor(world, comment(world, number, '/loop-fix'));
  await job('admit');

  expect(await job('publish')).toMatchObject({ exitCode: 1, outputs: { outcome: 'error', 'spent-usd': '5.0000' } });
  expect(world.state()).toMatchObject({ leases: [], history: [{ vanished: true, spentUsd: 5 }] });
  expect((await job('publish', { tickets: 'other' })).exitCode).toBe(1);
  expect(replies(world, number)).toEqual([
    expect.stringContaining('left no result'),
    expect.stringContaining('not those that were admitted'),
  ]);
});

test('help, status, stop and resume are answered, and a pause is explained', async () => {
  const world = await useWorld({ files: maths() });
  const answers = async (body: string) => (await say(world, body)).answers;
  expect(await answers('/loop-help')).toEqual([expect.stringContaining('`/loop-run NAME [--edit-tests] [guidance]`')]);
  expect(await answers('/loop-run fix-test')).toEqual([expect.stringContaining('Did you mean')]);
  expect(world.state()).toBeNull();

  const stop = await say(world, '/loop-stop');
  expect(stop.answers).toEqual([expect.stringContaining('Paused all loops')]);
  expect(dashboard(world)[0]?.body).toMatch(/Paused.*`maintainer`/s);
  expect(await answers('/loop-status')).toEqual([expect.stringMatching(/Paused.*Spend/s)]);
  expect(await answers('/loop-fix')).toEqual([expect.stringContaining('was paused by maintainer')]);
  expect(await answers('/loop-resume')).toEqual([expect.stringContaining('Resumed all loops')]);

  expect((await world.action(stop.event)).outputs.outcome).toBe('skipped');
  expect(world.state()?.pauses).toEqual([]);
  expect(dashboard(world)).toMatchObject([{ body: expect.not.stringContaining('Paused') }]);
});

test('/loop-triage is answered on an issue, whatever `loop` says, and on a head that has since moved', async () => {
  const world = await useWorld({ files: maths() });
  const onIssue = await say(world, '/loop-triage', { loop: 'fix-tests' });
  expect(onIssue.answers).toEqual([expect.stringContaining('The suite is green.')]);

  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const job = await jobsFor(world, comment(world, number, '/loop-triage'));
  await job('admit');
  world.push({ 'README.md': 'Two.\n' });
  await job('work-free');
  await job('publish');
  expect(replies(world, number)).toEqual([expect.stringMatching(/is green.*has moved on/s)]);
  expect(world.repo.checks).toEqual([]);
});

test('readers, bots and people whose access cannot be checked start nothing and get nothing', async () => {
  const world = await useWorld({ files: maths() });
  const steps = [await say(world, '/loop-stop', {}, 'reader'), await say(world, '/loop-fix', {}, 'helper[bot]')];
  world.github.fail(/permission$/, { status: 403 });
  steps.push(await say(world, '/loop-fix'));
  expect(steps.map(({ exitCode, outputs }) => `${exitCode} ${outputs.outcome}`)).toEqual(Array(3).fill('0 skipped'));
  expect([world.github.writes(), world.state()]).toEqual([[], null]);
});

test('a broken config is explained, and does not keep a stop from working', async () => {
  const world = await useWorld({ files: { ...maths(), ...config('limits: { usb: 1 }\n') } });
  expect((await say(world, '/loop-fix')).answers).toEqual([expect.stringMatching(/leash\.yml:1.*usd/s)]);
  await say(world, '/loop-stop');
  expect(world.state()?.pauses).toHaveLength(1);
});

test('an error in the clone, the config file, admission or the work is answered', async () => {
  const world = await useWorld({ files: maths('add') });
  const { github } = world;
  const failure = (text: string | RegExp) => ({ exitCode: 1, answers: [expect.stringMatching(text)] });

  const withToken = (permissions: object) => ({ 'github-token': github.token({ permissions }) });
  expect(await say(world, '/loop-fix', withToken({ issues: 'write' }))).toMatchObject(failure(': error'));
  expect(await say(world, '/loop-fix', withToken({ issues: 'write', contents: 'read' }))).toMatchObject(
    failure('contents: write'),
  );
  expect(await say(world, '/loop-fix', { 'anthropic-api-key': '' })).toMatchObject(failure(/ANTHROPIC\\?_API/));
  expect(world.state()?.leases).toEqual([]);

  world.push({ '.github/leash.yml': '', '.github/leash.yaml': '' });
  expect(await say(world, '/loop-status')).toMatchObject(failure('Keep one'));
  expect((await say(world, '/loop-status', {}, 'reader')).answers).toEqual([]);
});

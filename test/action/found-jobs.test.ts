// `babysit` and `maintain` as three jobs, each of which starts from an empty clone.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { done, refuse, write } from '../support/model.ts';
import { config, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';
import { jobsFor, openPull } from './rig.ts';

const FILES = { ...maths(), 'greeting.txt': 'Hello\n', ...config('loops: { babysit: { deliver: push } }') };

/** Admits and works, and gives the publish job. */
async function upToPublishing(world: World, loop: string) {
  const job = await jobsFor(world, world.repo.events.workflowDispatch());
  for (const step of [await job('admit', { loop }), await job('work')]) expect(step.exitCode, step.log).toBe(0);
  return () => job('publish');
}

function advanceMain({ machine, dir }: World, commits: number) {
  machine.git(dir, 'switch', '--quiet', 'main');
  for (let made = 0; made < commits; made++)
    machine.git(dir, 'commit', '--quiet', '--allow-empty', '--message=Move on');
}

test('a branch that is far behind, and once merged its base, is rebased for free, and publishing can be repeated', async () => {
  const world = await useWorld({ files: FILES });
  const { repo, machine, dir } = world;
  repo.label(openPull(world, { 'greeting.txt': 'Hi\n' }).number, 'leash');
  advanceMain(world, 40);
  machine.git(dir, 'switch', '--quiet', 'feature');
  machine.git(dir, 'merge', '--quiet', '--no-edit', 'main');
  world.push({ 'more.txt': 'More\n' }, 'Add more');
  advanceMain(world, 40);
  const base = world.push({ 'README.md': 'Moved on.\n' });

  const publish = await upToPublishing(world, 'babysit');
  world.push({ 'README.md': 'Moved on during the run.\n' });
  expect((await publish()).outputs).toMatchObject({ outcome: 'proposed', reason: 'Rebased the branch.' });
  expect([repo.sha('feature~2'), repo.git('log', '--format=%an: %s', 'main..feature')]).toEqual([
    base,
    'Developer: Add more\nDeveloper: Change files',
  ]);

  const head = repo.sha('feature');
  expect((await publish()).outputs.outcome).toBe('proposed');
  expect([repo.sha('feature'), world.model.requests, world.state()?.leases]).toEqual([head, [], []]);
});

test('a branch that a person rewrites between work and publishing is left alone, and the reason says so', async () => {
  const world = await useWorld({ files: FILES });
  const { repo, machine, dir } = world;
  repo.label(openPull(world, { 'greeting.txt': 'Hi\n' }).number, 'leash');
  advanceMain(world, 1);
  world.push({ 'README.md': 'Moved on.\n' });

  const publish = await upToPublishing(world, 'babysit');
  const theirs = machine.commit(dir, { 'greeting.txt': 'Hey\n' });
  repo.push(dir, '+HEAD:feature');
  expect((await publish()).outputs).toMatchObject({ outcome: 'error', reason: expect.stringContaining('moved') });
  expect(repo.sha('feature')).toBe(theirs);
});

test('two conflicts and a review comment are settled in work, and pushed by a job that saw none of it', async () => {
  const world = await useWorld({
    files: FILES,
    script: fixer(
      [write('greeting.txt', 'Hi there\n')],
      [write('greeting.txt', 'Hi there!\n')],
      [write('greeting.txt', 'Good morning!\n'), done('Reworded it.')],
    ),
  });
  const { repo } = world;
  const { number } = openPull(world, { 'greeting.txt': 'Hi\n' });
  world.push({ 'greeting.txt': 'Hi!\n' });
  repo.label(number, 'leash');
  const [thread] = repo.review(number, { threads: [{ path: 'greeting.txt', line: 1, body: 'Too casual.' }] }).threads;
  advanceMain(world, 1);
  const base = world.push({ 'greeting.txt': 'Hello there\n' });

  const published = await (await upToPublishing(world, 'babysit'))();
  expect(published.outputs, published.log).toMatchObject({ outcome: 'proposed', branch: 'feature' });
  expect(repo.sha('feature~3')).toBe(base);
  expect(['feature~2', 'feature~1', 'feature'].map((commit) => repo.file('greeting.txt', commit))).toEqual([
    'Hi there\n',
    'Hi there!\n',
    'Good morning!\n',
  ]);
  expect(thread.comments.slice(1)).toMatchObject([{ body: expect.stringContaining('Reworded it.') }]);
  expect(world.state()?.ledger[0]?.usd).toBeCloseTo(world.model.billedUsd(), 6);
});

test('maintain continues a patch that only the remote has', async () => {
  const world = await useWorld({
    files: config('loops: { docs: { limits: { iterations: 1 }, steps: [{ prompt: Write the guide. }] } }'),
    script: ({ role, turn }) =>
      role === 'verifier' ? refuse('Half.') : [write('one.md', '1\n'), done('Began.')][turn],
  });
  expect(await world.leash(['run', 'docs'])).toMatchObject({ steps: [{ stop: 'iterations' }] });

  world.script(fixer([write('two.md', '2\n')]));
  const published = await (await upToPublishing(world, 'maintain'))();
  expect(published.outputs, published.log).toMatchObject({ outcome: 'proposed' });
  expect(world.repo.git('diff', '--name-only', 'main', 'leash/docs/main')).toBe('one.md\ntwo.md');
});

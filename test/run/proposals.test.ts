// A proposal's life over several days, and what people do to it.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { blocked, write } from '../support/model.ts';
import { BUGS, FIXES, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const fixMul = write('src/mul.js', FIXES.mul);
const BRANCH = 'leash/fix-tests/main';

/** A world in which the first day's run has proposed the fix of "adds". */
async function proposed() {
  const world = await useWorld({ files: maths('add'), script: fixer([fixAdd]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: BRANCH });
  return world;
}

function breakMul(world: World) {
  world.script(fixer([fixMul]));
  return world.push({ 'src/mul.js': BUGS.mul });
}

test("of two failures the fixable one is proposed, and a second day's fix joins it", async () => {
  const world = await useWorld({ files: maths('add', 'mul'), script: fixer([fixAdd, blocked('I cannot fix mul.')]) });
  const { repo } = world;
  expect(await world.leash(['run'])).toMatchObject({ exitCode: 0, outcome: 'proposed', remaining: ['multiplies'] });
  expect(repo.pull(1).body).toMatch(/### Still failing\n\n- `multiplies`/);
  expect(world.state()?.attempts).toMatchObject([{ name: 'multiplies', runs: 1 }]);

  const head = world.push({ 'README.md': 'A day later.\n' });
  world.script(fixer([fixMul]));
  const paid = world.model.requests.length;
  expect(await world.leash(['run'], { cwd: world.clone('--depth=1') })).toMatchObject({
    outcome: 'proposed',
    branch: BRANCH,
    remaining: [],
  });
  expect(world.model.requests[paid]?.prompt).not.toContain('adds');
  expect([repo.file('src/add.js', BRANCH), repo.file('src/mul.js', BRANCH)]).toEqual([FIXES.add, FIXES.mul]);
  expect(repo.git('rev-parse', `${BRANCH}~2`)).toBe(head);
  expect(repo.pulls).toMatchObject([
    { state: 'open', title: 'Fix 2 failing tests', body: expect.stringMatching(/`adds`[\s\S]*`multiplies`/) },
  ]);
  expect(world.state()).toMatchObject({ attempts: [], proposals: [{ head: repo.sha(BRANCH) }] });
});

test('closing the pull request suppresses only its failures, until a person asks', async () => {
  const world = await proposed();
  const { repo, model } = world;
  repo.close(1);
  const paid = model.requests.length;
  expect(await world.leash(['run'])).toMatchObject({
    exitCode: 1,
    outcome: 'failing',
    reason: expect.stringContaining('a person closed'),
  });
  expect(model.requests).toHaveLength(paid);

  breakMul(world);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: `${BRANCH}-2`, remaining: ['adds'] });
  expect(repo.git('diff', '--name-only', 'main', `${BRANCH}-2`)).toBe('src/mul.js');

  world.script(fixer([fixAdd]));
  expect(await world.leash(['run', '--retry'])).toMatchObject({
    outcome: 'proposed',
    branch: `${BRANCH}-2`,
    remaining: [],
  });
  expect(repo.pulls.map(({ state }) => state)).toEqual(['closed', 'open']);
});

test('merging clears the failures, so a test that breaks again gets a new pull request on the same branch', async () => {
  const world = await proposed();
  const { repo, machine, dir } = world;
  repo.merge(1, { squash: true });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'skipped',
    reason: expect.stringContaining('Pull, then run'),
  });
  machine.git(dir, 'pull', '--quiet', '--ff-only', repo.gitDir, 'main');
  world.push({ 'src/add.js': BUGS.add });
  world.script(fixer([fixAdd]));
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    branch: BRANCH,
    pullRequest: `${repo.url}/pull/2`,
  });
});

test('once a person has committed to the branch it is theirs, and further fixes go to a new one', async () => {
  const world = await proposed();
  const { repo, machine } = world;
  const theirs = world.clone('--branch', BRANCH);
  const commit = machine.commit(theirs, { 'NOTES.md': 'Mine.\n' });
  repo.push(theirs, BRANCH);

  breakMul(world);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: `${BRANCH}-2`, remaining: [] });
  expect(repo.sha(BRANCH)).toBe(commit);
  expect(repo.git('diff', '--name-only', 'main', `${BRANCH}-2`)).toBe('src/mul.js');

  // Once its test has passed, their branch no longer stands for a fix.
  world.push({ 'src/add.js': FIXES.add, 'src/mul.js': FIXES.mul });
  await world.leash(['run']);
  expect(world.state()?.proposals.map(({ branch }) => branch)).not.toContain(BRANCH);
});

test('work that is not pushed is never passed off as part of the fix', async () => {
  const world = await useWorld({ files: { 'a.txt': 'a' }, script: fixer([write('b.txt', 'b')]) });
  const { repo, machine, dir } = world;
  const goal = () => world.leash(['goal', 'Add b.txt', '--until', 'test -f b.txt']);
  machine.commit(dir, { 'draft.txt': 'Not ready.' });
  await goal();
  expect(repo.pull(1).body).toContain('also holds your commits');

  machine.git(dir, 'switch', '--quiet', '--create', 'feature');
  world.script(fixer([write('b.txt', 'b')]));
  expect(await goal()).toMatchObject({
    outcome: 'proposed',
    pullRequest: null,
    notes: expect.arrayContaining([expect.stringContaining('Push feature')]),
  });
  repo.push(dir, 'feature');
  expect(await goal()).toMatchObject({ outcome: 'skipped', spentUsd: 0, pullRequest: `${repo.url}/pull/2` });
});

test('a proposal stays while it applies, is then made afresh in the same pull request, and is closed once not needed', async () => {
  const world = await proposed();
  const first = world.repo.sha(BRANCH);
  world.push({ 'README.md': 'A day later.\n' });
  expect([(await world.leash(['run'])).outcome, world.repo.sha(BRANCH)]).toEqual(['skipped', first]);

  const head = world.push({ 'src/add.js': 'export const add = (x, y) => x - y;\n' });
  world.script(fixer([fixAdd]));
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: BRANCH });
  expect([world.repo.git('rev-parse', `${BRANCH}^`), world.repo.pulls.length]).toEqual([head, 1]);

  world.machine.commit(world.dir, { 'src/add.js': 'export const add = (a, b) => b + a;\n' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean' });
  expect(world.repo.pull(1).state, 'a fix that is not pushed fixes nothing for others').toBe('open');

  world.repo.push(world.dir, 'main');
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean', spentUsd: 0 });
  expect(world.repo.pull(1).state).toBe('closed');
  expect(world.repo.commentsOn(1)[0]?.body).toContain('no longer needed');
  expect(await world.leash(['status'])).toMatchObject({ proposals: [] });
});

test('where GitHub refuses the pull request, the branch stays, and a later run opens it at no cost', async () => {
  const world = await useWorld({
    files: maths('add'),
    script: fixer([fixAdd]),
    github: { actionsMayOpenPulls: false },
  });
  const { repo } = world;
  const run = await world.leash(['run']);
  expect(run).toMatchObject({ exitCode: 0, outcome: 'proposed', branch: BRANCH, pullRequest: null });
  expect(run.notes.join('\n')).toContain('Allow GitHub Actions to create and approve pull requests');
  expect(run.notes.join('\n')).toContain(`${repo.url}/compare/main...${BRANCH}`);

  repo.settings.actionsMayOpenPulls = true;
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'skipped',
    spentUsd: 0,
    pullRequest: `${repo.url}/pull/1`,
  });
});

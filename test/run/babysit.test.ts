// The `babysit` recipe: review threads and rebases on pull requests that opted in.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';
import { apiError, blocked, done, write } from '../support/model.ts';
import { BUGS, config, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const RUN = ['run', 'babysit'];
const PUSHING = config('loops: { babysit: { deliver: push } }');
const reword = [write('greeting.txt', 'Good morning\n'), done('Reworded it.')];

/** A branch off main with one commit for each set of files, and its labelled pull request. */
function openPull({ machine, dir, repo }: World, head: string, ...commits: Files[]) {
  machine.git(dir, 'switch', '--quiet', '--create', head);
  for (const [index, files] of commits.entries()) machine.commit(dir, files, `Part ${index + 1}`);
  repo.push(dir, head);
  machine.git(dir, 'switch', '--quiet', 'main');
  return repo.openPull({ head, labels: ['leash'] });
}

function comment({ repo }: World, number: number, body: string, { author = 'maintainer', resolved = false } = {}) {
  return repo.review(number, { author, threads: [{ path: 'greeting.txt', line: 1, body, resolved }] }).threads[0];
}

const repliesIn = (thread) => thread.comments.slice(1).map(({ body }) => body.replace(/^<!--.*\n/, ''));

test("a writer's open comment is addressed in a pull request onto the branch, answered, and paid for once", async () => {
  const world = await useWorld({ files: { 'greeting.txt': 'Hello\n' }, script: fixer(reword) });
  const { repo, model } = world;
  const { number, headSha } = openPull(world, 'feature', { 'greeting.txt': 'Hi\n' });
  const unlabelled = openPull(world, 'other', { 'greeting.txt': 'Yo\n' });
  unlabelled.labels.length = 0;
  const ignored = [
    comment(world, unlabelled.number, 'IGNORED: not opted in'),
    comment(world, number, 'IGNORED: no write access', { author: 'reader' }),
    comment(world, number, 'IGNORED: resolved', { resolved: true }),
  ];
  const thread = comment(world, number, 'Be more formal.');
  repo.reply(thread, 'IGNORED: a bystander', 'reader');
  world.push({ 'README.md': 'The branch is now behind.\n' });

  expect(await world.leash(RUN, { env: { ANTHROPIC_API_KEY: undefined } })).toMatchObject({ outcome: 'error' });
  expect(thread.comments).toHaveLength(2);

  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', branch: 'leash/babysit/feature' });
  expect(model.requests[0]?.prompt).toContain('greeting.txt:1\nmaintainer: Be more formal.');
  expect(model.requests.filter(({ prompt }) => prompt.includes('IGNORED'))).toEqual([]);
  expect(repo.pull(3)).toMatchObject({ head: 'leash/babysit/feature', base: 'feature' });
  expect(repo.sha('feature')).toBe(headSha);
  expect(repliesIn(thread).at(-1)).toBe(`Addressed in ${repo.url}/pull/3.\n\nReworded it.`);
  expect(ignored.flatMap(repliesIn)).toEqual([]);

  const [paid, state] = [model.requests.length, repo.sha('refs/leash/state')];
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'clean', reason: 'There is nothing new to look after.' });
  expect([model.requests.length, repo.sha('refs/leash/state')]).toEqual([paid, state]);

  repo.reply(thread, 'Why morning?');
  world.script(fixer([done('It is only shown before noon.')]));
  const review = repo.events.pullRequestReview(repo.review(number));
  world.push(config('loops: { babysit: { on: { review: true } } }'));
  expect(await world.action(review)).toMatchObject({ exitCode: 0 });
  expect(repliesIn(thread).at(-1)).toBe('Leash changed nothing.\n\nIt is only shown before noon.');
});

test('`deliver: push` rebases for free, commits to the branch, and never overwrites a person', async () => {
  const world = await useWorld({ files: { 'greeting.txt': 'Hello\n', ...PUSHING } });
  const { repo, model, machine } = world;
  const { number } = openPull(world, 'feature', { 'greeting.txt': 'Hi\n' }, { 'more.txt': 'More\n' });
  const log = () => repo.git('log', '--format=%an: %s', 'main..feature').split('\n');

  const base = world.push({ 'README.md': 'Moved on.\n' });
  expect(await world.leash(RUN, { cwd: world.clone('--depth=1') })).toMatchObject({
    outcome: 'proposed',
    reason: 'Rebased the branch.',
    branch: 'feature',
  });
  expect([repo.sha('feature~2'), log(), model.requests]).toEqual([
    base,
    ['Developer: Part 2', 'Developer: Part 1'],
    [],
  ]);

  const thread = comment(world, number, 'Be more formal.');
  world.script(fixer(reword));
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', branch: 'feature' });
  expect([repo.file('greeting.txt', 'feature'), log().length, repo.pulls.length]).toEqual(['Good morning\n', 3, 1]);

  repo.reply(thread, 'Make it the evening.');
  const theirs = world.clone('--branch=feature');
  const script = fixer([write('greeting.txt', 'Good evening\n')]);
  world.script((request) => {
    if (request.role === 'verifier') {
      machine.commit(theirs, { 'mine.txt': 'Mine\n' });
      repo.push(theirs, 'feature');
    }
    return script(request);
  });
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'error', reason: expect.stringContaining('Someone else') });
  expect(repo.sha('feature')).toBe(machine.git(theirs, 'rev-parse', 'HEAD'));

  world.script(script);
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', steps: [{ resumed: 'written', iterations: 0 }] });
  expect(['greeting.txt', 'mine.txt'].map((path) => repo.file(path, 'feature'))).toEqual(['Good evening\n', 'Mine\n']);
  expect(repliesIn(thread)).toHaveLength(3);
});

test('a protected branch gets a pull request instead of a push, and no rebase', async () => {
  const files = { 'greeting.txt': 'Hello\n', ...PUSHING };
  const world = await useWorld({ files, script: fixer(reword), github: { protectedBranches: ['release'] } });
  const { number, headSha } = openPull(world, 'release', { 'greeting.txt': 'Hi\n' });
  comment(world, number, 'Be more formal.');
  world.push({ 'README.md': 'Moved on.\n' });

  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', branch: 'leash/babysit/release' });
  expect([world.repo.sha('release'), world.repo.sha('leash/babysit/release~1')]).toEqual([headSha, headSha]);
});

test('a conflict is resolved under the gate; one that is not is paid for once, and leaves comments waiting', async () => {
  const world = await useWorld({
    files: { 'greeting.txt': 'Hello\n', ...PUSHING },
    script: fixer([blocked('The two sides disagree.')]),
  });
  const { repo, model } = world;
  const { number, headSha } = openPull(world, 'feature', { 'greeting.txt': 'Hi\n' });
  const thread = comment(world, number, 'Is this too casual?');
  world.push({ 'greeting.txt': 'Hello there\n' });
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'stopped', steps: [{ stop: 'needs-human' }] });
  expect([repo.sha('feature'), repliesIn(thread)]).toEqual([headSha, []]);

  const base = world.push({ 'README.md': 'Moved on again.\n' });
  world.script(fixer([done('It suits the app.')]));
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'clean', steps: [{ id: 'babysit' }] });
  expect(repliesIn(thread)).toEqual([expect.stringContaining('It suits the app.')]);

  world.script(fixer([done('Looks resolved.')], [write('greeting.txt', 'Hi there\n')]));
  const { log } = await world.action(repo.events.workflowDispatch(), { loop: 'babysit', retry: 'true' });
  expect(log).toMatch(/Conflict markers are left in greeting\.txt\..*Rebased the branch/s);
  expect(model.requests.at(-1)?.role).toBe('verifier');
  expect([repo.sha('feature~1'), repo.file('greeting.txt', 'feature')]).toEqual([base, 'Hi there\n']);
  expect(repo.git('log', '-1', '--format=%an: %s', 'feature')).toBe('Developer: Part 1');
});

test('a rebase that breaks a test, conflicts in one or leaves nothing is left to a person, at no cost', async () => {
  const double = testFile('doubles', 'assert.equal(add(4, 4), 8);', "import { add } from '../src/add.js';\n");
  const files = { ...maths(), 'test/add.test.js': '', 'test/mul.test.js': testFile('passes', ''), ...PUSHING };
  const world = await useWorld({ files });
  const pulls = [
    openPull(world, 'breaks', { 'src/add.js': BUGS.add }),
    openPull(world, 'conflicts', { 'test/add.test.js': '// Theirs.\n' }),
    openPull(world, 'landed', { 'README.md': 'The same.\n' }),
  ];
  const heads = pulls.map(({ headSha }) => headSha);
  world.push({ 'test/add.test.js': double, 'README.md': 'The same.\n' });

  const { outcome, reason, notes } = await world.leash(RUN);
  expect(outcome).toBe('stopped');
  for (const cause of ['new failures: doubles', 'test/add.test.js is in a protected path', 'so it can be closed'])
    expect([reason, ...notes].join('\n')).toContain(cause);
  expect([pulls.map(({ head }) => world.repo.sha(head)), world.model.requests]).toEqual([heads, []]);
});

test('a rebase that turns a check red is left to a person', async () => {
  const settings = config(`checks: [{ name: apart, run: '! ls a.txt b.txt' }]\n${PUSHING['.github/leash.yml']}`);
  const world = await useWorld({ files: { ...maths(), ...settings } });
  const { headSha } = openPull(world, 'feature', { 'a.txt': '' });
  world.push({ 'b.txt': '' });
  expect((await world.leash(RUN)).reason).toContain('new failures: apart');
  expect(world.repo.sha('feature')).toBe(headSha);
});

test("a conflict's resolution outlasts an API fault at the verifier", async () => {
  const script = fixer([write('greeting.txt', 'Hi there\n')]);
  const overloaded = apiError(529, 'Overloaded', { 'x-should-retry': 'false' });
  const world = await useWorld({
    files: { 'greeting.txt': 'Hello\n', ...PUSHING },
    script: (request) => (request.role === 'verifier' ? overloaded : script(request)),
  });
  openPull(world, 'feature', { 'more.txt': 'More\n' }, { 'greeting.txt': 'Hi\n' });
  world.push({ 'greeting.txt': 'Hello there\n' });
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'error' });
  world.script(script);
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', steps: [{ resumed: 'proved' }] });
  expect([world.repo.file('greeting.txt', 'feature'), world.conversations('fixer')]).toEqual(['Hi there\n', 1]);
});

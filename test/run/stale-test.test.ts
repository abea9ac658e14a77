// A commit changed the wording on purpose, and its test still expects the old one.
import { expect, test } from 'vitest';
import { comment, replies } from '../action/rig.ts';
import { useWorld } from '../support/fixtures.ts';
import { blocked, call, done, refuse, write } from '../support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const BRANCH = 'leash/fix-tests/main';
const TEST = 'test/greet.test.js';
const expecting = (word: string) =>
  testFile('greets', `assert.equal(greet(), '${word}');`, "import { greet } from '../src/greet.js';\n");
const saying = (word: string) => ({ 'src/greet.js': `export const greet = () => '${word}';\n` });
const FILES = {
  ...maths(),
  ...saying('Welcome'),
  [TEST]: expecting('Hello'),
  ...config('limits: { iterations: 1 }\nloops: { fix-tests: {}, nightly: { steps: [{ uses: fix-tests }] } }'),
};
const UPDATE = write(TEST, expecting('Welcome'));
const STALE = call('StructuredOutput', { status: 'stale-test', summary: 'The wording changed on purpose.' });
const WAITS = {
  outcome: 'stopped',
  branch: null,
  steps: [{ stop: 'needs-human', testChange: { files: [TEST], diff: expect.stringMatching(/^\+.*Welcome/m) } }],
  notes: expect.arrayContaining([expect.stringContaining('--edit-tests')]),
};

test('the change waits, costs nothing meanwhile, and is accepted with no model request', async () => {
  const world = await useWorld({ files: FILES, script: fixer([UPDATE, STALE]) });
  expect(await world.leash(['run'])).toMatchObject(WAITS);
  const paid = world.model.requests.length;

  expect(await world.leash(['run', 'nightly'])).toMatchObject({
    outcome: 'failing',
    notes: [expect.stringContaining('`leash run fix-tests --edit-tests`')],
  });
  expect((await world.leash(['status'])).testChanges).toMatchObject([{ files: [TEST] }]);
  expect(world.repo.branches()).toEqual(['main']);

  expect(await world.leash(['run', '--edit-tests'])).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
  expect(world.model.requests).toHaveLength(paid);
  expect(world.repo.file(TEST, BRANCH)).toContain('Welcome');
  expect(world.repo.pull(1).body).toMatch(/^> \[!WARNING\]\n.*test\/greet\.test\.js/);
  expect(world.state()).toMatchObject({ kept: [], attempts: [] });
});

test('a blocked fixer that edited the test is heard too, and a comment accepts it after the branch has moved', async () => {
  const world = await useWorld({ files: FILES, script: fixer([UPDATE, blocked('The test is wrong.')]) });
  const { number } = world.repo.openIssue();
  await world.action(comment(world, number, '/loop-fix and do not use --edit-tests'));
  expect(replies(world, number)).toEqual([expect.stringMatching(/waits for you.*\+ +assert.*--edit-tests/s)]);

  world.push({ 'README.md': 'Greets.\n' });
  const paid = world.model.requests.length;
  const accepted = await world.action(comment(world, number, '/loop-fix --edit-tests'));
  expect(accepted.outputs.outcome).toBe('proposed');
  expect(world.model.requests.slice(paid).map(({ role }) => role)).toEqual(['verifier']);
});

test('a real fix in the same patch is proposed at once, and the change waits on top of it', async () => {
  const script = fixer([write('src/add.js', FIXES.add), UPDATE, STALE]);
  const world = await useWorld({ files: { ...FILES, 'src/add.js': BUGS.add }, script });
  expect(await world.leash(['run'])).toMatchObject({ ...WAITS, outcome: 'proposed', branch: BRANCH });
  expect(world.repo.file(TEST, BRANCH)).toContain('Hello');

  const paid = world.model.requests.length;
  expect(await world.leash(['run', '--edit-tests'])).toMatchObject({ outcome: 'proposed', remaining: [] });
  expect(world.model.requests.slice(paid).map(({ role }) => role)).toEqual(['verifier']);
  expect([world.repo.file('src/add.js', BRANCH), world.repo.file(TEST, BRANCH)]).toEqual([
    expect.stringContaining('a + b'),
    expect.stringContaining('Welcome'),
  ]);
});

test('a change is dropped once its test fails in a new way', async () => {
  const world = await useWorld({ files: FILES, script: fixer([UPDATE, STALE], [blocked('Which is right?')]) });
  await world.leash(['run']);
  world.push(saying('Goodbye'));
  expect(await world.leash(['run'])).toMatchObject({ reason: 'Which is right?' });
  expect(world.state()?.kept).toEqual([]);
});

test("a goal's change is accepted by the same command with the flag", async () => {
  const world = await useWorld({ files: FILES, script: fixer([UPDATE, blocked('The test is old.')]) });
  const goal = ['goal', 'Catch up', '--until', `grep -q Welcome ${TEST}`];
  expect(await world.leash(goal)).toMatchObject(WAITS);
  expect(await world.leash([...goal, '--edit-tests'])).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
});

const doubted = (request) => (request.role === 'verifier' ? refuse('A typo.') : fixer([UPDATE, STALE])(request));

test.each([
  ['claims an ordinary fix', fixer([write(TEST, testFile('greets', '')), done('Fixed.')])],
  ['still fails', fixer([write(TEST, expecting('Hi')), blocked('The test is wrong.')])],
  ["edits the runner's settings", fixer([UPDATE, write('.npmrc', 'if-present=true\n'), STALE])],
  ['does not convince the verifier', doubted],
])('nothing is left to accept of a patch that %s', async (_, script) => {
  const world = await useWorld({ files: FILES, script });
  const { outcome, steps } = await world.leash(['run']);
  expect([outcome, steps[0].testChange, world.repo.branches()]).toEqual(['stopped', undefined, ['main']]);
  expect(world.state()).toMatchObject({ kept: [], attempts: [{ runs: 1 }] });
});

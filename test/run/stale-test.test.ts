// A commit changed the wording on purpose, and its test still expects the old one.
import { expect, test } from 'vitest';
import { Interrupted } from '../../src/system/errors.ts';
import { comment, replies } from '../action/rig.ts';
import { useWorld } from '../support/fixtures.ts';
import { apiError, blocked, call, done, refuse, write } from '../support/model.ts';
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
const OVERLOADED = apiError(529, 'overloaded_error', { 'x-should-retry': 'false' });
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

test('a change whose proof is cut off is judged by the next run, with no fixer', async () => {
  const world = await useWorld({ files: FILES, script: fixer([UPDATE, STALE]) });
  const stop = new AbortController();
  const onLog = (text: string) =>
    text.includes('judging the change') && stop.abort(new Interrupted('time', 'Time is up.'));
  await world.cli(['run'], { signal: stop.signal, onLog });
  expect(world.state()).toMatchObject({ kept: [{ stage: 'written' }], attempts: [] });
  expect(await world.leash(['run'])).toMatchObject(WAITS);
  expect(world.conversations('fixer')).toBe(1);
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

const rewordThenFix = (reword = '') => ({
  ...FILES,
  ...saying('Hello'),
  ...config(`loops: { fix-tests: {}, reword: { steps: [{ prompt: Say welcome.${reword} }, { uses: fix-tests }] } }`),
});
const REWORD = write('src/greet.js', saying('Welcome')['src/greet.js']);

test("a pipeline waits with its change, whatever other loops see and another step's edit-tests allows", async () => {
  const world = await useWorld({
    files: rewordThenFix(', edit-tests: true'),
    script: fixer([REWORD], [UPDATE, STALE]),
  });
  expect(await world.leash(['run', 'reword'])).toMatchObject({ outcome: 'stopped', steps: [{}, WAITS.steps[0]] });
  expect(await world.leash(['run', 'fix-tests'])).toMatchObject({ outcome: 'clean' });
  expect(await world.leash(['run', 'reword'])).toMatchObject({ outcome: 'failing', spentUsd: 0, notes: WAITS.notes });
  expect(await world.leash(['run', 'reword', '--edit-tests'])).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
  expect(world.state()?.kept).toEqual([]);
});

test('a task waits with its change, and is done afresh once that no longer applies', async () => {
  const loops = `loops: { task: { steps: [{ prompt: Catch up., until: grep -q Welcome ${TEST} }] } }`;
  const script = fixer([UPDATE, STALE], [blocked('Which is right?')]);
  const world = await useWorld({ files: { ...FILES, ...config(loops) }, script });
  expect(await world.leash(['run', 'task'])).toMatchObject(WAITS);
  world.push({ 'README.md': 'Greets.\n' });
  expect(await world.leash(['run', 'task'])).toMatchObject({ outcome: 'failing', spentUsd: 0 });
  world.push({ [TEST]: expecting('Hi') });
  expect(await world.leash(['run', 'task'])).toMatchObject({ reason: 'Which is right?' });
  expect(world.state()?.kept).toEqual([]);
});

test.each([
  ['waits, if it changes a test', UPDATE, 'failing'],
  ['is finished by any run, if it changes none', write('src/greet.js', saying('Hello')['src/greet.js']), 'proposed'],
])('a patch that is cut off under --edit-tests %s', async (_, edit, outcome) => {
  const script = (request) =>
    request.role === 'verifier' && request.conversation === 0 ? OVERLOADED : fixer([edit])(request);
  const world = await useWorld({ files: FILES, script });
  expect(await world.leash(['run', '--edit-tests'])).toMatchObject({ outcome: 'error' });
  expect([(await world.leash(['run'])).outcome, world.conversations('fixer')]).toEqual([outcome, 1]);
});

test('a message keeps the flag that it came with', async () => {
  const loops = 'loops: { feedback: { steps: [{ uses: feedback }] } }';
  const world = await useWorld({ files: { ...FILES, ...config(loops) }, script: fixer([UPDATE]) });
  const { number } = world.repo.openIssue();
  const { outputs } = await world.action(comment(world, number, '/loop-run feedback --edit-tests Update the test.'));
  expect(outputs.outcome).toBe('proposed');
});

test('a change that follows from a message is accepted without sending that again', async () => {
  const loops = 'loops: { asks: { steps: [{ uses: feedback }, { uses: fix-tests }] } }';
  const world = await useWorld({
    files: { ...rewordThenFix(), ...config(loops) },
    script: fixer([REWORD], [UPDATE, STALE]),
  });
  await world.action(comment(world, world.repo.openIssue().number, '/loop-run asks Say welcome.'));
  expect(await world.leash(['run', 'asks', '--edit-tests'])).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
});

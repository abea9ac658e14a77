// Work that is cut off is kept with its stage, and the next run finishes it with no fixer.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { apiError, refuse, write } from '../support/model.ts';
import { config, FIXES, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const BRANCH = 'leash/fix-tests/main';
const OVERLOADED = apiError(529, 'overloaded_error', { 'x-should-retry': 'false' });
const fixAdd = write('src/add.js', FIXES.add);

/** The script, until the API fails for the given conversation of a role. */
const failingAt =
  (script, role = 'verifier', conversation = 0) =>
  (request) =>
    request.role === role && request.conversation >= conversation ? OVERLOADED : script(request);

const paidFor = (world: World) => [world.conversations('fixer'), world.conversations('verifier')];

async function cutOffAtVerifier() {
  const world = await useWorld({ files: maths('add'), script: failingAt(fixer([fixAdd])) });
  const report = await world.leash(['run']);
  expect(report).toMatchObject({
    outcome: 'error',
    notes: expect.arrayContaining([expect.stringContaining('kept as proved')]),
  });
  expect(world.state()).toMatchObject({ attempts: [], kept: [{ stage: 'proved' }] });
  world.script(fixer([fixAdd]));
  return world;
}

test('after an API fault at the verifier, another machine asks only the verifier, whatever an unpushed commit shows', async () => {
  const world = await cutOffAtVerifier();
  writeFileSync(join(world.dir, 'src/add.js'), FIXES.add);
  world.machine.git(world.dir, 'commit', '-am', 'Try a fix');
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean' });
  expect(world.state()?.kept).toHaveLength(1);

  const { outputs, log } = await world.action(world.repo.events.workflowDispatch());
  expect(outputs.outcome).toBe('proposed');
  expect(log).toContain('kept as proved');
  expect([paidFor(world), world.repo.file('src/add.js', BRANCH)]).toEqual([[1, 2], FIXES.add]);
  expect(world.state()).toMatchObject({
    kept: [],
    saved: [],
    proposals: [{ commits: [{ change: { iterations: 1 } }] }],
  });
});

test('on a later commit, any loop proves a kept fix again, and leaves a new failure to another run', async () => {
  const world = await cutOffAtVerifier();
  const moved = world.push({
    ...maths('add', 'mul'),
    ...config('loops: { nightly: { steps: [{ uses: fix-tests }] } }'),
  });
  expect(await world.leash(['run', 'nightly'])).toMatchObject({
    outcome: 'proposed',
    remaining: ['multiplies'],
    steps: [{ resumed: 'written', iterations: 0 }],
  });
  expect([paidFor(world), world.repo.sha('leash/nightly/main^'), world.state()?.kept]).toEqual([[1, 2], moved, []]);
});

test('a kept patch that the new commit refuses goes to a fixer, which starts from it and is told why', async () => {
  const world = await cutOffAtVerifier();
  world.push(config('loops: { fix-tests: { steps: [{ uses: fix-tests, until: test -f NEWS }] } }'));
  world.script(fixer([write('NEWS', 'Fixed.\n')]));
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 1 }] });
  expect(world.repo.file('src/add.js', BRANCH)).toBe(FIXES.add);
  expect(JSON.stringify(world.model.requests.findLast(({ role }) => role === 'fixer'))).toContain('It did not pass');
});

test('a fix whose push is refused is never parked, and is proposed at no cost once pushing works', async () => {
  const github = { protectedBranches: [BRANCH] };
  const world = await useWorld({ files: maths('add'), script: fixer([fixAdd]), github });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error', spentUsd: 0 });
  expect(world.state()).toMatchObject({ attempts: [], kept: [{ stage: 'verified' }] });

  world.repo.settings.protectedBranches = [];
  const report = await world.leash(['run'], { env: { ANTHROPIC_API_KEY: undefined } });
  expect(report).toMatchObject({ outcome: 'proposed', spentUsd: 0, steps: [{ resumed: 'verified' }] });
  expect([paidFor(world), world.state()?.kept]).toEqual([[1, 1], []]);
});

test('a pipeline goes on from the step that was cut off, and keeps a commit for each step', async () => {
  const loops = 'loops: { docs: { steps: [{ prompt: Write the guide. }, { uses: fix-tests }] } }';
  const script = failingAt(fixer([write('guide.md', 'Read me.\n')], [fixAdd]), 'verifier', 1);
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script });
  expect(await world.leash(['run', 'docs'])).toMatchObject({ outcome: 'error' });
  world.script(fixer([]));
  expect(await world.leash(['run', 'docs'])).toMatchObject({
    outcome: 'proposed',
    steps: [{ resumed: 'verified' }, { resumed: 'proved' }],
  });
  expect([paidFor(world), world.state()?.proposals[0].commits.length]).toEqual([[2, 3], 2]);
});

test("a goal's patch is proved if the API failed under its fixer, whereas half a task goes back to a fixer", async () => {
  const halfWay = (request) => (request.turn === 0 ? write('made.txt', 'Made.\n') : OVERLOADED);
  const loops = 'loops: { docs: { steps: [{ prompt: Write two files. }] } }';
  const world = await useWorld({ files: { ...maths(), ...config(loops) }, script: halfWay });
  const goal = ['goal', 'Make it.', '--until', 'test -f made.txt'];
  for (const args of [goal, ['run', 'docs']]) expect(await world.leash(args)).toMatchObject({ outcome: 'error' });
  expect(world.state()?.kept.map(({ stage }) => stage)).toEqual(['written', 'started']);

  world.script(fixer([write('guide.md', 'Read me.\n')]));
  expect(await world.leash(goal)).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 0 }] });
  const { branch } = await world.leash(['run', 'docs']);
  expect(['made.txt', 'guide.md'].map((path) => world.repo.file(path, branch))).toEqual(['Made.\n', 'Read me.\n']);
});

test("the verifier's refusal reaches the next run's fixer", async () => {
  const script = (request) => (request.role === 'verifier' ? refuse('It mishandles zero.') : fixer([fixAdd])(request));
  const world = await useWorld({ files: maths('add'), script: failingAt(script, 'fixer', 1) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error' });
  world.script(fixer([]));
  await world.leash(['run']);
  expect(JSON.stringify(world.model.requests.findLast(({ role }) => role === 'fixer'))).toContain('mishandles zero');
});

test('a patch that is yet to be judged is kept rather than the partial fix before it', async () => {
  const rest = (request) => (request.turn === 0 ? write('src/mul.js', FIXES.mul) : OVERLOADED);
  const script = (request) => (request.conversation === 0 ? fixer([fixAdd])(request) : rest(request));
  const world = await useWorld({ files: maths('add', 'mul'), script });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error' });
  world.script(fixer([]));
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', remaining: [], steps: [{ iterations: 0 }] });
});

test('kept work is dropped once another fix is proposed, so that it cannot come back later', async () => {
  const world = await cutOffAtVerifier();
  world.push(config('loops: { fix-tests: {}, other: { steps: [{ id: mend, uses: fix-tests }] } }'));
  world.script(fixer([], [fixAdd]));
  expect(await world.leash(['run', 'other'])).toMatchObject({ outcome: 'proposed' });
  expect([(await world.leash(['run'])).outcome, world.state()?.kept]).toEqual(['skipped', []]);
});

const ledgerOf = (world: World) => world.state()?.ledger.reduce((sum, { usd }) => sum + usd, 0);
const expireLease = (world: World) =>
  world.editState(({ leases }) => Object.assign(leases[0], { expiresAt: new Date(0).toISOString() }));

test.each([
  ['while its lease lasts', async () => {}],
  [
    'after another machine has charged its whole reservation',
    async (world: World) => {
      expireLease(world);
      await world.leash(['run', 'triage'], { cwd: world.clone() });
      expect(ledgerOf(world)).toBe(5);
    },
  ],
])('a run whose remote is gone at publishing is settled and finished by the next, %s', async (_, meanwhile) => {
  const world = await useWorld({ files: { ...maths('add'), ...config('loops: { fix-tests: {}, triage: {} }') } });
  const setRemote = (url: string) => world.machine.git(world.dir, 'remote', 'set-url', 'origin', url);
  world.script((request) => {
    if (request.role === 'verifier') setRemote(join(world.machine.root, 'gone'));
    return fixer([fixAdd])(request);
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error' });
  setRemote(world.repo.cloneUrl);
  await meanwhile(world);

  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
  expect([paidFor(world), ledgerOf(world)]).toEqual([[1, 1], expect.closeTo(world.model.billedUsd(), 9)]);
});

test('when the publish job never succeeds, a later workflow run finds the result among the artifacts', async () => {
  const world = await useWorld({ files: maths('add'), script: fixer([fixAdd]) });
  const event = world.repo.events.workflowDispatch();
  const handoff = world.machine.folder('handoff');
  const { tickets } = (await world.action(event, { phase: 'admit', handoff }, { GITHUB_RUN_ID: '77' })).outputs;
  await world.action(event, { phase: 'work', handoff, tickets });
  const files = readdirSync(handoff).map((name) => [name, readFileSync(join(handoff, name))]);
  world.repo.artifacts.push({ runId: 77, name: 'leash-results', zip: zipSync(Object.fromEntries(files)) });
  expireLease(world);

  expect((await world.action(world.repo.events.workflowDispatch())).outputs.outcome).toBe('proposed');
  expect([paidFor(world), ledgerOf(world)]).toEqual([[1, 1], expect.closeTo(world.model.billedUsd(), 9)]);
});

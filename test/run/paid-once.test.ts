// Whichever loops meet a failure, and whatever becomes of the branch's history, its fix is paid for once.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { approve, done, write } from '../support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';
import { admissionFor } from './admitting.ts';

const fixAdd = write('src/add.js', FIXES.add);
const LOOPS = 'loops: { fix-tests: {}, docs: { steps: [{ prompt: Write the guide. }, { uses: fix-tests }] } }';
const DOCS = 'leash/docs/main';

/** The loop `docs` has proposed a guide and, on top of it, the fix of "adds". */
async function proposedByDocs() {
  const script = fixer([write('guide.md', 'Read me.\n')], [fixAdd]);
  const world = await useWorld({ files: { ...maths('add'), ...config(LOOPS) }, script });
  expect(await world.leash(['run', 'docs'])).toMatchObject({ outcome: 'proposed', branch: DOCS });
  world.script(fixer([fixAdd]));
  return world;
}

function forcePushNewRoot({ machine, dir, repo }: World) {
  const root = machine.git(dir, 'commit-tree', '-m', 'Start again', 'HEAD^{tree}');
  machine.git(dir, 'reset', '--quiet', '--hard', root);
  repo.push(dir, 'main');
  return root;
}

test("a fix behind another loop's task is not bought again, there, on a later commit or for a newer test, until it stops working", async () => {
  const world = await proposedByDocs();
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0, branch: DOCS });
  world.push({ 'README.md': 'A day later.\n' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0, branch: DOCS });
  const imports = "import { add } from '../src/add.js';\n";
  world.push({ 'test/more.test.js': testFile('adds again', 'assert.equal(add(1, 1), 2);', imports) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0, branch: DOCS, remaining: [] });
  expect(world.repo.pulls).toHaveLength(1);

  world.push({ 'src/add.js': 'export const add = (x, y) => x - y;\n' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: 'leash/fix-tests/main' });
});

test('of two loops that are due together, only the first that gets to a failure pays for it', async () => {
  const due = 'on: { every: 1d }, steps: [{ uses: fix-tests }]';
  const loops = `loops: { idle: { ${due}, if: 'false' }, first: { ${due} }, second: { ${due} } }`;
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script: fixer([fixAdd]) });
  const { log } = await world.action({ name: 'schedule', payload: {} });
  expect([world.conversations('fixer'), world.repo.pulls.length]).toEqual([1, 1]);
  expect(world.repo.branches()).toContain('leash/first/main');
  expect(log).toContain('another run is working on 1');
});

test('a failure is left to a live run of another loop, but not to one that fixes no tests', async () => {
  const loops =
    'loops: { fix-tests: {}, nightly: { steps: [{ uses: fix-tests }] }, docs: { steps: [{ prompt: Write. }] } }';
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script: fixer([fixAdd]) });
  const { ticket } = await admissionFor(world, loops);
  await ticket({ loop: 'nightly' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0 });

  world.editState((state) => void state.leases.pop());
  await ticket({ loop: 'docs' });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed' });
});

test.each([
  ['leaves its pull request open', () => {}, ['open']],
  ['makes GitHub close its pull request', (world) => world.repo.close(1), ['closed', 'open']],
])('after a force-push to a new root that %s, a proposal is rebuilt at no cost', async (_, react, pulls) => {
  const world = await useWorld({ files: maths('add'), script: fixer([fixAdd]) });
  const { branch } = await world.leash(['run']);
  const root = forcePushNewRoot(world);
  react(world);

  const { outputs } = await world.action(world.repo.events.workflowDispatch());
  expect(outputs).toMatchObject({ outcome: 'proposed', branch, 'spent-usd': '0.0000' });
  expect([world.repo.sha(`${branch}^`), world.repo.file('src/add.js', branch)]).toEqual([root, FIXES.add]);
  expect(world.repo.pulls.map(({ state }) => state)).toEqual(pulls);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0 });
});

test("after a force-push, another loop's proposal is rebuilt by the run that relies on it, and closing it turns its fix down for every loop", async () => {
  const world = await proposedByDocs();
  const root = forcePushNewRoot(world);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0, branch: DOCS });
  expect([world.repo.sha(`${DOCS}~2`), world.repo.pulls.length]).toEqual([root, 1]);
  expect(world.state()?.proposals).toMatchObject([{ loop: 'docs', base: root, head: world.repo.sha(DOCS) }]);

  world.repo.close(1);
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'failing',
    spentUsd: 0,
    reason: expect.stringContaining('a person closed'),
  });
});

test('failed runs of different loops count towards parking together', async () => {
  const loops = 'limits: { iterations: 1 }\nloops: { fix-tests: {}, nightly: { steps: [{ uses: fix-tests }] } }';
  const script = ({ role, turn }) =>
    role === 'verifier' ? approve() : [write('src/add.js', `${BUGS.add}//\n`), done('Tried.')][turn];
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script });
  for (const loop of ['fix-tests', 'nightly', 'fix-tests']) await world.leash(['run', loop]);
  expect(await world.leash(['run', 'nightly'])).toMatchObject({
    outcome: 'failing',
    spentUsd: 0,
    reason: expect.stringContaining('parked'),
  });
});

test('a live run on an older commit is left only the failures that it meets there', async () => {
  const loops = 'loops: { fix-tests: {}, nightly: { steps: [{ uses: fix-tests }] } }';
  const script = fixer([write('src/mul.js', FIXES.mul)]);
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script });
  await (await admissionFor(world, loops)).ticket({ loop: 'nightly' });
  world.push({ 'src/mul.js': BUGS.mul });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', remaining: ['adds'] });
});

test("a skipped run shows the proposal that holds the fix, and never another loop's unrelated one", async () => {
  const fix = 'steps: [{ uses: fix-tests }]';
  const loops = `loops: { fix-tests: {}, docs: { steps: [{ prompt: Write. }] }, nightly: { ${fix} }, idle: { ${fix}, if: 'false' } }`;
  const script = fixer([write('guide.md', 'Read me.\n')], [fixAdd]);
  const world = await useWorld({ files: { ...maths('add'), ...config(loops) }, script });
  for (const loop of ['docs', 'fix-tests']) await world.leash(['run', loop]);
  expect(await world.leash(['run', 'nightly'])).toMatchObject({ outcome: 'skipped', branch: 'leash/fix-tests/main' });
  expect(await world.leash(['run', 'idle'])).toMatchObject({ outcome: 'skipped', branch: null, pullRequest: null });
});

test.each([
  ['a shallow clone', (world) => world.leash(['run'], { cwd: world.clone('--depth=1') })],
  ['the Action', async (world) => (await world.action(world.repo.events.workflowDispatch())).outputs],
])('%s leaves a proposal alone after a push, and rebuilds it after an amend', async (_, run) => {
  const world = await useWorld({ files: maths('add'), script: fixer([fixAdd]) });
  const { machine, dir, repo } = world;
  world.push({ 'leaked.txt': 'A password.\n' });
  const { branch } = await world.leash(['run']);
  const head = repo.sha(branch);
  world.push({ 'README.md': 'A day later.\n' });
  expect([(await run(world)).outcome, repo.sha(branch)]).toEqual(['skipped', head]);

  machine.git(dir, 'reset', '--quiet', '--hard', 'HEAD~2');
  const amended = world.push({ 'README.md': 'No password.\n' });
  expect([(await run(world)).outcome, repo.sha(`${branch}^`)]).toEqual(['proposed', amended]);
  expect([repo.file('leaked.txt', branch), world.conversations('fixer')]).toEqual([null, 1]);
});

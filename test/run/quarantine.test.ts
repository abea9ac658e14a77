import { expect, test } from 'vitest';
import { comment, dashboard } from '../action/rig.ts';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { write } from '../support/model.ts';
import { config, FIXES, FLAKE, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const PROJECT = {
  'package.json': maths()['package.json'],
  'test/steady.test.js': testFile('steady', ''),
  ...config('release-after: 2\nloops:\n  look:\n    steps: [{ uses: triage }]\n'),
};
const wobbles = (body: string) => ({ 'test/wobble.test.js': testFile('wobbles', body) });
const quarantined = (world: World) => world.state()?.quarantine.map(({ name }) => name);

test('a flake is quarantined with its evidence, excused in any clone, and released after passes in a row', async () => {
  const world = await useWorld({ files: { ...PROJECT, ...FLAKE } });
  expect(await world.leash(['run', 'look'])).toMatchObject({ outcome: 'clean' });
  const cwd = world.clone();
  expect((await world.leash(['quarantine', 'list'], { cwd })).quarantine).toMatchObject([
    { name: 'wobbles', class: 'flaky', reruns: ['pass', 'fail', 'pass'], message: expect.stringContaining('wobbled') },
  ]);
  expect(await world.leash(['test'], { cwd })).toMatchObject({
    exitCode: 0,
    reason: 'The suite passes. The quarantine excused 1 failure.',
  });

  world.push(wobbles(''));
  await world.leash(['run', 'look']);
  expect(world.state()?.quarantine).toMatchObject([{ passes: 1 }]);
  expect((await world.leash(['run', 'look'])).notes.join()).toContain('Released from quarantine after 2 passes');
  expect(quarantined(world)).toEqual([]);
  expect(world.model.requests).toEqual([]);
});

test('a person adds and removes entries, which excuse neither a steady failure nor a broken file', async () => {
  const world = await useWorld({ files: { ...PROJECT, ...wobbles('assert.ok(false);') } });
  const awkward = '-x "$(id)" é';
  await world.leash(['quarantine', 'add', 'wobbles', '--file', './test/wobble.test.js', '--reason', 'Needs a network']);
  await world.cli(['quarantine', 'add', '--', awkward]);
  expect(quarantined(world)).toEqual(['wobbles', awkward]);
  expect((await world.cli(['quarantine'])).stdout).toContain('Needs a network');
  expect((await world.cli(['quarantine', 'remove', '--', awkward])).exitCode).toBe(0);
  expect(await world.leash(['quarantine', 'remove', 'wobble'])).toMatchObject({ exitCode: 2 });

  const run = await world.leash(['run', 'look']);
  expect(run).toMatchObject({
    outcome: 'failing',
    failures: [{ class: 'real', quarantined: true, confirmations: 10 }],
  });
  expect(run.notes.join()).toContain('now fails every time: wobbles');
  expect(quarantined(world)).toEqual([]);

  await world.leash(['quarantine', 'add', 'test/wobble.test.js']);
  writeFiles(world.dir, { 'test/wobble.test.js': 'not JavaScript' });
  expect(await world.leash(['test'])).toMatchObject({ exitCode: 1, failures: [{ name: 'test/wobble.test.js' }] });
});

test("neither a mass failure nor a branch's own flake is quarantined", async () => {
  const outage = `import { existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
const isUp = existsSync(process.env.HOME + '/up');
writeFileSync(process.env.HOME + '/up', '');
for (let n = 0; n < 21; n++) test('query ' + n, () => { if (!isUp) throw new Error('The database is down'); });`;
  const world = await useWorld({ files: { ...PROJECT, 'test/outage.test.js': outage } });
  const mass = await world.leash(['run', 'look']);
  expect(mass.failures.map((failure) => failure.class)).toEqual(Array(21).fill('flaky'));
  expect(mass.notes.join()).toContain('nothing is quarantined after a mass failure');
  expect(quarantined(world)).toEqual([]);

  world.machine.git(world.dir, 'switch', '--quiet', '--create', 'feature');
  world.push(FLAKE);
  expect((await world.leash(['run', 'look'])).failures).toMatchObject([{ class: 'flaky', introduced: true }]);
  expect(quarantined(world)).toEqual([]);
});

test('a test that a person quarantined by name does not get a fix refused', async () => {
  // It passes in the first suite run, and fails from then on.
  const fading = testFile(
    'wobbles',
    "const file = process.env.HOME + '/seen';\n  appendFileSync(file, '.');\n  assert.ok(statSync(file).size === 1);",
    "import { appendFileSync, statSync } from 'node:fs';\n",
  );
  const script = fixer([write('src/add.js', FIXES.add)]);
  const world = await useWorld({ files: { ...maths('add'), 'test/wobble.test.js': fading }, script });
  await world.leash(['quarantine', 'add', 'wobbles']);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 1 }] });
});

test('a test that a hunt quarantined stays until it passes in the condition that made it fail', async () => {
  const world = await useWorld({ files: { ...PROJECT, ...wobbles("assert.ok(process.env.TZ !== 'Asia/Tokyo');") } });
  await world.leash(['quarantine', 'add', 'wobbles']);
  const found = {
    condition: { timeZone: 'Asia/Tokyo' },
    scope: 'alone',
    rate: { failed: 5, runs: 5 },
    rerunsPassed: 0,
  };
  world.editState(({ quarantine }) => Object.assign(quarantine[0], found));
  await world.leash(['run', 'look']);
  await world.leash(['run', 'look']);
  expect((await world.leash(['quarantine', 'list'])).quarantine).toMatchObject([
    { name: 'wobbles', passes: 0, history: { runs: 2, failures: 0 }, trend: 'unknown', ageDays: 0 },
  ]);

  world.push(wobbles(''));
  await world.leash(['run', 'look']);
  await world.leash(['run', 'look']);
  expect(quarantined(world)).toEqual([]);
});

test('the list, the status and the dashboard put the test that failed the most runs first', async () => {
  const world = await useWorld({ files: PROJECT });
  for (const name of ['mild', 'severe']) await world.leash(['quarantine', 'add', name]);
  const seen = { runs: 3, failures: 2, recent: 'fpf', firstSeen: '2020-01-01T00:00:00.000Z', lastSeen: null };
  world.editState(({ quarantine }) => Object.assign(quarantine[1], { history: seen }));
  await world.action(comment(world, world.repo.openIssue({ title: 'Flakes' }).number, '/loop-stop'));

  const ranked = /severe.*2 of 3.*too few runs.*\d+ days.*\n.*mild.*no runs yet.*under a day/;
  expect((await world.cli(['quarantine', 'list'])).stdout).toMatch(ranked);
  expect((await world.cli(['status'])).stdout).toMatch(ranked);
  expect(dashboard(world)[0].body).toMatch(ranked);
});

// A target is paid for once, even if its name is not the same from one run to the next.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { config, FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const LOOPS = config('loops: { fix-tests: {}, nightly: { steps: [{ uses: fix-tests }] } }');
const ADDS = maths()['test/add.test.js'];
const named = (expression: string) => ({ 'test/add.test.js': ADDS.replace('"adds"', expression) });
const RANDOM = named("'adds on port ' + String(Math.random()).slice(2)");

test('a waiting fix counts for every loop after its test is renamed and moved, and is withdrawn once that is deleted', async () => {
  const world = await useWorld({ files: { ...maths('add'), ...LOOPS }, script: fixer([fixAdd]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed' });
  world.push({ 'test/add.test.js': null, 'test/sum.test.js': ADDS.replace('adds', 'sums two numbers') });
  for (const loop of ['fix-tests', 'nightly']) {
    expect(await world.leash(['run', loop])).toMatchObject({ outcome: 'skipped', spentUsd: 0 });
  }
  expect(world.repo.pulls).toMatchObject([{ state: 'open' }]);

  // It must not be taken for the fix of another failure.
  world.push({ 'test/sum.test.js': null, 'src/mul.js': maths('mul')['src/mul.js'] });
  world.script(fixer([write('src/mul.js', FIXES.mul)]));
  const report = await world.leash(['run']);
  expect(report).toMatchObject({ outcome: 'proposed' });
  expect(report.notes.join()).toContain('What it fixes no longer fails without it.');
});

test.each([
  ['a random port', RANDOM, { 'README.md': 'A day later.\n' }],
  ['the date', named("'adds on 2026-03-01'"), named("'adds on 2026-03-02'")],
])('a test with %s in its name is fixed once, and stays turned down', async (_, first, nextDay) => {
  const world = await useWorld({ files: { ...maths('add'), ...first }, script: fixer([fixAdd]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', failures: [{ class: 'real' }] });
  world.push(nextDay);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0 });
  world.repo.close(1);
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0, reason: expect.stringContaining('a person closed') });
});

test('a test with a random name is parked after three runs', async () => {
  const files = { ...maths('add'), ...RANDOM, ...config('limits: { iterations: 1 }') };
  const world = await useWorld({ files, script: fixer([]) });
  for (let run = 0; run < 3; run++) {
    world.script(fixer([]));
    expect((await world.leash(['run'])).spentUsd).toBeGreaterThan(0);
  }
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0, reason: expect.stringContaining('parked') });
});

test('a flaky test with a random name is quarantined once, and `leash test` excuses it', async () => {
  const files = maths();
  const world = await useWorld({ files: { ...files, 'test/wobble.test.js': WOBBLES } });
  await world.leash(['run']);
  expect(await world.leash(['test'])).toMatchObject({ outcome: 'clean', failures: [{ quarantined: true }] });
  await world.leash(['run']);
  expect(world.state().quarantine).toHaveLength(1);
});

/** It passes one time in four. It counts in HOME. */
const WOBBLES = `import assert from 'node:assert/strict';
import { appendFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
const file = process.env.HOME + '/wobbles';
test('wobbles ' + Math.random(), () => {
  appendFileSync(file, '.');
  assert.ok(statSync(file).size % 4 === 3);
});
`;

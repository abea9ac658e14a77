// `leash hunt`, and the recipe of the same name.
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/recipes/index.ts';
import { Interrupted } from '../../src/system/errors.ts';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { config, maths, testFile } from '../support/projects.ts';

// At this moment, Kiritimati alone has reached the next day.
const dates = (getter: string) => ({
  'test/date.test.js': testFile('keeps the date', `assert.equal(new Date('2020-01-01T10:05Z').${getter}(), 1);`),
});
const [LOCAL, UTC] = [dates('getDate'), dates('getUTCDate')];
const PACKAGE = { 'package.json': maths()['package.json'] };
const HUNT = config('loops:\n  hunt:\n    steps: [{ uses: hunt, runs: 2 }]\n');
const FOUND = { name: 'keeps the date', class: 'flaky', condition: { timeZone: 'Pacific/Kiritimati' } };
const NO_KEY = { env: { ANTHROPIC_API_KEY: undefined } };

test('the command hunts in the working tree, with no key, and writes no state', async () => {
  const world = await useWorld({ files: { ...PACKAGE, ...UTC } });
  expect(await world.leash(['hunt', '--runs', '2'], NO_KEY)).toMatchObject({ exitCode: 0, outcome: 'clean' });

  writeFiles(world.dir, LOCAL);
  const report = await world.leash(['hunt', '--runs', '2'], NO_KEY);
  expect(report).toMatchObject({
    exitCode: 1,
    failures: [{ ...FOUND, reproduce: expect.stringContaining('TZ=Pacific/Kiritimati') }],
  });
  expect(report.stderr).toContain('Run 1, as usual: 1 passed, 0 failed.');
  expect(world.state()).toBeNull();

  const stop = new AbortController();
  const onLog = (log: string) => log.includes('Run 3') && stop.abort(new Interrupted('cancelled', 'Stopped.'));
  expect(await world.leash(['hunt'], { signal: stop.signal, onLog })).toMatchObject({
    outcome: 'stopped',
    failures: [FOUND],
  });

  for (const flags of ['--runs=0', '--runs=many', '--time=5']) {
    expect(await world.cli(['hunt', flags])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('It must') });
  }
});

test('the recipe quarantines what it finds, except a test that always fails, and only on the default branch', async () => {
  const world = await useWorld({ files: { ...maths('add'), ...LOCAL, ...HUNT } });
  world.machine.git(world.dir, 'switch', '--quiet', '--create', 'topic');
  world.push({ 'notes.txt': '' });
  const failures = [{ name: 'adds', class: 'real' }, FOUND];
  expect(await world.leash(['run', 'hunt'], NO_KEY)).toMatchObject({ failures });
  expect(world.state()?.quarantine).toEqual([]);

  world.machine.git(world.dir, 'switch', '--quiet', '-');
  expect(await world.leash(['run', 'hunt'], NO_KEY)).toMatchObject({
    reason: 'Found 1 real failure; quarantined 1 flaky test.',
    failures,
  });
  expect(world.state()?.quarantine).toMatchObject([FOUND]);
  expect(world.model.requests).toEqual([]);
});

test('what a commit has made unstable in one condition is a regression, until it is stable in that condition', async () => {
  const world = await useWorld({ files: { ...PACKAGE, ...UTC, ...HUNT } });
  await world.leash(['run', 'triage']);
  const culprit = world.push(LOCAL);
  const failing = { outcome: 'failing', failures: [{ ...FOUND, introduced: true, culprit }] };
  expect(await world.leash(['run', 'hunt'])).toMatchObject(failing);
  expect(world.state()?.quarantine).toEqual([]);

  world.push({ 'notes.txt': '' });
  expect(await world.leash(['run', 'triage'])).toMatchObject(failing);
  world.push(UTC);
  expect(await world.leash(['run', 'triage'])).toMatchObject({ outcome: 'clean', failures: [] });
});

test.each([
  ['hunt: { on: { pull-request: true } }', 'cannot start hunt'],
  ['look: { steps: [{ uses: triage, runs: 5 }] }', 'only for a step that hunts'],
])('the config refuses %s', (loop, message) => {
  expect(() => parseConfig({ path: 'leash.yml', text: `loops:\n  ${loop}\n` })).toThrow(message);
});

// `leash hunt`, and the recipe of the same name.
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/recipes/index.ts';
import { Interrupted } from '../../src/system/errors.ts';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { maths } from '../support/projects.ts';

const cart = (cleanUp: string) => ({
  'test/cart.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
const cart = [];
test('starts empty', () => assert.equal(cart.length, 0));
test('adds an item', () => { cart.push('tea'); ${cleanUp} });
`,
});
const [POLLUTED, TIDY] = [cart(''), cart('cart.pop();')];
const PACKAGE = { 'package.json': maths()['package.json'] };
const VICTIM = { name: 'starts empty', class: 'order-dependent', polluter: 'adds an item' };
const NO_KEY = { env: { ANTHROPIC_API_KEY: undefined } };

test('the command hunts in the working tree, with no key, and writes no state', async () => {
  const world = await useWorld({ files: { ...PACKAGE, ...TIDY } });
  expect(await world.leash(['hunt', '--runs', '3'], NO_KEY)).toMatchObject({ exitCode: 0, outcome: 'clean' });

  writeFiles(world.dir, POLLUTED);
  const report = await world.leash(['hunt', '--runs', '3'], NO_KEY);
  expect(report).toMatchObject({ exitCode: 1, failures: [{ ...VICTIM, rate: { failed: 4, runs: 4 } }] });
  expect(report.stderr).toContain('Run 2, in reversed order');
  expect(world.state()).toBeNull();

  const stop = new AbortController();
  const onLog = (log: string) => log.includes('Run 3') && stop.abort(new Interrupted('cancelled', 'Stopped.'));
  expect(await world.leash(['hunt'], { signal: stop.signal, onLog })).toMatchObject({
    outcome: 'stopped',
    failures: [VICTIM],
  });

  for (const flags of ['--runs=0', '--runs=many', '--time=5']) {
    expect(await world.cli(['hunt', flags])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('It must') });
  }
});

test('the recipe quarantines what it finds, except a test that always fails, and only on the default branch', async () => {
  const world = await useWorld({ files: { ...maths('add'), ...POLLUTED } });
  world.machine.git(world.dir, 'switch', '--quiet', '--create', 'topic');
  world.push({ 'notes.txt': '' });
  const failures = [{ name: 'adds', class: 'real' }, VICTIM];
  expect(await world.leash(['run', 'hunt'], NO_KEY)).toMatchObject({ failures });
  expect(world.state()?.quarantine).toEqual([]);

  world.machine.git(world.dir, 'switch', '--quiet', '-');
  expect(await world.leash(['run', 'hunt'], NO_KEY)).toMatchObject({
    reason: 'Found 1 real failure; quarantined 1 flaky test.',
    failures,
  });
  expect(world.state()?.quarantine).toMatchObject([VICTIM]);
  expect(world.model.requests).toEqual([]);
});

test('a pull request cannot start the recipe', () => {
  const text = 'loops:\n  hunt:\n    on: { pull-request: true }\n';
  expect(() => parseConfig({ path: 'leash.yml', text })).toThrow('cannot start hunt');
});

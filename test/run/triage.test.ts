import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { BUGS, config, maths, testFile } from '../support/projects.ts';

const AWKWARD = '-x "it\'s" $(touch pwned) [a+] é';

test('triages uncommitted suites from a subfolder, with no commit, no key and no remote in reach', async () => {
  const world = await useWorld({
    files: {
      ...config('tests:\n  - { dir: web, runner: node }\n  - { dir: my api, runner: mocha }\n'),
      'web/odd.test.mjs': testFile(AWKWARD, 'assert.ok(false);'),
      'my api/test/order.js': `let dirty;
it('tidy', () => {});
it('pollutes', () => { dirty = true; });
it('victim', () => require('node:assert').ok(!dirty));`,
    },
  });
  const { machine, dir } = world;
  rmSync(join(dir, '.git'), { recursive: true });
  machine.git(dir, 'init', '--quiet');
  machine.git(dir, 'remote', 'add', 'origin', join(machine.root, 'gone.git'));
  const before = machine.git(dir, 'status', '--porcelain', '--untracked-files=all');

  const options = { cwd: join(dir, 'web'), env: { ANTHROPIC_API_KEY: undefined } };
  const report = await world.leash(['triage', '--reruns', '2'], options);
  expect(report).toMatchObject({ exitCode: 1, outcome: 'failing', tests: { passed: 2, failed: 2 } });
  expect(report.failures).toMatchObject([
    { name: AWKWARD, file: 'web/odd.test.mjs', class: 'real', reruns: ['fail', 'fail'], confirmations: 0 },
    { name: 'victim', file: 'my api/test/order.js', class: 'order-dependent', polluter: 'pollutes' },
  ]);
  expect(machine.git(dir, 'status', '--porcelain', '--untracked-files=all')).toBe(before);
  expect(world.litter()).toEqual([]);

  // What cannot work is refused before the suite is run.
  for (const [args, cause] of [
    [['triage', '--culprit'], 'no commit'],
    [['triage', '--base', 'main'], '--base main names no commit'],
    [['test'], 'Could not reach the remote'],
  ] as const) {
    const refused = await world.leash([...args]);
    expect(refused).toMatchObject({ exitCode: 2, reason: expect.stringContaining(cause), stderr: '' });
  }
});

test('three reruns say what they do not prove, and --confirm finds the flake that they miss', async () => {
  const body =
    "const file = process.env.HOME + '/runs';\n  appendFileSync(file, '.');\n  assert.ok(statSync(file).size > 9);";
  const unlucky = testFile('unlucky', body, "import { appendFileSync, statSync } from 'node:fs';");
  const world = await useWorld({ files: { 'package.json': maths()['package.json'], 'a.test.js': unlucky } });

  const plain = await world.leash(['triage']);
  expect(plain.failures).toMatchObject([{ class: 'real', reruns: ['fail', 'fail', 'fail'], confirmations: 0 }]);
  expect(plain.notes).toEqual([expect.stringMatching(/once in 8\. `--confirm`/)]);

  const confirmed = await world.leash(['triage', '--confirm']);
  expect(confirmed).toMatchObject({ exitCode: 0, notes: [], failures: [{ class: 'flaky', confirmations: 2 }] });
  expect(world.state()).toBeNull();
});

test('--base and --culprit look back from a shallow clone, and leave it where it was', async () => {
  const world = await useWorld({ files: maths() });
  const { machine } = world;
  const culprit = world.push({ 'src/add.js': BUGS.add });
  world.push({ 'README.md': 'Maths' });
  const cwd = world.clone('--depth=1');
  writeFiles(cwd, { 'src/mul.js': BUGS.mul });
  const place = () => machine.git(cwd, 'status', '--porcelain=v2', '--branch');
  const before = place();

  const report = await world.leash(['triage', '--reruns', '1', '--base', 'origin/main', '--culprit'], { cwd });
  expect(report.failures).toMatchObject([
    { name: 'adds', introduced: false, culprit },
    { name: 'multiplies', introduced: true, culprit: null },
  ]);
  expect(report.notes.join()).toContain('multiplies');
  expect(place()).toBe(before);
});

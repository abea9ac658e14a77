// The fixer does not grade itself. This is also the main job on the command line, from a red suite to a pull request.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { done, write } from '../support/model.ts';
import { survivors } from '../support/processes.ts';
import { BUGS, FIXES, FLAKE, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const BRANCH = 'leash/fix-tests/main';

test('a real failure is fixed and proposed, a flaky one is quarantined, and neither is paid for again', async () => {
  const weaken = write('test/add.test.js', testFile('adds', 'assert.ok(true);'));
  const script = fixer([weaken, done('Loosened the test.')], [fixAdd, done('`add` subtracted.')]);
  const world = await useRealWorld({ files: { ...maths(), ...FLAKE }, script });
  const { repo, model, machine, dir } = world;
  const culprit = world.push({ 'src/add.js': BUGS.add });
  const head = world.push({ 'README.md': 'Maths.\n' });

  const run = await world.leash(['run']);
  expect(run).toMatchObject({
    exitCode: 0,
    version: 1,
    outcome: 'proposed',
    reason: 'Fixed 1 real failure; quarantined 1 flaky test.',
    tests: { passed: 1, failed: 2, skipped: 0 },
    failures: [
      { name: 'adds', file: 'test/add.test.js', class: 'real', reruns: ['fail', 'fail', 'fail'], culprit },
      { name: 'wobbles', class: 'flaky', reruns: ['pass', 'fail', 'pass'], polluter: null },
    ],
    steps: [{ id: 'fix-tests', outcome: 'proposed', iterations: 2, stop: null }],
    branch: BRANCH,
    pullRequest: `${repo.url}/pull/1`,
  });
  expect(run.notes.join()).toContain('The verifier could only read');
  expect(run.spentUsd).toBeCloseTo(model.billedUsd(), 6);
  expect(run.stderr).toMatch(/iteration 2 of at most 5[\s\S]*\$0\.\d\d of \$5\.00/);

  expect(repo.sha('main')).toBe(head);
  expect(repo.git('diff', '--name-only', head, BRANCH)).toBe('src/add.js');
  expect(repo.git('rev-parse', `${BRANCH}^`)).toBe(head);
  expect(repo.pull(1)).toMatchObject({ head: BRANCH, base: 'main', title: 'Fix the failing test "adds"' });
  for (const part of [
    'fail, fail, fail',
    culprit.slice(0, 7),
    '`add` subtracted.',
    '1 passed, 2 failed',
    'fixes the cause',
    '**The verifier only read** the patch',
    '`wobbles`',
    'Its commits cost $0.',
  ]) {
    expect(repo.pull(1).body).toContain(part);
  }

  const second = model.requests.find(({ role, conversation }) => role === 'fixer' && conversation === 1);
  expect(second?.turn).toBe(0);
  expect(second?.prompt).toMatch(new RegExp(`${culprit}.*Loosened the test.*existing tests`, 's'));
  const verifier = model.requests.filter(({ role }) => role === 'verifier');
  expect(verifier).toHaveLength(1);
  expect(JSON.stringify(verifier[0]?.body)).not.toContain('subtracted');

  expect(machine.git(dir, 'status', '--porcelain', '--branch')).toBe('## main');
  expect(readFileSync(join(dir, 'src/add.js'), 'utf8')).toBe(BUGS.add);
  expect([survivors(machine), world.litter(), world.state()?.leases]).toEqual([[], [], []]);

  const paid = model.requests.length;
  const elsewhere = { cwd: world.clone('--depth=1') };
  expect(await world.leash(['run'], elsewhere)).toMatchObject({
    exitCode: 0,
    outcome: 'skipped',
    spentUsd: 0,
    pullRequest: run.pullRequest,
  });
  expect([model.requests.length, repo.pulls.length]).toEqual([paid, 1]);
  expect(await world.leash(['status'], elsewhere)).toMatchObject({
    quarantine: [{ name: 'wobbles' }],
    spend: { day: { spentUsd: run.spentUsd, reservedUsd: 0, capUsd: 20 } },
    proposals: [{ branch: BRANCH, fixes: 1 }],
    recent: [{ outcome: 'skipped' }, { outcome: 'proposed' }],
  });
});

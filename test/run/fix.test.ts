// The main job on the command line, from a red suite to a pull request.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { approve, bash, blocked, done, refuse, say, write } from '../support/model.ts';
import { survivors } from '../support/processes.ts';
import { BUGS, config, FIXES, FLAKE, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const BRANCH = 'leash/fix-tests/main';

test('a real failure is fixed and proposed, a flaky one is quarantined, and neither is paid for again', async () => {
  const weaken = write('test/add.test.js', testFile('adds', 'assert.ok(true);'));
  const script = fixer([weaken, done('Loosened the test.')], [fixAdd, done('`add` subtracted.')]);
  const world = await useWorld({ files: { ...maths(), ...FLAKE }, script });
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
    'mends the cause',
    '`wobbles`',
    'Cost: $0.',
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

test.each([
  ['green', maths(), 'The suite is green.'],
  ['flaky-only', { ...maths(), ...FLAKE }, 'Nothing real is failing; quarantined 1 flaky test.'],
])('a %s run needs no key, makes no model request and starts no agent', async (_, files, reason) => {
  const world = await useWorld({ files });
  const spies = world.machine.repository({ claude: '#!/bin/sh\ntouch "$0.ran"\n', npm: '#!/bin/sh\ntouch "$0.ran"\n' });
  const env = { ANTHROPIC_API_KEY: undefined, PATH: `${spies}:${world.env.PATH}` };
  expect(await world.leash(['run'], { env })).toMatchObject({
    exitCode: 0,
    outcome: 'clean',
    reason,
    spentUsd: 0,
    branch: null,
  });
  expect(world.model.requests).toEqual([]);
  expect(['claude.ran', 'npm.ran'].filter((name) => existsSync(join(spies, name)))).toEqual([]);
  expect(world.repo.branches()).toEqual(['main']);
});

test('ralph-claude-code#141: a fixer that commits the same diff twice is stopped, while a flaky test fails differently each time', async () => {
  const wrong = 'export const add = (a, b) => a - b - 1;\n';
  const commit = bash('git -c user.name=a -c user.email=a@example.com commit -qam try');
  const world = await useWorld({
    files: { ...maths('add'), ...FLAKE },
    script: fixer([write('src/add.js', wrong), commit]),
  });
  const run = await world.leash(['run']);
  expect(run).toMatchObject({
    exitCode: 1,
    outcome: 'stopped',
    branch: null,
    steps: [{ iterations: 2, stop: 'no-progress' }],
  });
  expect([world.conversations('fixer'), world.conversations('verifier'), world.repo.branches()]).toEqual([
    2,
    0,
    ['main'],
  ]);

  // The note's own command gives a person the best patch.
  const command = /`(git fetch .*)`/.exec(run.notes.join('\n'))?.[1];
  const copy = world.clone();
  world.machine.git(copy, 'remote', 'set-url', 'origin', world.repo.gitDir);
  world.machine.git(copy, '-c', `alias.keep=!${command}`, 'keep');
  expect(readFileSync(join(copy, 'src/add.js'), 'utf8')).toBe(wrong);
});

test("a verifier's refusal goes to the next iteration, and the same tree is not put to it twice", async () => {
  const hardCoded = write('src/add.js', 'export const add = (a, b) => (a === 2 && b === 3 ? 5 : a - b);\n');
  const world = await useWorld({ files: maths('add') });
  world.script((request) => {
    if (request.role === 'fixer') return fixer([hardCoded])(request);
    return request.conversation === 0 ? refuse('It special-cases 2 and 3.') : approve();
  });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'stopped',
    steps: [{ iterations: 2, stop: 'no-progress' }],
  });
  expect(world.model.requests.at(-1)?.prompt).toContain('It special-cases 2 and 3.');
  expect([world.conversations('verifier'), world.repo.branches()]).toEqual([1, ['main']]);
});

test('no verdict is an error, never a pass', async () => {
  const world = await useWorld({ files: maths('add') });
  world.script((request) => (request.role === 'fixer' ? fixer([fixAdd])(request) : say('Looks fine to me.')));
  const run = await world.leash(['run']);
  expect(run).toMatchObject({ exitCode: 2, outcome: 'error', reason: expect.stringContaining('without a verdict') });
  expect([world.repo.branches(), world.state()?.saved.length]).toEqual([['main'], 1]);
});

test("the fixer's way out ends the step with its explanation", async () => {
  const world = await useWorld({ files: maths('add'), script: fixer([blocked('The test expects the wrong sum.')]) });
  expect(await world.leash(['run'])).toMatchObject({
    exitCode: 1,
    outcome: 'stopped',
    reason: 'The test expects the wrong sum.',
    steps: [{ iterations: 1, stop: 'needs-human' }],
  });
  expect(world.model.requests).toHaveLength(1);
});

test('iterations and turns are finite, even for a fixer that never ends', async () => {
  const files = { ...maths('add'), ...config('limits: { iterations: 2, turns: 3 }') };
  const world = await useWorld({ files, script: () => bash('echo "// again" >> src/add.js') });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'stopped',
    steps: [{ iterations: 2, stop: 'iterations' }],
  });
  expect(world.model.requests).toHaveLength(6);
});

test('with edit-tests a test may change, and the pull request says so first', async () => {
  const wrongTest = testFile('adds', 'assert.equal(add(2, 3), 6);', "import { add } from '../src/add.js';\n");
  const files = {
    ...maths(),
    'test/add.test.js': wrongTest,
    ...config('loops: { fix-tests: { steps: { uses: fix-tests, edit-tests: true } } }'),
  };
  const world = await useWorld({ files, script: fixer([write('test/add.test.js', wrongTest.replace('6', '5'))]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed' });
  expect(world.repo.pull(1).body).toMatch(/^> \[!WARNING\]\n> \*\*This changes existing tests.*test\/add\.test\.js/);
});

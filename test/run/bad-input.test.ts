// Each of these works or gives one clear message, and leaves no lease, process or temporary folder behind.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { apiError, write } from '../support/model.ts';
import { survivors } from '../support/processes.ts';
import { BUGS, config, FIXES, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const script = fixer([write('src/add.js', FIXES.add)]);
const red = maths('add');

function expectTidy(world: World) {
  expect([world.state()?.leases ?? [], survivors(world.machine), world.litter()]).toEqual([[], [], []]);
}

test.each([
  [
    'a rejected key',
    { files: red, script: () => apiError(401, 'invalid x-api-key') },
    {},
    /rejected.*ANTHROPIC_API_KEY|ANTHROPIC_API_KEY.*rejected/,
  ],
  ['no credit', { files: red, script: () => apiError(400, 'Your credit balance is too low') }, {}, /credit/i],
  ['no test runner', { files: { 'README.md': 'Empty.\n' } }, {}, /no test suite.*tests\.runner/],
  ['no tests', { files: { 'package.json': red['package.json'] } }, {}, /no tests[\s\S]*tests\.command/],
  ['a missing report', { files: config('tests: { runner: junit, command: "true", report: out.xml }') }, {}, /out\.xml/],
  [
    'a failing set-up',
    { files: { ...red, ...config('setup: echo no disk; exit 3') } },
    {},
    /exited with code 3[\s\S]*no disk/,
  ],
  [
    'a mistyped key',
    { files: config('limits:\n  ust: 3') },
    {},
    /^\.github\/leash\.yml:2: limits\.ust .*Did you mean "usd"\?$/,
  ],
  ['a token that may not push', { files: red, github: {} }, 'readOnly', /contents: write/],
  [
    'an unknown skill',
    { files: { ...red, ...config('loops: { fix-tests: { steps: { skill: /tidy } } }') } },
    {},
    /no skill \/tidy/,
  ],
])('%s', async (_, options, env, reason) => {
  const world = await useWorld(options);
  const run = await world.leash(['run'], {
    env: env === 'readOnly' ? { GITHUB_TOKEN: world.github.tokens.readOnly } : env,
  });
  expect(run).toMatchObject({ exitCode: 2, outcome: 'error', reason: expect.stringMatching(reason), spentUsd: 0 });
  expect(world.state()?.attempts ?? []).toEqual([]);
  expectTidy(world);
});

test('with no remote, the branch and the state stay in the clone', async () => {
  const world = await useWorld({ files: red, script });
  const { machine, dir } = world;
  machine.git(dir, 'remote', 'remove', 'origin');
  const run = await world.leash(['run']);
  expect(run).toMatchObject({
    outcome: 'proposed',
    pullRequest: null,
    notes: expect.arrayContaining([expect.stringContaining('no remote')]),
  });
  expect(machine.git(dir, 'diff', '--name-only', 'main', `${run.branch}`)).toBe('src/add.js');
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped' });
  expectTidy(world);
});

test('a shallow clone is deepened to find the culprit, and uncommitted work is left alone', async () => {
  const world = await useWorld({ files: maths(), script });
  const culprit = world.push({ 'src/add.js': BUGS.add });
  world.push({ 'README.md': 'Later.\n' });
  const cwd = world.clone('--depth=1');
  world.machine.git(cwd, 'mv', 'README.md', 'DRAFT.md');
  const run = await world.leash(['run'], { cwd });
  expect(run).toMatchObject({
    outcome: 'proposed',
    failures: [{ culprit }],
    notes: expect.arrayContaining([expect.stringContaining('Uncommitted')]),
  });
  expect(world.machine.git(cwd, 'status', '--porcelain')).toBe('R  README.md -> DRAFT.md');
  expectTidy(world);
});

test.each([
  ['is of a newer format', '{ "version": 3 }', /format 3.*Upgrade Leash/],
  ['is not JSON', '<<<<<<<', /cannot be read.*not JSON/],
  ['lacks its ledger', '{ "version": 1 }', /cannot be read/],
])('state that %s is refused, and never overwritten', async (_, text, reason) => {
  const world = await useWorld({ files: red });
  world.editState(() => text);
  for (const command of ['run', 'stop', 'test']) {
    expect(await world.leash([command])).toMatchObject({ exitCode: 2, reason: expect.stringMatching(reason) });
  }
  expect(world.repo.file('state.json', 'refs/leash/state')).toBe(text);
});

test('a command that is given wrongly says what is wrong', async () => {
  const world = await useWorld({ files: maths() });
  const cases: [string[], RegExp][] = [
    [['run', 'fix-test'], /no loop "fix-test"\. Did you mean "fix-tests"/],
    [['run', '--usd', '0'], /must be above 0/],
    [['triage', '--reruns', 'many'], /must be a whole number/],
    [['triage', '--base', 'nowhere'], /nowhere names no commit/],
    [['goal', 'Do it'], /--until/],
    [['stop', 'fix-test'], /Did you mean "fix-tests"/],
    [['publish'], /no record of any run/],
    [['frobnicate'], /unknown command/],
  ];
  for (const [args, reason] of cases) {
    expect(await world.leash(args), args.join(' ')).toMatchObject({
      exitCode: 2,
      outcome: 'error',
      reason: expect.stringMatching(reason),
    });
    expect(world.state()).toBeNull();
  }
});

test('outside a repository, and with a remote that cannot be reached', async () => {
  const world = await useWorld({ files: red });
  const outside = await world.leash(['run'], { cwd: world.machine.folder('empty') });
  expect(outside).toMatchObject({ exitCode: 2, reason: expect.stringContaining('must be run in a git repository') });
  world.machine.git(world.dir, 'remote', 'set-url', 'origin', world.machine.folder('gone'));
  expect(await world.leash(['run'])).toMatchObject({
    exitCode: 2,
    reason: expect.stringContaining('Could not reach the remote'),
  });
});

test('a required sandbox that does not work fails the run before its set-up', async () => {
  const files = { ...red, ...config('sandbox: required\nsetup: touch "$HOME/set-up"') };
  const world = await useWorld({ files, script });
  const broken = world.machine.folder('broken');
  writeFiles(broken, { bwrap: '#!/bin/sh\necho No namespaces. >&2\nexit 1\n' });
  expect(await world.leash(['run'], { env: { PATH: `${broken}:${world.env.PATH}` } })).toMatchObject({
    exitCode: 2,
    reason: expect.stringMatching(/"sandbox: required".*bubblewrap does not work here \(No namespaces\.\)/),
    failures: [],
  });
  expect(existsSync(join(world.env.HOME, 'set-up'))).toBe(false);
  expect(world.model.requests).toEqual([]);
  expect(world.state()).toMatchObject({ leases: [], ledger: [], attempts: [] });
  expectTidy(world);
});

test('a run with no key says so, and still reports what it had found', async () => {
  const world = await useWorld({ files: red });
  expect(await world.leash(['run'], { env: { ANTHROPIC_API_KEY: undefined } })).toMatchObject({
    exitCode: 2,
    outcome: 'error',
    reason: expect.stringMatching(/ANTHROPIC_API_KEY/),
    spentUsd: 0,
    tests: { passed: 1, failed: 1 },
    failures: [{ name: 'adds', class: 'real' }],
  });
  expect(world.state()?.attempts ?? []).toEqual([]);
  expectTidy(world);
});

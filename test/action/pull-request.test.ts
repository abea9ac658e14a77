// A pull request's automatic triage, by the Action.
import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { offersFix } from '../../src/github/checks.ts';
import { Handoff } from '../../src/run/handoff.ts';
import { useWorld } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { BUGS, config, FIXES, FLAKE, maths } from '../support/projects.ts';
import { expectInert, HOSTILE, HOSTILE_FLAKE, HOSTILE_TEST } from './hostile.ts';
import { comment, dashboard, jobsFor, openPull, replies } from './rig.ts';

const NEW_FLAKE = { 'test/teeter.test.js': FLAKE['test/wobble.test.js']?.replaceAll('wobbles', 'teeters') ?? '' };

test('one comment and a check tell what is introduced, already failing and flaky, all as text', async () => {
  const world = await useWorld({ files: { ...maths('mul'), ...HOSTILE_TEST, ...HOSTILE_FLAKE } });
  const { repo } = world;
  const lenient = config('tests: { runner: node, command: node --test test/none.test.js }\n');
  const { number, headSha } = openPull(world, { 'src/add.js': BUGS.add, ...NEW_FLAKE, ...lenient });
  const opened = repo.events.pullRequest(number);

  const red = await world.action(opened);
  expect(red, red.log).toMatchObject({ exitCode: 1, outputs: { outcome: 'failing', 'spent-usd': '0.0000' } });
  expect(repo.checks).toMatchObject([{ name: 'Leash triage', sha: headSha, conclusion: 'failure' }]);
  expect(repo.checks[0]?.annotations.map((it) => [it.path, it.start_line, it.annotation_level, it.title])).toEqual([
    ['test/add.test.js', 5, 'failure', expect.stringMatching(/^real: adds /)],
    ['test/mul.test.js', 5, 'notice', 'real: multiplies'],
    ['test/teeter.test.js', 5, 'failure', 'flaky: teeters'],
    ['test/wobble.test.js', 5, 'notice', expect.stringMatching(/^flaky: wobbles /)],
  ]);
  const sections = /Introduced here.*adds.*teeters.*on the base.*multiplies.*Flaky.*wobbles/s;
  expect(replies(world, number)).toEqual([expect.stringMatching(sections)]);
  expect(red.summary).toMatch(sections);
  expect(world.state()?.quarantine.map(({ name }) => name)).toEqual([`wobbles ${HOSTILE}`]);
  expect(dashboard(world)).toMatchObject([{ body: expect.stringMatching(/Quarantine.*wobbles/s) }]);
  expectInert(red.log, [red.summary, repo.checks[0].summary, dashboard(world)[0].body, ...replies(world, number)]);

  expect((await world.action(opened)).outputs.reason).toBe('This event already has its check.');

  const gone = { 'test/teeter.test.js': null, 'test/wobble.test.js': null };
  const fixed = world.push({ 'src/add.js': FIXES.add, 'src/mul.js': FIXES.mul, ...gone });
  const commentId = repo.comments[0]?.id;
  expect((await world.action(repo.events.pullRequest(number, 'synchronize'))).exitCode).toBe(0);
  expect(repo.checks).toMatchObject([{ sha: headSha }, { sha: fixed, conclusion: 'success', annotations: [] }]);
  expect(repo.comments).toMatchObject([{ id: commentId, body: expect.stringContaining('The suite is green.') }]);
  expect(repo.checks.map(({ summary }) => offersFix(summary))).toEqual([true, false]);
  expect(world.model.requests).toEqual([]);
});

test('a green pull request gets a check and nothing else, and an outdated head gets nothing', async () => {
  const world = await useWorld({ files: maths() });
  const { repo, github } = world;
  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const outdated = repo.events.pullRequest(number);
  const head = world.push({ 'README.md': 'Two.\n' });

  expect((await world.action(outdated)).summary).toContain('has moved on');
  expect(github.writes()).toEqual([]);

  const event = repo.events.pullRequest(number, 'synchronize');
  const job = await jobsFor(world, event);
  expect((await job('admit')).outputs['needs-model']).toBe('false');
  await job('work-free');
  expect((await job('publish')).outputs.outcome).toBe('clean');
  expect(repo.checks).toMatchObject([{ sha: head, conclusion: 'success' }]);
  expect([github.writes().filter((line) => !line.includes('/check-runs')), world.state()]).toEqual([[], null]);

  expect((await job('admit')).outputs.outcome).toBe('skipped');
  const rerun = await world.action(event, { phase: 'admit' }, { GITHUB_RUN_ATTEMPT: '2' });
  expect(rerun.outputs.tickets).toBeTruthy();
});

test('a pull request heard by the App and the Action at once is triaged once, and not published once its head has moved', async () => {
  const world = await useWorld({ files: maths() });
  const { repo } = world;
  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const event = repo.events.pullRequest(number);
  const handoff = world.machine.folder('handoff');
  const admissions = await Promise.all(
    [1, 2, 3].map(() => world.startAction(event, { phase: 'admit', handoff }).ended),
  );
  const [tickets, ...others] = admissions.flatMap(({ outputs }) => outputs.tickets ?? []);
  const own = () => repo.checks.filter(({ name }) => name === 'Leash triage');
  expect([others, own()]).toMatchObject([[], [{ conclusion: undefined }]]);

  await world.action(event, { phase: 'work', handoff, tickets });
  world.push({ 'README.md': 'Two.\n' });
  await world.action(event, { phase: 'publish', handoff, tickets });
  expect([own(), repo.comments]).toMatchObject([
    [{ conclusion: 'neutral', title: expect.stringContaining('moved on') }],
    [],
  ]);
});

test('a triage that fails or is paused still ends in a check, and may be repeated', async () => {
  const world = await useWorld({ files: { ...maths(), ...config('setup: echo No registry && false\n') } });
  const { repo } = world;
  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const event = repo.events.pullRequest(number);

  expect((await world.action(event)).outputs.outcome).toBe('error');
  expect(replies(world, number)).toEqual([expect.stringContaining('No registry')]);

  await world.leash(['stop']);
  const job = await jobsFor(world, event);
  expect(await job('admit')).toMatchObject({ exitCode: 0, outputs: { outcome: 'skipped' } });
  expect(repo.checks).toMatchObject([
    { conclusion: 'failure' },
    { conclusion: 'neutral', summary: expect.stringContaining('paused') },
  ]);
});

test('a token that cannot make checks still gets the comment out, and the summary names the permission', async () => {
  const world = await useWorld({ files: { ...maths(), ...config('setup: "false"\n') } });
  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const token = world.github.token({ permissions: { contents: 'write', pull_requests: 'write' } });
  const { summary } = await world.action(world.repo.events.pullRequest(number), { 'github-token': token });
  expect(summary).toContain('`checks: write`');
  expect(replies(world, number)).toHaveLength(1);
});

test("a fork's pull request is triaged with no key and no write, and /loop-fix there is declined", async () => {
  const world = await useWorld({ files: maths() });
  const { repo, github, machine } = world;
  const fork = world.clone();
  machine.git(fork, 'switch', '--quiet', '--create', 'patch');
  machine.commit(fork, { 'src/add.js': BUGS.add });
  const { number } = repo.openPull({ head: 'patch', fork });

  const inputs = { 'github-token': github.tokens.readOnly, 'anthropic-api-key': '' };
  const run = await world.action(repo.events.pullRequest(number), inputs);
  expect(run).toMatchObject({ exitCode: 1, summary: expect.stringMatching(/Introduced here.*`adds`/s) });
  expect(run.log).not.toContain('::warning::');
  expect(github.requests.filter(({ line }) => /receive-pack|^(?!GET)\w+ \/repos/.test(line))).toEqual([]);

  expect((await world.action(comment(world, number, '/loop-fix'))).outputs.outcome).toBe('skipped');
  expect(replies(world, number)).toEqual([expect.stringContaining('comes from a fork')]);
  expect([world.state(), world.model.requests]).toEqual([null, []]);
});

const FREE_AND_PAYING = config(
  'loops: { triage: { on: { pull-request: true } }, fix-tests: { on: { pull-request: true } } }',
);

test('when one event admits a free loop and a paying one, each work job runs only its own', async () => {
  const world = await useWorld({ files: { ...maths(), ...FREE_AND_PAYING } });
  const { number } = openPull(world, { 'README.md': 'One.\n' });
  const event = world.repo.events.pullRequest(number);
  const admitted = world.machine.folder('admitted');
  const { outputs } = await world.action(event, { phase: 'admit', handoff: admitted });
  expect(outputs).toMatchObject({ 'needs-model': 'true', 'all-need-model': 'false' });

  for (const [runs, loop] of Object.entries({ model: 'fix-tests', free: 'triage' })) {
    const handoff = new Handoff(world.machine.folder(runs));
    cpSync(admitted, handoff.dir, { recursive: true });
    await world.action(event, { phase: 'work', runs, handoff: handoff.dir, tickets: outputs.tickets });
    expect(handoff.tickets().flatMap((ticket) => (handoff.result(ticket) ? ticket.request.loop : []))).toEqual([loop]);
  }
});

test("a red pull request on Leash's own branch is triaged, and starts nothing that spends, whoever pushed it", async () => {
  const world = await useWorld({ files: { ...maths(), ...FREE_AND_PAYING } });
  const { repo } = world;
  const { number } = openPull(world, { 'src/add.js': BUGS.add }, 'leash/docs/main');

  const { outputs } = await world.action(repo.events.pullRequest(number, 'opened', 'maintainer'));

  expect(outputs).toMatchObject({ outcome: 'failing', 'needs-model': 'false' });
  expect(repo.checks).toMatchObject([{ name: 'Leash triage', conclusion: 'failure' }]);
  expect([world.state(), world.model.requests, repo.pulls.length]).toEqual([null, [], 1]);
  expect((await world.action(repo.events.issueComment(repo.comments[0]))).outputs.outcome).toBe('skipped');
});

test("the required check tests a fork's commit with a read-only token while loops are paused, and fails if it cannot", async () => {
  const world = await useWorld({ files: { ...maths(), ...FLAKE, ...config('setup: test ! -e broken\n') } });
  const { repo, github, machine } = world;
  await world.action(repo.events.workflowDispatch(), { loop: 'triage' });
  await world.leash(['stop']);
  const state = world.state();
  const check = (head: string, files: Files) => {
    const fork = world.clone();
    machine.git(fork, 'switch', '--quiet', '--create', head);
    const commit = machine.commit(fork, files);
    writeFiles(world.env.HOME, { wobbles: '' });
    const inputs = { mode: 'test', commit, 'github-token': github.tokens.readOnly, 'anthropic-api-key': '' };
    return world.action(repo.events.pullRequest(repo.openPull({ head, fork }).number), inputs);
  };

  expect(await check('green', { 'README.md': 'One.\n' })).toMatchObject({
    exitCode: 0,
    outputs: { reason: 'The suite passes. The quarantine excused 1 failure.' },
  });
  const lenient = config('tests: { runner: node, command: node --test test/mul.test.js }\n');
  expect(await check('red', { 'src/add.js': BUGS.add, ...lenient })).toMatchObject({
    exitCode: 1,
    outputs: { outcome: 'failing' },
  });
  expect(await check('broken', { broken: '' })).toMatchObject({ exitCode: 1, outputs: { outcome: 'error' } });
  expect(world.state()).toEqual(state);
});

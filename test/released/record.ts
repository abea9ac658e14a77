// `npm run record-release`: runs the bundle in dist/, and keeps what it says and writes under test/released/VERSION/.
// The tests beside this file hold every later build to that recording, so it is never edited or made again.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/machine.ts';
import { done, refuse, write } from '../support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../support/projects.ts';
import { createWorld, fixer, PACKAGE, type World } from '../support/world.ts';
import { commandLines, commentLines, declaredLines, jsonLines, routeLine } from './interface.ts';
import { RECORDINGS, save } from './recording.ts';
import { collectDispatches, feedbackComment, flake, goal, statelessJsonLines, tick, withApp } from './scenes.ts';

const LOOPS = `limits: { usd-per-day: 100 }
loops:
  triage: { on: { pull-request: true } }
  feedback: { on: { webhook: true }, limits: { iterations: 1 } }
  weekly: { on: { every: 7d }, if: 'false', steps: [{ prompt: Look around. }] }
  deploy: { on: { every: auto }, steps: [{ prompt: Check the deploy. }] }
  guide: { steps: [{ prompt: Write the guide. }] }
  notes: { steps: [{ prompt: Write the notes. }] }
  paused: { steps: [{ prompt: Wait. }] }
  busy: { steps: [{ prompt: Keep at it. }] }
`;

const { version } = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8'));
assert(!existsSync(join(RECORDINGS, version)), `${version} is recorded already. Set the new version in package.json.`);
const lines = declaredLines(PACKAGE);

async function expectOutcome(world: World, args: string[], outcome: string) {
  const report = await world.leash(args);
  assert.equal(report.outcome, outcome, `leash ${args.join(' ')}: ${report.reason}`);
  return report;
}

async function propose(world: World, args: string[], path: string, content = 'Done.\n') {
  world.script(fixer([write(path, content)]));
  const { pullRequest } = await expectOutcome(world, args, 'proposed');
  return Number(pullRequest.split('/').at(-1));
}

function leaveHalfDone(world: World, path: string) {
  const work = fixer([write(path, 'The first half.\n')]);
  world.script((request) => (request.role === 'verifier' ? refuse('It lacks its second half.') : work(request)));
}

/** One failure is parked, one has an open proposal and one a closed proposal. Two tests are in quarantine. */
async function recordRed(world: World) {
  world.repo.close(await propose(world, ['run'], 'src/mul.js', FIXES.mul));
  world.push({ 'src/add.js': BUGS.add });
  await propose(world, ['run'], 'src/add.js', FIXES.add);
  world.push({ 'test/stuck.test.js': testFile('is stuck', 'assert.equal(1, 2);'), ...flake('wobbles') });
  world.script(fixer([]));
  for (let run = 0; run < 3; run++) await expectOutcome(world, ['run', '--iterations', '1'], 'stopped');
  lines.push(...jsonLines('run', await expectOutcome(world, ['run'], 'failing')));
  await expectOutcome(world, ['quarantine', 'add', 'stutters', '--reason', 'It needs the network.'], 'clean');

  const status = await world.leash(['status']);
  assert.deepEqual([status.parked.length, status.proposals.length, status.quarantine.length], [1, 1, 2]);
  lines.push(...jsonLines('status red', status));
  lines.push(...jsonLines('quarantine list', await world.leash(['quarantine', 'list'])));
  save(world, version, 'red', { status });
}

async function recordGreen(world: World) {
  const { repo, machine, dir } = world;
  await expectOutcome(world, ['init', '--action', 'acme/leash@v1'], 'clean');
  world.push({}, 'Set up Leash');
  machine.git(dir, 'switch', '--quiet', '--create', 'feature');
  world.push({ 'feature.md': 'A feature.\n' });
  machine.git(dir, 'switch', '--quiet', 'main');
  repo.openPull({ head: 'feature' });
  repo.openIssue({ title: 'There is no FAQ', body: 'Please add one.' });
  const dispatches = await withApp(world, async (url) => {
    lines.push(...(await routeLines(url)));
    return collectDispatches(world, url);
  });
  assert(Object.values(dispatches).every(({ length }) => length === 1));

  await propose(world, goal('readme'), 'readme.md');
  repo.close(await propose(world, goal('poem'), 'poem.md'));
  leaveHalfDone(world, 'outline.md');
  const stopped = await expectOutcome(world, [...goal('manual'), '--iterations', '1'], 'stopped');
  lines.push(...jsonLines('steps', stopped));
  leaveHalfDone(world, 'questions.md');
  assert.equal((await world.action(feedbackComment(world))).outputs.outcome, 'stopped');

  world.script(fixer([done('Still rolling out.', { nextDelayMinutes: 45, nextReason: 'A rollout takes a while.' })]));
  await tick(world);
  await expectOutcome(world, ['stop', 'paused'], 'clean');
  await world.action(repo.events.workflowDispatch(), { phase: 'admit', loop: 'busy' });

  repo.settings.protectedBranches.push('leash/notes/main');
  world.script(fixer([write('notes.md', 'Done.\n')]));
  await expectOutcome(world, ['run', 'notes'], 'error');
  const [unpublished] = (await world.leash(['status'])).recent;

  const foreground = world.start(['loop', 'weekly', '--watch', 'sleep 600']);
  try {
    let status = await world.leash(['status']);
    while (status.foreground.length === 0 && foreground.exitCode === null) status = await world.leash(['status']);
    assert.deepEqual([status.foreground.length, status.live.length, status.savedPatches.length], [1, 1, 3]);
    lines.push(...jsonLines('status green', status));
    save(world, version, 'green', { status, dispatches }, unpublished.runId);
  } finally {
    foreground.kill();
    await foreground;
  }
  lines.push(...(await commandLines(world)), ...(await commentLines(world)), ...(await statelessJsonLines(world)));
}

/** Tries every path that the App's code or its reply to an unknown address names. */
async function routeLines(url: string) {
  const code = readdirSync(join(PACKAGE, 'dist')).filter((name) => name.startsWith('serve-'));
  const paths = [
    ...code.flatMap((name) => readFileSync(join(PACKAGE, 'dist', name), 'utf8').match(/(?<=")\/[\w/]+(?=")/g)),
    ...(await (await fetch(url)).text()).match(/\/[\w/]+/g),
  ];
  const requests = paths.flatMap((path) => [`GET ${path}`, `POST ${path}`]);
  const answers = await Promise.all(requests.map((request) => routeLine(url, request)));
  return answers.filter((line) => !line.endsWith(' 404'));
}

for (const [record, files] of [
  [recordRed, maths('mul')],
  [recordGreen, { ...maths(), ...config(LOOPS) }],
] as const) {
  const world = await createWorld({ files });
  await record(world).finally(world.close);
}
writeFiles(join(RECORDINGS, version), { 'interface.txt': `${[...new Set(lines)].sort().join('\n')}\n` });

// What both the recorder and the tests do, so that a release and today's build are asked the same things.
import { createHmac } from 'node:crypto';
import { createInterface } from 'node:readline';
import { appEnv } from '../support/app.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { testFile } from '../support/projects.ts';
import type { World } from '../support/world.ts';
import { jsonLines } from './interface.ts';

/** In the green scene. */
export const [PULL, ISSUE] = [1, 2];
const HOOK_SECRET = 'made-up-hook-secret';

/** The arguments of a goal that is met once `NAME.md` exists. */
export const goal = (name: string) => ['goal', `Write the ${name}.`, '--until', `test -e ${name}.md`];

/** A test that fails every other time, the first included. It counts in HOME. */
export const flake = (name: string): Files => ({
  [`test/${name}.test.js`]: testFile(
    name,
    `const file = process.env.HOME + '/${name}';\n  appendFileSync(file, '.');\n  assert.ok(statSync(file).size % 2 === 0);`,
    "import { appendFileSync, statSync } from 'node:fs';\n",
  ),
});

/** The id is fixed, because it names the event. */
function comment({ repo }: World, id: number, number: number, body: string) {
  return repo.events.issueComment(Object.assign(repo.comment(number, body), { id }));
}

export const feedbackComment = (world: World) => comment(world, 1, ISSUE, '/loop-run feedback Keep it short.');
export const tick = (world: World) => world.action(world.repo.events.schedule('7-59/15 * * * *'));

/** The JSON fields of the commands that need no state, from a clone of their own. */
export async function statelessJsonLines(world: World) {
  const cwd = world.clone();
  const lines: string[] = [];
  const ask = async (...args: string[]) => lines.push(...jsonLines(args.join(' '), await world.leash(args, { cwd })));
  await ask('init');
  await ask('run', '--dry-run');
  writeFiles(cwd, { 'test/broken.test.js': testFile('is broken', 'assert.ok(false);') });
  await ask('triage', '--reruns', '1');
  // Without a key, a check fails and so has a remedy.
  lines.push(...jsonLines('doctor', await world.leash(['doctor'], { cwd, env: { ANTHROPIC_API_KEY: undefined } })));
  return lines;
}

/** Runs `leash serve` for as long as `use` takes. */
export async function withApp<T>(world: World, use: (url: string) => Promise<T>) {
  const { github, repo } = world;
  const secrets = `${repo.fullName}/feedback=${HOOK_SECRET}`;
  const app = world.start(['serve'], {
    env: { ...appEnv(github), LEASH_HOOK_SECRETS: secrets, ANTHROPIC_API_KEY: undefined },
  });
  try {
    for await (const line of createInterface(app.stdout)) {
      const { msg, url } = JSON.parse(line);
      if (msg !== 'Listening') continue;
      github.app.webhookUrl = `${url}/api/github/webhooks`;
      return await use(url);
    }
    throw new Error(`The App did not start: ${(await app).stderr}`);
  } finally {
    app.kill();
    await app;
  }
}

/** Sends the App one event of each kind, and returns what it dispatched for each. */
export async function collectDispatches(world: World, url: string) {
  const { github, repo } = world;
  const events = {
    guidance: () => github.app.deliver(comment(world, 2, ISSUE, '/loop-run guide Mention the changelog.')),
    webhook: () => sendHook(`${url}/hooks/${repo.fullName}/feedback`, 'The help has a typo.'),
    pullCommand: () => github.app.deliver(comment(world, 3, PULL, '/loop-fix')),
    pullOpened: () => github.app.deliver(repo.events.pullRequest(PULL)),
    status: () => github.app.deliver(comment(world, 4, ISSUE, '/loop-status')),
    stop: () => github.app.deliver(comment(world, 5, ISSUE, '/loop-stop guide')),
    resume: () => github.app.deliver(comment(world, 6, ISSUE, '/loop-resume paused')),
  };
  const dispatched = {};
  for (const [name, send] of Object.entries(events)) {
    await send();
    dispatched[name] = repo.dispatches.splice(0).map(({ ref, inputs }) => ({ ref, order: JSON.parse(inputs.order) }));
  }
  return dispatched;
}

function sendHook(url: string, body: string) {
  const timestamp = `${Math.floor(Date.now() / 1000)}`;
  const digest = createHmac('sha256', HOOK_SECRET).update(`${timestamp}.${body}`).digest('hex');
  const headers = { 'x-leash-timestamp': timestamp, 'x-leash-signature': `sha256=${digest}` };
  return fetch(url, { method: 'POST', headers, body });
}

/** The event of a workflow run that the App dispatched. */
export function dispatchOf({ repo }: World, [{ ref, order }]) {
  return repo.events.workflowDispatch({ ref, inputs: { order: JSON.stringify(order) } });
}

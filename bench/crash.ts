// The supervisor is killed with SIGKILL in the middle of a fix: Leash, and the plain recipe's shell.
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa, type ResultPromise } from 'execa';
import fc from 'fast-check';
import pMap from 'p-map';
import { globSync } from 'tinyglobby';
import { MADE_UP_KEY } from '../test/support/machine.ts';
import { approve, bash, done, type Script, say, write } from '../test/support/model.ts';
import { DETACH, lastingSurvivors, survivors } from '../test/support/processes.ts';
import { config, FIXES, maths } from '../test/support/projects.ts';
import { createWorld, type World } from '../test/support/world.ts';

const RANDOM_KILLS = { leash: 15, plain: 8 };
const SIMULTANEOUS = 6;
const SURVIVOR_PATIENCE_MS = 10_000;
/** For a request that was already on the wire to arrive. */
const WIRE_MS = 100;

const REPLIES = [bash(DETACH), bash('cat src/add.js'), write('src/add.js', FIXES.add), bash('node --test')];
const script: Script = ({ role, turn, tools }) =>
  role === 'verifier' ? approve() : (REPLIES[turn] ?? (tools.includes('StructuredOutput') ? done : say)('Fixed.'));

type Recipe = (world: World, cwd: string) => ResultPromise;
type Moment = (world: World, elapsedMs: number) => boolean;

const leash: Recipe = (world, cwd) => world.start(['run'], { cwd });

const PLAIN = `timeout 600 claude -p 'Fix the failing test.' --max-budget-usd 5 --model sonnet --allowedTools Bash &&
  node --test && git -c user.name=a -c user.email=a@example.com commit -am Fix && git push "$0" HEAD:refs/heads/fix-$$`;
const plain: Recipe = ({ env, repo }, cwd) =>
  execa('sh', ['-c', PLAIN, repo.gitDir], {
    cwd,
    env: {
      ...{ ...env, ANTHROPIC_API_KEY: MADE_UP_KEY, CLAUDE_CODE_TMPDIR: env.TMPDIR },
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
    extendEnv: false,
    stdio: 'ignore',
    reject: false,
  });

const arrival =
  (pattern: RegExp, nth = 1): Moment =>
  ({ github }) =>
    github.requests.filter(({ line }) => pattern.test(line)).length >= nth;
const PUSH = /^POST .*git-receive-pack$/;

const AGENT_BOUNDARIES: Record<string, Moment> = {
  'the first model request': ({ model }) => model.requests.length > 0,
  'the agent has detached a process': ({ model }) => model.requests.length > 1,
};
const BOUNDARIES: Record<string, Moment> = {
  'admission reads the state': arrival(/./),
  'the lease is pushed': arrival(PUSH),
  ...AGENT_BOUNDARIES,
  'the verifier is asked': ({ model }) => model.requests.some(({ role }) => role === 'verifier'),
  'work has saved its result': ({ dir }) =>
    globSync('*/result-*.json', { cwd: join(dir, '.git/leash/runs') }).length > 0,
  'the proposal is recorded': arrival(PUSH, 2),
  'the branch is pushed': arrival(PUSH, 3),
  'the pull request is opened': arrival(/^POST .*\/pulls$/),
  'the ledger is settled': arrival(PUSH, 4),
};

async function inWorld<T>(use: (world: World) => Promise<T>): Promise<T> {
  // Without a sandbox, no process namespace helps to end things.
  const world = await createWorld({ files: { ...maths('add'), ...config('sandbox: off') }, script });
  try {
    return await use(world);
  } finally {
    // These are what the recipe left on this world's own machine.
    for (const { pid } of survivors(world.machine)) await execa('kill', ['-KILL', `${pid}`], { reject: false });
    await world.close();
  }
}

/** Null if the run ended before the moment came. Otherwise, what went wrong. */
function crash(recipe: Recipe, moment: Moment) {
  return inWorld(async (world) => {
    const started = Date.now();
    const running = recipe(world, world.dir);
    const exited = once(running, 'exit');
    while (running.exitCode === null && !moment(world, Date.now() - started)) await delay(2);
    running.kill('SIGKILL');
    if ((await exited)[1] !== 'SIGKILL') return null;

    await delay(WIRE_MS);
    const requests = world.model.requests.length;
    const survivor = (await lastingSurvivors(world.machine, SURVIVOR_PATIENCE_MS)).length > 0;
    const spentLater = world.model.requests.length > requests;
    return { survivor, spentLater, ...(recipe === leash && (await recover(world))) };
  });
}

async function recover(world: World) {
  const isCovered = () => {
    const { ledger = [], leases = [] } = world.state() ?? {};
    const amounts = [...ledger.map(({ usd }) => usd), ...leases.map(({ reservedUsd }) => reservedUsd)];
    // The allowance is for rounding in floating point.
    return amounts.reduce((sum, usd) => sum + usd, 1e-9) >= world.model.billedUsd();
  };
  const wasCovered = isCovered();
  const { exitCode, pullRequest } = await world.leash(['run']);
  const { pulls } = world.repo;
  const isProposed = pullRequest !== null && world.repo.file('src/add.js', pulls[0].head) === FIXES.add;
  return {
    lostSpend: !wasCovered || !isCovered(),
    secondPull: pulls.length > 1,
    stuck: exitCode !== 0 || !isProposed || world.state()?.leases.length !== 0,
  };
}

async function crashes(recipe: Recipe, boundaries: Record<string, Moment>, randomKills: number) {
  const wholeMs = await inWorld(async (world) => {
    const { durationMs } = await recipe(world, world.dir);
    if (world.repo.branches().length !== 2) throw new Error('A run that nobody killed pushed no fix.');
    return durationMs;
  });
  const atBoundaries = await pMap(
    Object.entries(boundaries),
    async ([when, moment]) => {
      const faults = await crash(recipe, moment);
      if (!faults) throw new Error(`The run ended before ${when}.`);
      return { when, faults };
    },
    { concurrency: 2 },
  );
  const shares = fc.sample(fc.integer({ min: 1, max: 99 }), { seed: 1, numRuns: randomKills, unbiased: true });
  const atRandom = await pMap(
    shares,
    async (percent) => {
      // A run that outpaces the timed one is tried again, and killed sooner.
      for (let ms = (wholeMs * percent) / 100; ; ms *= 0.8) {
        const faults = await crash(recipe, (_, elapsedMs) => elapsedMs >= ms);
        if (faults) return { when: `${percent}% of the way`, faults };
      }
    },
    { concurrency: 2 },
  );
  return [...atBoundaries, ...atRandom];
}

function payersAmongSimultaneous(recipe: Recipe): Promise<number> {
  return inWorld(async (world) => {
    await Promise.all(Array.from({ length: SIMULTANEOUS }, () => world.clone()).map((cwd) => recipe(world, cwd)));
    return world.conversations('fixer');
  });
}

export async function run(): Promise<string> {
  const ours = await crashes(leash, BOUNDARIES, RANDOM_KILLS.leash);
  const faulty = ours.filter(({ faults }) => Object.values(faults).includes(true));
  if (faulty.length > 0) throw new Error(`Leash did not come through these kills: ${JSON.stringify(faulty)}`);
  const payers = await payersAmongSimultaneous(leash);
  if (payers !== 1) throw new Error(`${payers} of ${SIMULTANEOUS} simultaneous runs paid.`);
  const theirs = await crashes(plain, AGENT_BOUNDARIES, RANDOM_KILLS.plain);

  const row = (title: string, fault: keyof (typeof ours)[number]['faults']) => {
    const cells = [ours, theirs].map((kills) =>
      fault in kills[0].faults
        ? `${kills.filter(({ faults }) => faults[fault]).length} of ${kills.length}`
        : 'not compared',
    );
    return `| ${title} | ${cells.join(' | ')} |`;
  };
  return [
    '| After SIGKILL of the supervisor | Leash | `timeout claude -p --max-budget-usd`, push when green |',
    '|---|---|---|',
    row(`A process is alive ${SURVIVOR_PATIENCE_MS / 1000} s later`, 'survivor'),
    row('The model gets more requests', 'spentLater'),
    row('The ledger is below the bill', 'lostSpend'),
    row('A second pull request is opened', 'secondPull'),
    row('The recovery by the next run fails', 'stuck'),
    `| With no kill: simultaneous runs that pay | ${payers} of ${SIMULTANEOUS} | ${await payersAmongSimultaneous(plain)} of ${SIMULTANEOUS} |`,
  ].join('\n');
}

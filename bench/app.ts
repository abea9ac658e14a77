// The App under load, on loopback. It runs in its own process; GitHub is the fake, in this one.
import { readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCheck, startCheck } from '../src/github/checks.ts';
import { connect } from '../src/github/connect.ts';
import { toRunRequest } from '../src/requests/flat-request.ts';
import type { RunRequest } from '../src/requests/request.ts';
import { recordEvent, refusalOf } from '../src/run/admit/refusals.ts';
import { emptyState } from '../src/state/state.ts';
import { orderSchema } from '../src/triggers/order.ts';
import { startApp, WORKFLOW } from '../test/support/app.ts';
import type { Delivery } from '../test/support/github/app.ts';
import type { GitHubEvent } from '../test/support/github/events.ts';
import type { FakeRepository } from '../test/support/github/repository.ts';
import { type FakeGitHub, startGitHub } from '../test/support/github/server.ts';

const DELIVERIES = 2000;
const PER_SECOND = 200;
const REPOSITORIES = 200;
const ROUNDS = 5;
const SETTLE_WITHIN_MS = 90_000;

const EMPTY_PROBOT = `
import { Probot, Server, createProbot } from 'probot';
const { APP_ID, PRIVATE_KEY, WEBHOOK_SECRET, GHE_HOST } = process.env;
const { log } = await createProbot({ env: { APP_ID, PRIVATE_KEY, LOG_LEVEL: 'fatal' } }).ready();
const app = { appId: APP_ID, privateKey: PRIVATE_KEY, secret: WEBHOOK_SECRET, baseUrl: 'http://' + GHE_HOST + '/api/v3' };
const server = new Server({ host: '127.0.0.1', port: Number(process.env.PORT), log, Probot: Probot.defaults(app) });
await server.load(() => {});
await server.start();
console.log(JSON.stringify({ msg: 'Listening', url: 'http://127.0.0.1:' + server.port }));`;

interface Planned {
  event: GitHubEvent;
  guid: string;
  /** For an event that should run: its repository and the number of its pull request, which no other event shares. */
  run?: string;
}

async function withGitHub<T>(use: (github: FakeGitHub, repositories: FakeRepository[]) => Promise<T>): Promise<T> {
  const github = await startGitHub({ root: '', validate: false });
  const repositories = Array.from({ length: REPOSITORIES }, (_, index) =>
    github.createRepository({ name: `owner-${index}/demo`, installationId: index + 1, files: WORKFLOW }),
  );
  return use(github, repositories).finally(() => github.close());
}

function ignorable(repo: FakeRepository, index: number): Planned {
  const { number } = repo.openPull({ head: `talk-${index}` });
  const events = [
    () => repo.events.issueComment(repo.comment(number, 'Looks good to me.')),
    () => repo.events.pullRequest(number, 'labeled'),
    () => repo.events.workflowRun({ conclusion: 'success' }),
  ];
  return { event: events[index % events.length]?.() as GitHubEvent, guid: `guid-${index}` };
}

/** Of every ten: six to ignore, a command, two pull requests, and a duplicate of a run just now or 2.5 s before. */
function mixed(repositories: FakeRepository[]): Planned[] {
  const plan: Planned[] = [];
  for (let index = 0; index < DELIVERIES; index++) {
    const [ten, place] = [Math.floor(index / 10), index % 10];
    const repo = repositories[(ten + place * 20) % REPOSITORIES] as FakeRepository;
    if (place === 9) plan.push(plan[ten % 2 === 1 && index > 500 ? index - 507 : index - 1] as Planned);
    else if (place % 3 !== 2) plan.push(ignorable(repo, index));
    else {
      const { number } = repo.openPull({ head: `work-${index}` });
      const event =
        place === 2 ? repo.events.issueComment(repo.comment(number, '/loop-fix')) : repo.events.pullRequest(number);
      plan.push({ event, guid: `guid-${index}`, run: `${repo.fullName}#${number}` });
    }
  }
  return plan;
}

/** Sends on a fixed schedule, however slow the answers are. */
async function send(github: FakeGitHub, plan: Planned[], before = (_index: number): void => {}): Promise<Delivery[]> {
  const start = performance.now();
  const sent: Promise<Delivery>[] = [];
  for (const [index, { event, guid }] of plan.entries()) {
    const early = start + (index * 1000) / PER_SECOND - performance.now();
    if (early > 0) await sleep(early);
    before(index);
    sent.push(github.app.deliver(event, { guid }));
  }
  return Promise.all(sent);
}

function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

const p99 = (deliveries: Delivery[]): number =>
  quantile(
    deliveries.map(({ durationMs }) => durationMs),
    0.99,
  );

function ignoredP99(source?: string): Promise<number> {
  return withGitHub(async (github, repositories) => {
    const plan = Array.from({ length: DELIVERIES }, (_, index) =>
      ignorable(repositories[index % REPOSITORIES] as FakeRepository, index),
    );
    // Probot takes port 0 for 3000, so it gets one that has just been free.
    const port = await withGitHub(async ({ port }) => port);
    const app = await startApp(github, { PORT: `${port}` }, source);
    const deliveries = await send(github, plan).finally(() => app.stop());
    if (deliveries.some(({ status }) => status !== 200)) throw new Error('An ignored event was not acknowledged.');
    return p99(deliveries);
  });
}

function peakMegabytes(pid: number | undefined): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

async function storm(github: FakeGitHub, repositories: FakeRepository[]) {
  const plan = mixed(repositories);
  const env = { LEASH_REDELIVER_EVERY: '2s' };
  let app = await startApp(github, env);
  let restarted = Promise.resolve();
  let [peak, killedAt] = [0, Number.POSITIVE_INFINITY];
  const restart = async (): Promise<void> => {
    [peak, killedAt] = [peakMegabytes(app.pid), Date.now()];
    await app.stop('SIGKILL');
    app = await startApp(github, { ...env, PORT: new URL(app.url).port });
  };
  try {
    const first = await send(github, plan, (index) => {
      if (index % 50 === 0) github.fail(/dispatches$/, { after: index % 200 === 0 });
      if (index % 50 === 25) github.fail(/^GET \/repos/);
      if (index === DELIVERIES / 2) restarted = restart();
    });
    await restarted;
    const unsettled = (): boolean => {
      const done = new Set(github.app.deliveries.filter(({ status }) => status === 200).map(({ guid }) => guid));
      return plan.some(({ run, guid }) => run && !done.has(guid));
    };
    for (const end = Date.now() + SETTLE_WITHIN_MS; unsettled() && Date.now() < end; ) await sleep(250);
    await github.app.settled();
    return {
      ...(await account(github, plan, killedAt)),
      peak: Math.max(peak, peakMegabytes(app.pid)),
      failed: first.filter(({ status }) => status !== 200).length,
      ignoredP99: p99(first.filter(({ status }, index) => status === 200 && !plan[index]?.run)),
      slowest: quantile(
        github.app.deliveries.map(({ durationMs }) => durationMs),
        1,
      ),
    };
  } finally {
    await restarted.finally(() => app.stop());
  }
}

/** The requests that GitHub accepted, in order, by the run that they stand for. */
function dispatchesOf(github: FakeGitHub): Map<string, { request: RunRequest; replyLost: boolean }[]> {
  const unanswered = new Set(github.requests.filter(({ status }) => status === 502).map(({ body }) => body?.inputs));
  const byRun = new Map<string, { request: RunRequest; replyLost: boolean }[]>();
  for (const { repository, inputs } of [...github.repositories.values()].flatMap(({ dispatches }) => dispatches)) {
    const order = orderSchema.parse(JSON.parse(inputs.order ?? ''));
    if (order.kind !== 'run') throw new Error(`An event gave a ${order.kind} order.`);
    const run = `${repository}#${order.request.pullRequest?.number}`;
    byRun.set(run, [
      ...(byRun.get(run) ?? []),
      { request: toRunRequest(order.request), replyLost: unanswered.has(inputs) },
    ]);
  }
  return byRun;
}

/** How many of the requests, arriving at once, admission lets through: by the state, or for triage by its check. */
async function admitted(github: FakeGitHub, run: string, requests: RunRequest[]): Promise<number> {
  const [owner = '', repo = ''] = run.split(/[/#]/);
  const client = connect({ env: {}, token: github.tokens.actions, apiUrl: github.apiUrl, owner, repo });
  const state = emptyState();
  const passes = requests.map(async (request) => {
    if (request.trigger === 'pull-request') {
      const key = { name: 'Leash triage', sha: `${request.sha}`, externalId: request.key };
      return !(await hasCheck(client, key)) && startCheck(client, key);
    }
    if (refusalOf(state, request, null)) return false;
    recordEvent(state, request, new Date());
    return true;
  });
  return (await Promise.all(passes)).filter(Boolean).length;
}

async function account(github: FakeGitHub, plan: Planned[], killedAt: number) {
  const wanted = new Map(plan.flatMap(({ run, guid }) => (run ? [[run, guid] as const] : [])));
  const dispatched = dispatchesOf(github);
  const counts = { wanted: wanted.size, lost: 0, needless: 0, repeated: 0, doubled: 0 };
  for (const run of new Set([...wanted.keys(), ...dispatched.keys()])) {
    const sent = dispatched.get(run) ?? [];
    const requests = sent.map(({ request }) => request);
    // With no database, the App cannot know that a dispatch landed if the reply was lost or it has been killed since.
    const attempts = github.app.deliveries.filter(({ guid }) => guid === wanted.get(run));
    const lives = new Set(attempts.map(({ deliveredAt }) => deliveredAt.getTime() <= killedAt)).size;
    counts.needless += Math.max(0, sent.length - lives - sent.filter(({ replyLost }) => replyLost).length);
    counts.lost += Number(sent.length === 0);
    counts.repeated += Number(sent.length > 1);
    counts.doubled += Number(sent.length > 1 && (await admitted(github, run, requests)) !== 1);
  }
  return counts;
}

export async function run(): Promise<string> {
  const load = loadavg()[0]?.toFixed(1);
  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await ignoredP99(), await ignoredP99(EMPTY_PROBOT)]);
  const [leash = 0, empty = 0] = [0, 1].map((side) =>
    quantile(
      rounds.map((round) => round[side] ?? 0),
      0.5,
    ),
  );
  const result = await withGitHub(storm);

  const rows: [measure: string, figure: string | number, target?: string, met?: boolean][] = [
    [
      `p99 for ignored events alone, median of ${ROUNDS} rounds: Leash / empty Probot app`,
      `${leash.toFixed(1)} ms / ${empty.toFixed(1)} ms = ${(leash / empty).toFixed(2)}`,
      'at most 2',
      leash <= 2 * empty,
    ],
    ['The same, round by round', rounds.map(([own, other]) => (own / other).toFixed(2)).join(', ')],
    ['Events that should run, among duplicates, 502s and a SIGKILL', result.wanted],
    ['Deliveries that failed at first', result.failed],
    ['Lost', result.lost, '0', result.lost === 0],
    ['Events dispatched more than once', result.repeated],
    ['Repeats that neither a lost reply nor the restart explains', result.needless, '0', result.needless === 0],
    ['Repeated events of which admission does not let exactly one through', result.doubled, '0', result.doubled === 0],
    [
      'p99 for the ignored events in that mix, with the fake GitHub in the sender',
      `${result.ignoredP99.toFixed(0)} ms`,
    ],
    ['Slowest answer', `${(result.slowest / 1000).toFixed(1)} s`, 'under 10 s', result.slowest < 10_000],
    ['Peak resident memory', `${result.peak.toFixed(0)} MB`, 'under 250 MB', result.peak < 250],
    ['Load average at the start', `${load}`],
  ];
  const table = [
    `| ${DELIVERIES} deliveries, ${PER_SECOND} a second, ${REPOSITORIES} repositories | Result | Target |`,
    '|---|---|---|',
    ...rows.map(([measure, figure, target = '']) => `| ${measure} | ${figure} | ${target} |`),
  ].join('\n');
  if (rows.some(([, , , met]) => met === false)) throw new Error(`The App missed a target.\n${table}`);
  return table;
}

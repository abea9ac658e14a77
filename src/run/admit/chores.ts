// `babysit` and `maintain` pick their own targets: one request for them comes to none, one or several runs.
import { randomUUID } from 'node:crypto';
import type { Config, Loop } from '../../config/config.ts';
import { loopNames } from '../../config/config.ts';
import type { GitHub } from '../../github/github.ts';
import { listPullRequests, type PullRequest } from '../../github/pulls.ts';
import { isProtected } from '../../github/repository.ts';
import { plural } from '../../report/text.ts';
import { pauseOn } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import { LeashError } from '../../system/errors.ts';
import { type RunRequest, requestSchema } from '../../triggers/request.ts';
import { type Claim, claimedIn, keyOf } from '../claims.ts';
import type { Host } from '../host.ts';
import { loopFor } from '../loop-for.ts';
import { applyNews, catchUp } from '../proposals.ts';
import { type Threads, waitingThreads } from '../reviews.ts';

interface Chore extends Omit<RunRequest, 'trigger' | 'key'> {
  claims: Claim[];
}

interface Search {
  host: Host;
  config: Config;
  loop: Loop;
  state: State;
  isNew(claim: Claim): boolean;
}

const THREADS_PER_RUN = 20;

export function isChore({ steps }: Loop): boolean {
  return steps.some(({ uses }) => uses === 'babysit' || uses === 'maintain');
}

/** The runs that are needed now. */
export async function findChores(host: Host, config: Config, request: RunRequest, state: State): Promise<RunRequest[]> {
  const { trigger, actor, replyTo, guidance, limits, selfPaced, retry } = request;
  const loop = loopFor(config, request);
  const claimed = claimedIn(state);
  const search = { host, config, loop, state, isNew: (claim: Claim): boolean => retry || !claimed.has(claim) };
  const isBabysit = loop.steps[0]?.uses === 'babysit';
  const chores = await (isBabysit ? babysit(search, request.pullRequest?.number) : maintain(search));

  // A sum that a person gave is for all the runs together.
  const totalUsd = request.budgetUsd ?? limits?.usd ?? Number.POSITIVE_INFINITY;
  const afforded = chores.slice(0, Math.ceil(totalUsd / loop.limits.usd));
  const waiting = chores.length - afforded.length;
  if (waiting > 0) host.progress.note(`The budget leaves ${plural(waiting, 'pull request')} for the next run.`);
  return afforded.map(({ claims, ...chore }, index) => ({
    trigger,
    actor,
    replyTo,
    guidance,
    limits,
    selfPaced,
    ...chore,
    key: keyOf(retry ? [...claims, `retry=${randomUUID()}`] : claims),
    budgetUsd: Math.min(loop.limits.usd, totalUsd - index * loop.limits.usd),
  }));
}

async function babysit(search: Search, only: number | undefined): Promise<Chore[]> {
  const { host, loop, isNew } = search;
  const github = await host.github();
  if (!github) throw new LeashError('babysit reads pull requests, so it needs a remote on GitHub and GITHUB_TOKEN.');
  const optedIn = await listPullRequests(github, loop.label);
  const chores: Chore[] = [];
  for (const pull of optedIn.filter(({ number, fromFork }) => !fromFork && (only ?? number) === number)) {
    const { number, head, base } = pull;
    const threads = await newThreads(search, github, number);
    const mayPush = loop.deliver === 'push' && (await takesPushes(host, github, head.branch));
    // By its head, so that a conflict which could not be settled is not paid for again whenever the base moves.
    const rebase: Claim = `rebase=${head.sha}`;
    const rebaseOnto = mayPush && isNew(rebase) ? await newerBase(host, pull) : undefined;
    if (threads.length === 0 && !rebaseOnto) continue;
    chores.push({
      loop: loop.name,
      branch: head.branch,
      sha: head.sha,
      claims: [...threads.map(claimOf), ...(rebaseOnto ? [rebase] : [])],
      pullRequest: { number, baseBranch: base.branch, baseSha: base.sha, fromFork: false },
      tend: { by: loop.name, pullRequest: number, threads, rebaseOnto, mayPush },
    });
  }
  return chores;
}

function claimOf({ lastComment }: Threads[number]): Claim {
  return `comment=${lastComment}`;
}

async function newThreads({ isNew }: Search, github: GitHub, pullRequest: number): Promise<Threads> {
  const waiting = await waitingThreads(github, pullRequest);
  return waiting.filter((thread) => isNew(claimOf(thread))).slice(0, THREADS_PER_RUN);
}

async function takesPushes({ repository }: Host, github: GitHub, branch: string): Promise<boolean> {
  return branch !== (await repository.listRemote([])).defaultBranch && !(await isProtected(github, branch));
}

async function headOf({ repository }: Host, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  return (await repository.listRemote([ref])).refs.get(ref);
}

/** The head of the base branch, if the pull request is behind it. */
async function newerBase(host: Host, { head, base }: PullRequest): Promise<string | undefined> {
  const tip = await headOf(host, base.branch);
  return tip && (await host.repository.mergeBase(head.sha, tip)) !== tip ? tip : undefined;
}

async function maintain(search: Search): Promise<Chore[]> {
  const unfinished = await savedWork(search);
  return unfinished ? [unfinished] : ownProposals(search);
}

/** The newest patch that has not been continued yet. It stays under its own loop's rules. */
async function savedWork({ host, config, loop: { name }, state, isNew }: Search): Promise<Chore | null> {
  const loops = loopNames(config);
  for (const { loop, target, runId, blob, request } of state.saved.toReversed()) {
    const claim: Claim = `continue=${runId}`;
    if (request === null || !isNew(claim) || pauseOn(state, loop)) continue;
    const asked = requestSchema.pick({ task: true, guidance: true, payload: true }).parse(request);
    const isRunnable = asked.task !== undefined || loops.includes(loop);
    if (isRunnable && (await headOf(host, target))) {
      return { ...asked, loop, claims: [claim], branch: target, savedPatch: blob, continuedBy: name };
    }
  }
  return null;
}

/** Those with a review to answer, or whose target has moved on. */
async function ownProposals(search: Search): Promise<Chore[]> {
  const { host, loop, isNew } = search;
  const state = structuredClone(search.state);
  applyNews(state, await catchUp(host, search.state, ''));
  const github = await host.github();
  const chores: Chore[] = [];
  for (const { loop: name, target, base, head, pullRequest, status } of state.proposals) {
    if (status !== 'open' || pauseOn(state, name)) continue;
    const tip = await headOf(host, target);
    if (!tip) continue;
    const threads = github && pullRequest ? await newThreads(search, github, pullRequest.number) : [];
    const refresh: Claim = `refresh=${head}..${tip}`;
    const claims = [...threads.map(claimOf), ...(tip !== base && isNew(refresh) ? [refresh] : [])];
    const tend = { by: loop.name, pullRequest: pullRequest?.number ?? 0, threads };
    if (claims.length > 0) chores.push({ loop: name, claims, branch: target, sha: tip, tend });
  }
  return chores;
}

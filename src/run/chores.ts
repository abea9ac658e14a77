// `babysit` and `maintain` pick their own targets: one request for them comes to none, one or several runs.
import type { Loop } from '../config/config.ts';
import type { GitHub } from '../github/github.ts';
import { listPullRequests, type PullRequest } from '../github/pulls.ts';
import { isProtected } from '../github/repository.ts';
import type { State } from '../state/state.ts';
import { LeashError } from '../system/errors.ts';
import { type RunRequest, requestSchema } from '../triggers/request.ts';
import type { Host } from './host.ts';
import { applyNews, catchUp } from './proposals.ts';
import { type Threads, waitingThreads } from './reviews.ts';

export function isChore({ steps }: Loop): boolean {
  return steps.some(({ uses }) => uses === 'babysit' || uses === 'maintain');
}

/** The runs that are needed now. Each has a key that changes only when there is something new. */
export async function findChores(host: Host, loop: Loop, request: RunRequest, state: State): Promise<RunRequest[]> {
  const { trigger, actor, replyTo, guidance, limits, selfPaced } = request;
  const common = { trigger, actor, replyTo, guidance, limits, selfPaced };
  if (loop.steps[0]?.uses === 'babysit') {
    return (await babysit(host, loop, request.pullRequest?.number)).map((chore) => ({ ...common, ...chore }));
  }
  const unfinished = savedWork(state, loop).map((chore) => ({
    ...common,
    ...chore,
    limits: { ...chore.limits, ...limits },
  }));
  return unfinished.length > 0
    ? unfinished
    : (await ownProposals(host, loop, state)).map((chore) => ({ ...common, ...chore }));
}

type Chore = Omit<RunRequest, 'trigger'>;

function keyOf(pullRequest: number, threads: Threads, behind: string | undefined): string {
  return `tend:${pullRequest}:${Math.max(0, ...threads.map(({ lastComment }) => lastComment))}:${behind ?? ''}`;
}

async function babysit(host: Host, loop: Loop, only: number | undefined): Promise<Chore[]> {
  const github = await host.github();
  if (!github) throw new LeashError('babysit reads pull requests, so it needs a remote on GitHub and GITHUB_TOKEN.');
  const optedIn = await listPullRequests(github, loop.label);
  const chores: Chore[] = [];
  for (const pull of optedIn.filter(({ number, fromFork }) => !fromFork && (only ?? number) === number)) {
    const { number, head, base } = pull;
    const threads = await waitingThreads(github, number);
    const rebaseOnto = loop.deliver === 'push' ? await newerBase(host, github, pull) : undefined;
    if (threads.length === 0 && !rebaseOnto) continue;
    chores.push({
      ...{ loop: loop.name, key: keyOf(number, threads, rebaseOnto), branch: head.branch, sha: head.sha },
      pullRequest: { number, baseBranch: base.branch, baseSha: base.sha, fromFork: false },
      tend: { by: loop.name, pullRequest: number, threads, rebaseOnto },
    });
  }
  return chores;
}

/** The head of the base branch, if the pull request is behind it and may be rewritten. */
async function newerBase(
  { repository }: Host,
  github: GitHub,
  { head, base }: PullRequest,
): Promise<string | undefined> {
  const ref = `refs/heads/${base.branch}`;
  const { refs, defaultBranch } = await repository.listRemote([ref]);
  const tip = refs.get(ref);
  if (!tip || head.branch === defaultBranch || (await repository.mergeBase(head.sha, tip)) === tip) return undefined;
  return (await isProtected(github, head.branch)) ? undefined : tip;
}

/** The newest patch that has not been continued yet. It stays under its own loop's rules. */
function savedWork({ saved, events }: State, { limits }: Loop): Chore[] {
  const chores = saved.flatMap(({ loop, target, runId, blob, request }) => {
    const key = `continue:${runId}`;
    if (request === null || events.some((event) => event.key.endsWith(key))) return [];
    const task = requestSchema.pick({ task: true, guidance: true, payload: true }).parse(request);
    return { ...task, loop, key, branch: target, savedPatch: blob, limits: { usd: limits.usd } };
  });
  return chores.slice(-1);
}

/** Those with a review to answer, or whose target has moved on. */
async function ownProposals(host: Host, loop: Loop, known: State): Promise<Chore[]> {
  const state = structuredClone(known);
  applyNews(state, await catchUp(host, known, ''));
  const github = await host.github();
  const chores: Chore[] = [];
  for (const { loop: name, target, base, pullRequest } of state.proposals.filter(({ status }) => status === 'open')) {
    const ref = `refs/heads/${target}`;
    const tip = (await host.repository.listRemote([ref])).refs.get(ref);
    const number = pullRequest?.number ?? 0;
    const threads = github && pullRequest ? await waitingThreads(github, number) : [];
    if (!tip || (threads.length === 0 && tip === base)) continue;
    chores.push({
      loop: name,
      key: keyOf(number, threads, tip),
      branch: target,
      sha: tip,
      tend: { by: loop.name, pullRequest: number, threads },
    });
  }
  return chores;
}

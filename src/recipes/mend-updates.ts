// Adapts the code to the update in a dependency bot's pull request, if that update breaks a test or a check.
import { listOpenPullRequests, type PullRequest } from '../github/pulls.ts';
import { headOfBranch, type Remote } from '../proposals/remote.ts';
import { blocks } from '../report/markdown.ts';
import type { Claim } from '../state/claims.ts';
import { BRANCH_PREFIX } from '../state/state.ts';
import { LeashError } from '../system/errors.ts';
import { hashOf } from '../system/hash.ts';
import { fixTests } from './fix-tests.ts';
import type { FoundJob, JobSearch, Recipe } from './recipe.ts';

const PROMPT = `This branch updates dependencies, and the failures below do not happen without that update. Adapt the project's code to the new versions.
The update must stay: change no manifest or lockfile, and do not bring an old version back by an override, an alias or a copy.`;

/** The runs of one search follow each other in one job of the workflow. The others wait for the next search. */
const MOST_AT_ONCE = 5;

export const mendUpdates: Recipe = {
  ...fixTests,
  name: 'mend-updates',
  describe: () => 'fix what an update broke',
  prompt: (step, targets) => blocks(PROMPT, fixTests.prompt(step, targets)),
  patchRules: { keepsDependencies: true },
  refusedTriggers: {
    'pull-request': "cannot start mend-updates, because GitHub gives Dependabot's events no secrets. Use `every`",
    'ci-failure': "cannot start mend-updates, because it is about the default branch and not a bot's. Use `every`",
  },
  findJobs,
};

async function findJobs({ remote, loop, request, state, isNew }: JobSearch): Promise<FoundJob[]> {
  const github = await remote.github();
  if (!github)
    throw new LeashError('mend-updates reads pull requests, so it needs a remote on GitHub and GITHUB_TOKEN.');
  const only = request.pullRequest?.number;
  const isWanted = ({ number, author, fromFork, head }: PullRequest): boolean =>
    loop.bots.some((bot) => bot.toLowerCase() === author.login.toLowerCase()) &&
    !fromFork &&
    !head.branch.startsWith(BRANCH_PREFIX) &&
    (only ?? number) === number;

  const jobs: FoundJob[] = [];
  for (const pull of (await listOpenPullRequests(github)).filter(isWanted)) {
    if (jobs.length === MOST_AT_ONCE) break;
    const { number, head, base } = pull;
    const look: Claim = `look=${head.sha}`;
    const baseSha = isNew(look) && (await headOfBranch(remote, base.branch));
    const update = baseSha && (await claimOnUpdate(remote, pull, baseSha));
    if (!baseSha || !update) continue;
    const mayPay = isNew(update);
    // A proposal has to follow the bot's rebase, which costs nothing.
    const hasProposal = state.proposals.some(
      (each) => each.loop === loop.name && each.targetBranch === head.branch && each.status === 'open',
    );
    if (!mayPay && !hasProposal) continue;
    jobs.push({
      loop: loop.name,
      job: { kind: 'update', by: loop.name, mayPay },
      branch: head.branch,
      sha: head.sha,
      pullRequest: { number, baseBranch: base.branch, baseSha, fromFork: false },
      claims: mayPay ? [look, update] : [look],
    });
  }
  return jobs;
}

/** Null if the pull request changes no dependency of the code, as when it updates an action. */
async function claimOnUpdate(
  { repository }: Remote,
  { head, base, title }: PullRequest,
  tip: string,
): Promise<Claim | null> {
  // Loaded on demand: every tick loads the recipes, and this brings the parsers of manifests.
  const { identifyUpdate } = await import('../gate/updates.ts');
  await repository.fetch([head.sha, tip]);
  const start = await repository.mergeBase(head.sha, tip);
  const versions = start && (await identifyUpdate(repository.trees, start, head.sha, title));
  // Hashed, as a branch's name may hold the comma that separates claims.
  return versions ? `update=${versions}-${hashOf(base.branch, 8)}` : null;
}

import type { RestEndpointMethodTypes } from '@octokit/rest';
import { messageOf } from '../system/errors.ts';
import { upsertComment } from './comments.ts';
import { createOnce, NO_RETRY } from './create-once.ts';
import { callGitHub, statusOf } from './errors.ts';
import { type Account, accountOf, type GitHub } from './github.ts';
import { truncateBody, truncateTitle } from './sizes.ts';

export interface PullRequest {
  number: number;
  url: string;
  state: 'open' | 'closed' | 'merged';
  draft: boolean;
  labels: string[];
  title: string;
  body: string;
  author: Account;
  head: { sha: string; branch: string };
  base: { sha: string; branch: string };
  /** Also true once the fork has been deleted. */
  fromFork: boolean;
}

export interface PullRequestText {
  title: string;
  body: string;
}

export interface NewPullRequest extends PullRequestText {
  head: string;
  base: string;
}

export type CreatePullRequestResult =
  /** `existing` was open before the call, and keeps its own title and body. */
  | { kind: 'created' | 'existing'; pullRequest: PullRequest }
  /** The repository does not let Actions open pull requests. `reason` names the setting. */
  | { kind: 'refused'; reason: string };

type Pulls = RestEndpointMethodTypes['pulls'];
type PullResponse = Pulls['get']['response']['data'] | Pulls['list']['response']['data'][number];

const READ = '`pull-requests: read`';
const WRITE = '`pull-requests: write`';
const ACTIONS_REFUSED =
  'GitHub Actions may not open pull requests in this repository. Turn on "Allow GitHub Actions to create and ' +
  'approve pull requests" under Settings > Actions > General.';

function stateOf({ merged_at, state }: PullResponse): PullRequest['state'] {
  if (merged_at) return 'merged';
  return state === 'open' ? 'open' : 'closed';
}

function pullRequestOf(pull: PullResponse): PullRequest {
  return {
    number: pull.number,
    url: pull.html_url,
    state: stateOf(pull),
    draft: pull.draft ?? false,
    labels: pull.labels.map(({ name }) => name),
    title: pull.title,
    body: pull.body ?? '',
    author: accountOf(pull.user),
    head: { sha: pull.head.sha, branch: pull.head.ref },
    base: { sha: pull.base.sha, branch: pull.base.ref },
    fromFork: pull.head.repo?.id !== pull.base.repo.id,
  };
}

export function getPullRequest({ octokit, owner, repo }: GitHub, number: number): Promise<PullRequest> {
  return callGitHub(`read pull request #${number}`, READ, async () =>
    pullRequestOf((await octokit.rest.pulls.get({ owner, repo, pull_number: number })).data),
  );
}

/** Newest first. */
function list(
  { octokit, owner, repo }: GitHub,
  filter: { state: 'open' | 'all'; head?: string; base?: string },
): Promise<PullRequest[]> {
  return callGitHub('list pull requests', READ, async () =>
    (await octokit.paginate(octokit.rest.pulls.list, { owner, repo, ...filter, per_page: 100 })).map(pullRequestOf),
  );
}

/** The open pull request from one of this repository's own branches, or else the newest that has ended. */
export async function findPullRequest(github: GitHub, head: string, base?: string): Promise<PullRequest | null> {
  const listed = await list(github, { state: 'all', head: `${github.owner}:${head}`, base });
  const own = listed.filter(({ fromFork }) => !fromFork);
  return own.find(({ state }) => state === 'open') ?? own[0] ?? null;
}

export function listOpenPullRequests(github: GitHub): Promise<PullRequest[]> {
  return list(github, { state: 'open' });
}

/** The open pull requests with a label, whose letter case GitHub ignores. */
export async function listPullRequests(github: GitHub, label: string): Promise<PullRequest[]> {
  const open = await listOpenPullRequests(github);
  return open.filter(({ labels }) => labels.some((name) => name.toLowerCase() === label.toLowerCase()));
}

function cutToSize({ title, body }: PullRequestText): PullRequestText {
  return { title: truncateTitle(title), body: truncateBody(body) };
}

/** Safe to repeat. */
export function createPullRequest(github: GitHub, wanted: NewPullRequest): Promise<CreatePullRequestResult> {
  const { octokit, owner, repo } = github;
  const { head, base } = wanted;
  const fields = { head, base, ...cutToSize(wanted) };
  const create = async (): Promise<PullRequest> =>
    pullRequestOf((await octokit.rest.pulls.create({ owner, repo, ...fields, ...NO_RETRY })).data);
  const findOpen = async (): Promise<PullRequest | null> => {
    const found = await findPullRequest(github, head, base);
    return found?.state === 'open' ? found : null;
  };
  return callGitHub(`open a pull request from ${head}`, WRITE, async () => {
    try {
      return { kind: 'created', pullRequest: await createOnce(create, findOpen) };
    } catch (error) {
      if (messageOf(error).includes('not permitted to create')) return { kind: 'refused', reason: ACTIONS_REFUSED };
      const existing = statusOf(error) === 422 ? await findOpen() : null;
      if (existing) return { kind: 'existing', pullRequest: existing };
      throw error;
    }
  });
}

export function updatePullRequest(
  { octokit, owner, repo }: GitHub,
  number: number,
  text: PullRequestText,
): Promise<PullRequest> {
  return callGitHub(`update pull request #${number}`, WRITE, async () =>
    pullRequestOf((await octokit.rest.pulls.update({ owner, repo, pull_number: number, ...cutToSize(text) })).data),
  );
}

/** Says why, then closes. Safe to repeat. */
export async function closePullRequest(github: GitHub, number: number, comment: string): Promise<void> {
  const { octokit, owner, repo } = github;
  await upsertComment(github, number, { key: 'closed', body: comment });
  await callGitHub(`close pull request #${number}`, WRITE, () =>
    octokit.rest.pulls.update({ owner, repo, pull_number: number, state: 'closed' }),
  );
}

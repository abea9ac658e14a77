import { NO_RETRY } from './create-once.ts';
import { callGitHub } from './errors.ts';
import { type Account, accountOf, type GitHub } from './github.ts';
import { truncateBody } from './sizes.ts';

export interface ReviewComment {
  id: number;
  url: string;
  author: Account;
  body: string;
}

export interface ReviewThread {
  /** The id of the comment that started it. */
  id: number;
  path: string;
  /** Null for a comment on the whole file, or on a line that has changed since. */
  line: number | null;
  /** The latest 100, oldest first. */
  comments: ReviewComment[];
}

interface CommentNode {
  fullDatabaseId: string;
  url: string;
  body: string;
  author: { login: string; type: string } | null;
}

interface ThreadNode extends Pick<ReviewThread, 'path' | 'line'> {
  isResolved: boolean;
  first: { nodes: [Pick<CommentNode, 'fullDatabaseId'>] };
  latest: { nodes: CommentNode[] };
}

interface Page {
  repository: {
    pullRequest: { reviewThreads: { nodes: ThreadNode[]; pageInfo: { hasNextPage: boolean; endCursor: string } } };
  };
}

// Only GraphQL tells whether a thread is resolved.
const QUERY = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line
          first: comments(first: 1) { nodes { fullDatabaseId } }
          latest: comments(last: 100) { nodes { fullDatabaseId url body author { login type: __typename } } }
        }
      }
    }
  }
}`;

function commentOf({ fullDatabaseId, url, body, author }: CommentNode): ReviewComment {
  const { login, bot } = accountOf(author);
  // GraphQL leaves the suffix off a bot's login, and without it the name could be a person's.
  return { id: Number(fullDatabaseId), url, body, author: { login: bot ? `${login}[bot]` : login, bot } };
}

function threadOf({ path, line, first, latest }: ThreadNode): ReviewThread {
  return { id: Number(first.nodes[0].fullDatabaseId), path, line, comments: latest.nodes.map(commentOf) };
}

export function listUnresolvedThreads({ octokit, owner, repo }: GitHub, number: number): Promise<ReviewThread[]> {
  async function from(after: string | null): Promise<ThreadNode[]> {
    const page = await octokit.graphql<Page>(QUERY, { owner, repo, number, after });
    const { nodes, pageInfo } = page.repository.pullRequest.reviewThreads;
    return pageInfo.hasNextPage ? [...nodes, ...(await from(pageInfo.endCursor))] : nodes;
  }
  return callGitHub(`read the review threads of #${number}`, '`pull-requests: read`', async () =>
    (await from(null)).filter(({ isResolved }) => !isResolved).map(threadOf),
  );
}

/** Never retried; a second call makes a second reply. */
export async function replyInThread(
  { octokit, owner, repo }: GitHub,
  number: number,
  threadId: number,
  body: string,
): Promise<void> {
  const thread = { owner, repo, pull_number: number, comment_id: threadId };
  await callGitHub(`reply to a review of #${number}`, '`pull-requests: write`', () =>
    octokit.rest.pulls.createReplyForReviewComment({ ...thread, body: truncateBody(body), ...NO_RETRY }),
  );
}

// The GraphQL queries that Leash sends. Their text is not parsed, and no schema checks it.
import { ok } from './call.ts';
import type { Comment, Thread } from './records.ts';
import type { FakeRepository } from './repository.ts';
import { allows, canSee, type Grant } from './tokens.ts';
import { commentView, idOf } from './views.ts';

export interface ThreadsQuery {
  query: string;
  variables: { owner: string; repo: string; number: number; after: string | null };
}

const failure = (type: string, message: string) => ok({ data: { repository: null }, errors: [{ type, message }] });

export const viewer = ({ login }: Grant) => ok({ data: { viewer: { login, databaseId: idOf(login) } } });

export function reviewThreads({ query, variables }: ThreadsQuery, repo: FakeRepository | undefined, grant: Grant) {
  const size = Number(/reviewThreads\(first: (\d+)/.exec(query)?.[1]);
  if (!size) throw new Error(`The fake GitHub does not know this query: ${query}`);
  if (!repo || !canSee(grant, repo)) return failure('NOT_FOUND', 'Could not resolve to a Repository.');
  if (!allows(grant, repo, 'pull_requests', 'read'))
    return failure('FORBIDDEN', 'Resource not accessible by integration');
  if (!repo.pulls.some(({ number }) => number === variables.number)) {
    return failure('NOT_FOUND', `Could not resolve to a PullRequest with the number of ${variables.number}.`);
  }

  const commentNode = (comment: Comment) => {
    const { html_url: url, user } = commentView(repo, comment, 'pull-request-review-comment');
    const author = { login: user.login.replace('[bot]', ''), type: user.type };
    return { fullDatabaseId: String(comment.id), url, body: comment.body, author };
  };
  const threadNode = ({ resolved, path, line, comments }: Thread) => ({
    isResolved: resolved,
    path,
    line,
    first: { nodes: comments.slice(0, 1).map(commentNode) },
    latest: { nodes: comments.slice(-100).map(commentNode) },
  });
  const threads = repo.threads.filter(({ number }) => number === variables.number);
  const end = Number(variables.after) + size;
  const pageInfo = { hasNextPage: end < threads.length, endCursor: String(end) };
  const nodes = threads.slice(end - size, end).map(threadNode);
  return ok({ data: { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } } });
}

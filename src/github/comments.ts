import type { RestEndpointMethodTypes } from '@octokit/rest';
import { createOnce, NO_RETRY } from './create-once.ts';
import { callGitHub } from './errors.ts';
import type { GitHub } from './github.ts';
import { findMarked, withMarker } from './marker.ts';

export interface MarkedComment {
  /** Tells this comment from Leash's others on the same issue or pull request. It becomes a hidden marker. */
  key: string;
  body: string;
  /** Leave things as they are if there is no such comment yet. */
  onlyUpdate?: boolean;
}

type CommentResponse = RestEndpointMethodTypes['issues']['getComment']['response']['data'];

const PERMISSIONS = '`pull-requests: write` (on an issue, `issues: write`)';

/** Writes or rewrites one comment on an issue or pull request. Safe to repeat. */
export function upsertComment(github: GitHub, number: number, comment: MarkedComment): Promise<void> {
  const { octokit, owner, repo } = github;
  const { issues } = octokit.rest;
  const issue = { owner, repo, issue_number: number };
  const body = withMarker(comment.key, comment.body);
  return callGitHub(`comment on #${number}`, PERMISSIONS, async () => {
    const find = async (): Promise<CommentResponse | null> =>
      findMarked(github, comment.key, await octokit.paginate(issues.listComments, { ...issue, per_page: 100 }));
    const create = async (): Promise<CommentResponse> =>
      (await issues.createComment({ ...issue, body, ...NO_RETRY })).data;

    const posted = (await find()) ?? (comment.onlyUpdate ? null : await createOnce(create, find));
    if (!posted || posted.body === body) return;
    await issues.updateComment({ owner, repo, comment_id: Number(posted.id), body });
  });
}

/** Reacts to a comment on an issue or pull request. GitHub counts a repeat once. */
export async function reactWithEyes({ octokit, owner, repo }: GitHub, commentId: number): Promise<void> {
  await callGitHub('react to the comment', PERMISSIONS, () =>
    octokit.rest.reactions.createForIssueComment({ owner, repo, comment_id: commentId, content: 'eyes', ...NO_RETRY }),
  );
}

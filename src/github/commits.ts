// Whose name goes on a commit, and commits that GitHub signs.
import { callGitHub } from './errors.ts';
import type { GitHub } from './github.ts';

export interface Bot {
  /** Such as `github-actions[bot]`. */
  login: string;
  id: number;
}

export interface NewCommit {
  message: string;
  /** GitHub must already have the tree and the parent. */
  tree: string;
  parent: string;
}

export interface SignedCommit {
  sha: string;
  /** The commit as git stores it. */
  object: string;
}

// REST tells a person's token who it is, but refuses a bot's.
const VIEWER = 'query { viewer { login databaseId } }';

/** Null if the token is a person's. */
export function getTokenBot({ octokit }: GitHub): Promise<Bot | null> {
  return callGitHub('ask whose token this is', '`metadata: read`', async () => {
    const { viewer } = await octokit.graphql<{ viewer: { login: string; databaseId: number } }>(VIEWER);
    return viewer.login.endsWith('[bot]') ? { login: viewer.login, id: viewer.databaseId } : null;
  });
}

/**
 * Creates a commit as the token's bot, and moves no branch. Null if GitHub did not sign it. It signs only a request
 * that names no author and no committer, and so no date either: each call gives another commit.
 */
export function createSignedCommit(
  { octokit, owner, repo }: GitHub,
  { message, tree, parent }: NewCommit,
): Promise<SignedCommit | null> {
  return callGitHub('have GitHub sign a commit', '`contents: write`', async () => {
    const { data } = await octokit.rest.git.createCommit({ owner, repo, message, tree, parents: [parent] });
    const { verified, payload, signature } = data.verification;
    if (!verified || !payload || !signature) return null;
    // The payload is the commit without its signature, which git stores as the last header.
    const header = `gpgsig ${signature.replaceAll('\n', '\n ')}`;
    return { sha: data.sha, object: payload.replace('\n\n', () => `\n${header}\n\n`) };
  });
}

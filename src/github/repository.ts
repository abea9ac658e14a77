import { LeashError, messageOf } from '../system/errors.ts';
import { callGitHub, nullIfMissing } from './errors.ts';
import type { GitHub } from './github.ts';

export function getDefaultBranch({ octokit, owner, repo }: GitHub): Promise<string> {
  return callGitHub(`read ${owner}/${repo}`, '`metadata: read`', async () => {
    const { data } = await octokit.rest.repos.get({ owner, repo });
    return data.default_branch;
  });
}

/** A file's text at a branch, tag or commit, or null if it has no such file. */
export function readFile({ octokit, owner, repo }: GitHub, path: string, ref: string): Promise<string | null> {
  return callGitHub(`read ${path}`, '`contents: read`', async () => {
    const reply = await octokit.rest.repos.getContent({ owner, repo, path, ref }).catch((error: unknown) => {
      // An unknown ref is a 404 too, but says nothing about the file.
      if (messageOf(error).includes('No commit found')) throw error;
      return nullIfMissing(error);
    });
    if (!reply) return null;
    const { data } = reply;
    if (Array.isArray(data) || data.type !== 'file') throw new LeashError(`${path} must be a regular file.`);
    if (data.encoding !== 'base64') throw new LeashError(`${path} is over 1 MB, too large to read. Make it smaller.`);
    return new TextDecoder().decode(Buffer.from(data.content, 'base64'));
  });
}

/** By a protection rule or a ruleset. Fails if there is no such branch. */
export function isProtected({ octokit, owner, repo }: GitHub, branch: string): Promise<boolean> {
  return callGitHub(`read the branch ${branch}`, '`contents: read`', async () => {
    const { data } = await octokit.rest.repos.getBranch({ owner, repo, branch });
    return data.protected;
  });
}

/** Whether a user may push. Throws if GitHub does not say. */
export function hasWriteAccess({ octokit, owner, repo }: GitHub, username: string): Promise<boolean> {
  return callGitHub(`check whether ${username} has write access`, '`metadata: read`', async () => {
    const reply = await octokit.rest.repos
      .getCollaboratorPermissionLevel({ owner, repo, username })
      .catch(nullIfMissing);
    return reply?.data.permission === 'admin' || reply?.data.permission === 'write';
  });
}

/** Whether a user may push. Any error denies. */
export function canWrite(github: GitHub, username: string): Promise<boolean> {
  return hasWriteAccess(github, username).catch(() => false);
}

// Which commit a request is about, and how that stands to its branch on the remote.

import type { RunRequest } from '../../requests/request.ts';
import { LeashError } from '../../system/errors.ts';
import type { Repository } from '../../system/repository.ts';
import type { Ticket } from '../ticket.ts';

export type Pinned = Pick<Ticket, 'targetBranch' | 'commit' | 'upstream' | 'remotePosition'>;

export async function pin(
  repository: Repository,
  request: RunRequest,
): Promise<Pinned & { defaultBranch: string | null }> {
  const { defaultBranch, refs } = await repository.listRemote(request.branch ? [`refs/heads/${request.branch}`] : []);
  const targetBranch = request.branch ?? defaultBranch;
  if (!targetBranch)
    throw new LeashError('The remote has no default branch to work on. Check out a branch and run again.');
  const defaultHead = refs.get('HEAD') ?? null;
  const tip = request.branch ? refs.get(`refs/heads/${targetBranch}`) : defaultHead;
  const commit = request.sha ?? tip;
  if (!commit) throw new LeashError(`The branch ${targetBranch} no longer exists.`);
  const upstream = request.pullRequest?.baseSha ?? (targetBranch === defaultBranch ? null : defaultHead);
  return {
    defaultBranch,
    targetBranch,
    commit,
    upstream,
    remotePosition: await remotePositionOf(repository, commit, tip),
  };
}

async function remotePositionOf(
  { git }: Repository,
  commit: string,
  tip: string | null | undefined,
): Promise<Ticket['remotePosition']> {
  if (!tip) return 'unpushed';
  if (tip === commit) return 'tip';
  return (await git.attempt(['merge-base', '--is-ancestor', tip, commit])).ok ? 'ahead' : 'behind';
}

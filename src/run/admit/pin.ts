// Which commit a request is about, and how that stands to its branch on the remote.
import { LeashError } from '../../system/errors.ts';
import type { Repository } from '../../system/repository.ts';
import type { RunRequest } from '../../triggers/request.ts';
import type { Ticket } from '../ticket.ts';

export type Pinned = Pick<Ticket, 'target' | 'commit' | 'upstream' | 'footing'>;

export async function pin(repository: Repository, request: RunRequest): Promise<Pinned> {
  const { defaultBranch, refs } = await repository.listRemote(request.branch ? [`refs/heads/${request.branch}`] : []);
  const target = request.branch ?? defaultBranch;
  if (!target) throw new LeashError('The remote has no default branch to work on. Check out a branch and run again.');
  const defaultHead = refs.get('HEAD') ?? null;
  const tip = request.branch ? refs.get(`refs/heads/${target}`) : defaultHead;
  const commit = request.sha ?? tip;
  if (!commit) throw new LeashError(`The branch ${target} no longer exists.`);
  const upstream = request.pullRequest?.baseSha ?? (target === defaultBranch ? null : defaultHead);
  return { target, commit, upstream, footing: await footingOf(repository, commit, tip) };
}

async function footingOf(
  { git }: Repository,
  commit: string,
  tip: string | null | undefined,
): Promise<Ticket['footing']> {
  if (!tip) return 'unpushed';
  if (tip === commit) return 'tip';
  return (await git.attempt(['merge-base', '--is-ancestor', tip, commit])).ok ? 'ahead' : 'behind';
}

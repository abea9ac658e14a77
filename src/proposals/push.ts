// The only place where Leash moves a branch.
import { isProtected } from '../github/repository.ts';
import { BRANCH_PREFIX } from '../state/state.ts';
import { LeashError } from '../system/errors.ts';
import type { Remote } from './remote.ts';

/** Moves `branch` to `commit` if it is still at `expected` (null: absent). Never the default or a protected branch. */
export async function pushBranch(
  remote: Remote,
  branch: string,
  expected: string | null,
  commit: string,
): Promise<void> {
  remote.progress.phase(`Pushing ${branch}`);
  const ref = `refs/heads/${branch}`;
  const { defaultBranch, refs } = await remote.repository.listRemote([ref]);
  if (branch === defaultBranch) throw new LeashError(`${branch} is the default branch, to which Leash never pushes.`);
  if (!branch.startsWith(BRANCH_PREFIX)) {
    const github = await remote.github();
    if (!github || defaultBranch === null || (await isProtected(github, branch))) {
      throw new LeashError(
        `${branch} is protected, or may be, so Leash does not push to it. Remove \`deliver: push\`.`,
      );
    }
  }
  if (refs.get(ref) === commit) return;
  if ((await remote.repository.compareAndSwap(ref, expected, commit)) === 'moved') {
    throw new LeashError(
      `Could not push ${branch}. Someone else moved it during the run, and their commits are left alone.`,
    );
  }
}

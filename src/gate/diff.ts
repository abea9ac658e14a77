import type { FileChange, Trees } from '../system/trees.ts';
import { isLockfile } from './dependencies.ts';

/** About 60,000 tokens: what a verifier can read whole. */
export const MAX_DIFF_CHARS = 200_000;

const MEDIA = /\.(png|jpe?g|gif|webp|ico|pdf|woff2?|ttf|otf|mp[34]|wav)$/i;

export interface ReviewDiff {
  text: string;
  /** Lockfiles and media files, which are too long to be worth showing. */
  leftOut: string[];
}

/** The patch as the verifier reads it. */
export async function diffToReview(
  trees: Trees,
  base: string,
  tree: string,
  changes: readonly FileChange[],
): Promise<ReviewDiff> {
  const leftOut = changes.map(({ path }) => path).filter((path) => isLockfile(path) || MEDIA.test(path));
  const sides = leftOut.length > 0 ? await withoutFiles(trees, [base, tree], leftOut) : [base, tree];
  // Without --text, one NUL in a comment would hide a whole file as binary.
  const args = ['diff-tree', '-r', '-p', '--text', '--find-renames', '--irreversible-delete', ...sides];
  return { text: await trees.git.text(args), leftOut };
}

/** Removes the files from both trees. Restoring the old file instead would hide a new folder with the same name. */
async function withoutFiles(trees: Trees, sides: readonly string[], paths: readonly string[]): Promise<string[]> {
  const empty = await trees.git.text(['mktree']);
  return Promise.all(sides.map((side) => trees.restore(side, empty, paths)));
}

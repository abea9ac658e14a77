// How large a patch may be. The cheapest measure is taken first.
import { nulSeparated } from '../system/git.ts';
import type { FileChange, Trees } from '../system/trees.ts';
import { diffToReview, MAX_DIFF_CHARS } from './diff.ts';

const MIB = 2 ** 20;

export const MAX_PATCH_BYTES = 2 * MIB;
export const MAX_FILES = 300;
// Checked before any file is read. A small patch may well change a large lockfile.
const MAX_TOUCHED_BYTES = 32 * MIB;

interface SizeViolation {
  what: string;
  /** The files to blame. */
  paths: string[];
}

/** Finds the first size limit that the patch exceeds. */
export async function findSizeViolation(
  trees: Trees,
  base: string,
  tree: string,
  changes: readonly FileChange[],
): Promise<SizeViolation | null> {
  const changed = new Set(changes.map(({ path }) => path));
  if (changes.length > MAX_FILES) {
    return { what: `it changes ${changes.length} files, and the limit is ${MAX_FILES}`, paths: [...changed] };
  }

  const sides = await Promise.all([sizesIn(trees, base), sizesIn(trees, tree)]);
  const files = sides.flat().filter(({ path }) => changed.has(path));
  const huge = [...new Set(files.filter(({ bytes }) => bytes > MAX_DIFF_CHARS).map(({ path }) => path))];
  const touched = files.reduce((sum, { bytes }) => sum + bytes, 0);
  if (touched > MAX_TOUCHED_BYTES) return { what: `its files hold over ${MAX_TOUCHED_BYTES / MIB} MiB`, paths: huge };

  const patch = await trees.patch(base, tree);
  if (patch.length > MAX_PATCH_BYTES) return { what: `it is over ${MAX_PATCH_BYTES / MIB} MiB`, paths: huge };

  const { text, leftOut } = await diffToReview(trees, base, tree, changes);
  if (text.length <= MAX_DIFF_CHARS) return null;
  return {
    what: `its diff has over ${MAX_DIFF_CHARS} characters besides lockfiles`,
    paths: huge.filter((path) => !leftOut.includes(path)),
  };
}

export async function sizesIn(trees: Trees, tree: string): Promise<{ path: string; bytes: number }[]> {
  return nulSeparated(await trees.git.text(['ls-tree', '-r', '-l', '-z', tree])).map((entry) => ({
    path: entry.slice(entry.indexOf('\t') + 1),
    bytes: Number(/(\d+)\t/.exec(entry)?.[1] ?? 0),
  }));
}

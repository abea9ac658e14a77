// Tells a test's output from its input. A file that a run writes and never reads cannot have decided any test.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { recordsReads } from '../system/file-stamps.ts';
import type { Workspace } from '../system/workspace.ts';

/** Returns a function that gives those of the files that nothing has read since. It is empty if reads leave no trace. */
export async function watchReads({ dir, scratch }: Workspace, paths: readonly string[]): Promise<() => string[]> {
  if (paths.length === 0 || !(await recordsReads(scratch))) return () => [];
  const readAt = (path: string): bigint | undefined => {
    try {
      return lstatSync(join(dir, path), { bigint: true }).atimeNs;
    } catch {
      return undefined;
    }
  };
  // A disk may note only the first read after each write, which is the one that matters here.
  const before = paths.map(readAt);
  return () => paths.filter((path, index) => before[index] !== undefined && before[index] === readAt(path));
}

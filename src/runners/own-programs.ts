// Lets a command call the programs that the project has installed, as its package manager's scripts can.
import { delimiter, join } from 'node:path';

/** Shell text that puts the folders in `LEASH_BINS` first on the PATH. */
export const USE_BIN_FOLDERS = 'PATH="$LEASH_BINS:$PATH"; unset LEASH_BINS; ';

/** Where a project's own programs are, from `dir` up to the root. */
export function binFolders(root: string, dir: string): string {
  const levels = dir === '.' ? [] : dir.split('/');
  const folders = [...levels.map((_, up) => join(root, ...levels.slice(0, levels.length - up))), root];
  return folders
    .flatMap((at) => ['node_modules/.bin', '.venv/bin', 'venv/bin'].map((bin) => join(at, bin)))
    .join(delimiter);
}

// The watchdog embeds this file, so it imports nothing but Node.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

// Go's module cache, and many a test, leave folders that their owner cannot empty as they are.
const REMOVE = 'rm -rf -- "$@" || { chmod -R -- u+rwx "$@"; rm -rf -- "$@"; }';

/** Deletes folders in which other people's code has worked. */
export async function removeFolders(paths: readonly string[]): Promise<void> {
  await promisify(execFile)('/bin/sh', ['-c', `{ ${REMOVE}; } 2>/dev/null`, 'sh', ...paths], { env: {} });
}

export function isInside(path: string, folder: string): boolean {
  return path.startsWith(`${folder}/`);
}

/** `a` and `a/b` for `a/b/c`. */
export function foldersAbove(path: string): string[] {
  const names = path.split('/').slice(0, -1);
  return names.map((_, index) => names.slice(0, index + 1).join('/'));
}

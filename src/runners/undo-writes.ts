// Takes back what commands wrote in a sandbox, so that its set-up can serve another use.
import { rm } from 'node:fs/promises';
import { type FileStamps, stampFiles } from '../system/file-stamps.ts';
import type { Workspace } from '../system/workspace.ts';
import { foldersOf } from './set-up.ts';

/**
 * Returns a function that deletes every file that was made or changed since this call. The next use checks the project
 * out again, and repeats a set-up command whose files are missing. Nothing would bring back a file of a package cache
 * or one of `original`, so if one of those was touched the function returns false, and the workspace must not be used.
 */
export function watchWrites(workspace: Workspace): (original: FileStamps) => Promise<boolean> {
  const cached = stampFiles(workspace.caches?.folders ?? []);
  const before = stampFiles(foldersOf(workspace));

  return async (original) => {
    await workspace.services.end();
    const now = stampFiles(foldersOf(workspace));
    const isTouched = (path: string): boolean => before.get(path)?.changedAt !== now.get(path)?.changedAt;
    if ([...original.keys(), ...cached.keys()].some(isTouched)) return false;
    for (const path of [...now.keys()].filter(isTouched)) await rm(path, { recursive: true, force: true });
    await workspace.caches?.reload();
    return true;
  };
}

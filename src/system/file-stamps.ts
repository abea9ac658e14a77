// What the file system remembers about files: enough to tell which of them a command has read, changed or created.
import { lstatSync, readdirSync } from 'node:fs';
import { lstat, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

interface FileStamp {
  isFolder: boolean;
  isLink: boolean;
  /** No program can set this time. It is 0 for a folder, which changes with every entry. */
  changedAt: bigint;
  isRead: boolean;
}

/** By absolute path, each folder before what it holds. */
export type FileStamps = Map<string, FileStamp>;

// The clock that gives files their times moves in steps of up to 10 ms.
const CLOCK_STEP_MS = 5;
const CLOCK_TRIES = 5;

/** Everything in the folders but `.git`. It follows no link and reads no file. */
export function stampFiles(folders: readonly string[]): FileStamps {
  const stamps: FileStamps = new Map();
  const visit = (folder: string): void => {
    for (const name of namesIn(folder).filter((name) => name !== '.git')) {
      const path = `${folder}/${name}`;
      const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
      if (!stats) continue;
      const isFolder = stats.isDirectory();
      stamps.set(path, {
        isFolder,
        isLink: stats.isSymbolicLink(),
        changedAt: isFolder ? 0n : stats.ctimeNs,
        isRead: stats.atimeNs > stats.mtimeNs,
      });
      if (isFolder) visit(path);
    }
  };
  for (const folder of folders) visit(folder);
  return stamps;
}

/** A container may leave a folder that belongs to root, and a service may remove one meanwhile. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/**
 * Whether `isRead` works here, as it does unless the disk is mounted with `noatime`. If so, the clock has also moved
 * on, so that reading any file that was written before this call shows.
 */
export async function recordsReads(folder: string): Promise<boolean> {
  const probe = join(folder, `probe-${crypto.randomUUID()}`);
  await writeFile(probe, 'x', { flag: 'wx' });
  try {
    for (let tries = 0; tries < CLOCK_TRIES; tries++) {
      await delay(CLOCK_STEP_MS);
      await readFile(probe);
      const { atimeNs, mtimeNs } = await lstat(probe, { bigint: true });
      if (atimeNs > mtimeNs) return true;
    }
    return false;
  } finally {
    await rm(probe);
  }
}

// Which commands of a set-up still hold for another commit, and how their files get into a checkout of it.
import { lstat, readFile, readlink, rename, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import { execa } from 'execa';
import { type FileStamps, stampFiles } from '../system/file-stamps.ts';
import { isInside } from '../system/folders.ts';
import { nulSeparated } from '../system/git.ts';
import type { FileChange, Trees } from '../system/trees.ts';
import type { CommandTrace, Reuse, SetUp } from './set-up.ts';

/** A set-up, and where it was made. */
export interface SetUpRecord {
  commit: string;
  dir: string;
  setUp: SetUp;
}

/**
 * How many commands, from the first, would do the same again after `changes`. `now` shows whether their files are still
 * as they left them. `testPaths` are changes that matter only to a command that was seen to read them.
 */
export function countStillValid(
  { dir, setUp }: SetUpRecord,
  changes: readonly FileChange[],
  now: FileStamps,
  testPaths: readonly string[] = [],
): number {
  const changesSource = changes.some(({ path }) => !testPaths.includes(path));
  const needsRepeating = (trace: CommandTrace): boolean =>
    trace.leavesService ||
    // A build may take its output from a cache or a daemon, and read nothing.
    (changesSource && trace.built.length > 0 && !trace.installsPackages) ||
    dependsOn(trace, changes, (folder) => setUp.files.has(join(dir, folder))) ||
    outputOf(trace, dir).some((path) => setUp.files.get(path)?.changedAt !== now.get(path)?.changedAt);

  let valid = setUp.traces.length;
  const overwritten = new Set<string>();
  for (const [index, trace] of [...setUp.traces.entries()].reverse()) {
    if (!needsRepeating(trace) && !outputOf(trace, dir).some((path) => overwritten.has(path))) continue;
    // What a repeated command has overwritten must be made again too.
    for (const path of setUp.traces.slice(index, valid).flatMap((later) => later.overwritten)) overwritten.add(path);
    valid = index;
  }
  return valid;
}

/** What an install writes outside the checkout is its logs and caches. */
function outputOf({ created, changed, installsPackages }: CommandTrace, dir: string): string[] {
  const own = installsPackages ? created.filter((path) => isInside(path, dir)) : created;
  return [...own, ...changed.map((path) => join(dir, path))];
}

/** Looking for a file that is not there leaves no trace. So a new file counts if it is beside or named like an input. */
function dependsOn(
  { inputs }: CommandTrace,
  changes: readonly FileChange[],
  exists: (folder: string) => boolean,
): boolean {
  if (inputs === null) return changes.length > 0;
  const read = new Set(inputs);
  const folders = new Set(inputs.map((path) => posix.dirname(path)));
  const names = new Set(inputs.map((path) => basename(path)));
  const oldFolderOf = (path: string): string => {
    const folder = posix.dirname(path);
    return folder === '.' || exists(folder) ? folder : oldFolderOf(folder);
  };
  return changes.some(
    ({ path, kind, mode }) =>
      mode === '160000' ||
      read.has(path) ||
      (kind === 'added' && (folders.has(oldFolderOf(path)) || names.has(basename(path)))),
  );
}

/** Moves what the commands made from the old files of a checkout to its new ones. */
export async function carryOver(
  { dir, oldDir }: { dir: string; oldDir: string },
  paths: readonly string[],
  committed: FileStamps,
): Promise<void> {
  const moved = new Set<string>();
  // Two commands may have changed the same file, and moving it a second time would delete it.
  for (const path of new Set(paths.filter((each) => isInside(each, dir)))) {
    if (moved.has(dirname(path))) moved.add(path);
    // The new commit may lack the folder, or have a link in its place.
    else if (dirname(path) === dir || committed.get(dirname(path))?.isFolder) {
      await rm(path, { recursive: true, force: true });
      await rename(oldDir + path.slice(dir.length), path).catch(unlessMissing);
      moved.add(path);
    }
  }
}

function unlessMissing(error: NodeJS.ErrnoException): void {
  if (error.code !== 'ENOENT') throw error;
}

/** Only an install is copied. Any other command may have had its effect outside the checkout, so it runs again. */
export async function copyingPackages(trees: Trees, from: SetUpRecord, commit: string, dir: string): Promise<Reuse> {
  const valid = countStillValid(from, await trees.changes(from.commit, commit), stampFiles([from.dir]));
  return {
    committed: stampFiles([dir]),
    instead: async (index) => {
      const trace = from.setUp.traces[index];
      return index < valid && trace?.installsPackages ? copyOutput(from, trace, dir) : null;
    },
  };
}

/**
 * Copies what a command made into another checkout. Virtual environments and editable installs hold absolute paths.
 * All checkouts' paths have the same length, so those can be replaced even in binary files.
 */
async function copyOutput({ dir: from, setUp }: SetUpRecord, trace: CommandTrace, to: string): Promise<CommandTrace> {
  const moved = (path: string): string => path.replaceAll(from, to);
  const created = trace.created.filter((path) => isInside(path, from) && setUp.files.has(path));
  const changed = trace.changed.map((path) => join(from, path));
  const wanted = new Set([...created, ...changed.filter((path) => setUp.files.has(path))].map(moved));
  const roots = [...wanted].filter((path) => !wanted.has(dirname(path)));
  for (const path of changed) await rm(moved(path), { force: true });
  for (const root of roots) await execa('cp', ['-RPp', '--', from + root.slice(to.length), root]);

  const copied = stampFiles([to]);
  for (const [path, { isLink }] of copied) {
    if (!wanted.has(path) && wanted.has(dirname(path))) await rm(path, { recursive: true });
    else if (isLink && wanted.has(path)) await retarget(path, moved);
  }
  for (const root of roots.filter((path) => !copied.get(path)?.isLink)) await replaceIn(root, from, to);
  return { ...trace, created: created.map(moved), overwritten: trace.overwritten.map(moved) };
}

async function retarget(link: string, moved: (target: string) => string): Promise<void> {
  const target = await readlink(link);
  if (moved(target) === target) return;
  await rm(link);
  await symlink(moved(target), link);
}

/** In every file below `root`. Their times stay, by which tools tell that a file is up to date. */
async function replaceIn(root: string, from: string, to: string): Promise<void> {
  const found = await execa('grep', ['-rlF', '--null', '--', from, root], { reject: false, env: { LC_ALL: 'C' } });
  if (found.exitCode !== 0 && found.exitCode !== 1) throw new Error(`Could not search ${root}: ${found.stderr}`);
  for (const path of nulSeparated(found.stdout)) {
    const [{ atime, mtime, mode }, content] = await Promise.all([lstat(path), readFile(path)]);
    for (let at = content.indexOf(from); at >= 0; at = content.indexOf(from, at + 1)) content.write(to, at);
    await rm(path);
    await writeFile(path, content, { mode });
    await utimes(path, atime, mtime);
  }
}

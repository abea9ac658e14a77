// The files that one sandbox sees. Each writable folder is a private copy, or for a package cache an overlay.
import { existsSync } from 'node:fs';
import { lstat, mkdir, mkdtemp, readdir, readFile, readlink, statfs, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { isInside } from './folders.ts';
import { redactor } from './redact.ts';
import type { Overlay } from './sandbox-overlays.ts';
import { type HostPaths, SETTINGS_FILES } from './sandbox-paths.ts';

export type Mount =
  | { kind: 'read' | 'write'; source: string }
  /** With an overlay, `source` holds only the changes to `original`. */
  | { kind: 'private'; source: string; original?: string }
  | { kind: 'no-file' | 'no-folder' };
/** By the path in the sandbox. A deeper mount overrides the one that it is in. */
export type Mounts = Map<string, Mount>;

interface CopyLimit {
  entries: number;
  bytes: number;
}

const SMALL: CopyLimit = { entries: 300, bytes: 8e6 };
const LARGE: CopyLimit = { entries: 30_000, bytes: 500e6 };
const CACHE: CopyLimit = { entries: 300_000, bytes: 5e9 };
// A line that sets a credential, unless it takes the value from a `${VARIABLE}`.
const LITERAL_CREDENTIAL = /^.*(auth(token|ident)?|password|extraheader)"?\s*[=:](?!.*\$\{).*$/gim;

export class MountBuilder {
  readonly mounts: Mounts = new Map();
  /** The package caches that are still empty. */
  readonly caches: Overlay[] = [];

  /** The private folders are made in `privateDir`. Once a command has run, nothing there may be trusted. */
  constructor(
    private readonly privateDir: string,
    private readonly hostPaths: HostPaths,
    /** Collects what had to be left out. */
    private readonly notes: Set<string>,
  ) {}

  /** `neededPaths` are the paths that the workspace is known to need. */
  async build(neededPaths: readonly string[]): Promise<void> {
    const { secret, temporary, emptied, kept, privatelyCopied, caches } = this.hostPaths;
    const visible = (path: string): boolean => !secret.some((other) => path === other || isInside(path, other));
    for (const folder of [...temporary, ...emptied].filter(visible)) await this.mountPrivate(folder);
    for (const folder of privatelyCopied.filter(visible)) {
      if (!this.mounts.has(folder)) await this.copyEntries(folder);
    }
    for (const cache of caches.filter(visible)) {
      if (!this.mounts.has(cache) && !caches.some((other) => isInside(cache, other))) await this.addCache(cache);
    }
    for (const path of [...kept, ...temporary.flatMap((folder) => entriesHolding(neededPaths, folder))]) {
      if (!this.mounts.has(path) && visible(path)) this.mounts.set(path, { kind: 'read', source: path });
    }
  }

  /** For a machine that has no overlays. */
  async copyCaches(): Promise<void> {
    for (const { original, changes } of this.caches) {
      const { bavail, bsize } = await statfs(changes);
      const limit = { entries: CACHE.entries, bytes: Math.min(CACHE.bytes, (bavail * bsize) / 2) };
      this.mounts.set(original, { kind: 'private', source: changes });
      if (await fits(original, limit)) await copy([`${original}/.`], changes);
      else {
        this.notes.add(
          `The cache ${original} is empty in the sandbox: this machine has no overlays, and it is too large to copy or cannot be read. Prune it, or use Linux 5.11 or later with util-linux.`,
        );
      }
    }
  }

  /** Copies the settings files to the private `home`, without the credentials written in them. */
  async copySettings(home: string): Promise<void> {
    const mount = this.mounts.get(home);
    if (mount?.kind !== 'private') return;
    for (const name of SETTINGS_FILES.filter((file) => existsSync(join(home, file)))) {
      const text = await readFile(join(home, name), 'utf8');
      await writeFile(join(mount.source, name), redactor([])(text.replace(LITERAL_CREDENTIAL, '')), { flag: 'wx' });
    }
  }

  /** Lets tools write their caches into a linked `node_modules`, which has too many entries to mount one by one. */
  async linkPackages(folder: string): Promise<void> {
    const originals = join(folder, '.leash/node_modules');
    const link = async (from: string, to: string, target: string): Promise<void> => {
      for (const entry of await readdir(from, { withFileTypes: true })) {
        const [source, copy, original] = [join(from, entry.name), join(to, entry.name), join(target, entry.name)];
        if (/^\.(vite|cache|tmp)/.test(entry.name)) continue;
        if (entry.isSymbolicLink()) await symlink(await readlink(source), copy);
        else if (entry.name.startsWith('@')) await mkdir(copy).then(() => link(source, copy, original));
        else await symlink(original, copy);
      }
    };
    await link(folder, await this.mountPrivate(folder), originals);
    this.mounts.set(originals, { kind: 'read', source: folder });
  }

  private async mountPrivate(folder: string): Promise<string> {
    const source = await mkdtemp(join(this.privateDir, 'mount-'));
    this.mounts.set(folder, { kind: 'private', source });
    return source;
  }

  /** Small entries are copied, so that tests can rewrite them. Large ones are read-only. */
  private async copyEntries(folder: string): Promise<void> {
    const { secret, temporary, emptied, privatelyCopied, packages, caches } = this.hostPaths;
    const special = [...secret, ...temporary, ...emptied, ...privatelyCopied];
    const privateFolder = await this.mountPrivate(folder);
    const copied: string[] = [];
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (special.includes(path) || caches.includes(path)) continue;
      if (entry.isSymbolicLink() && SETTINGS_FILES.includes(entry.name)) continue;
      if (!entry.isFile() && !entry.isDirectory() && !entry.isSymbolicLink()) continue;
      // In a copy, a secret could be moved out from under the mount that hides it.
      const plain = !special.some((other) => isInside(other, path));
      const limit = packages.includes(path) ? LARGE : SMALL;
      if (plain && (await fits(path, { ...limit }))) copied.push(path);
      else this.mounts.set(path, { kind: 'read', source: path });
    }
    await copy(copied, privateFolder);
  }

  private async addCache(cache: string): Promise<void> {
    const { secret, temporary } = this.hostPaths;
    if ([...secret, ...temporary].some((path) => isInside(path, cache))) {
      await this.mountPrivate(cache);
      this.notes.add(
        `The cache ${cache} is empty in the sandbox, because it also holds files that the agent must not read. Give the cache a folder of its own.`,
      );
      return;
    }
    const changes = join(await mkdtemp(join(this.privateDir, 'cache-')), 'changes');
    await mkdir(changes);
    this.mounts.set(cache, { kind: 'private', source: changes, original: cache });
    this.caches.push({ original: cache, changes });
  }
}

/** The entries of `folder` in which the paths lie: a program needs the `lib` beside its `bin`. */
function entriesHolding(paths: readonly string[], folder: string): string[] {
  const inside = paths.filter((path) => isInside(path, folder));
  return inside.map((path) => join(folder, path.slice(folder.length + 1).replace(/\/.*/s, '')));
}

/** Stops walking as soon as the limit is passed. What cannot be read does not fit. */
async function fits(path: string, limit: CopyLimit): Promise<boolean> {
  try {
    const stats = await lstat(path);
    const names = stats.isDirectory() ? await readdir(path) : [];
    limit.bytes -= stats.size;
    limit.entries -= names.length;
    if (limit.bytes < 0 || limit.entries < 0) return false;
    return (await Promise.all(names.map((name) => fits(join(path, name), limit)))).every(Boolean);
  } catch {
    return false;
  }
}

/** A file that vanishes meanwhile, or is another user's, is simply not in the copy. */
async function copy(paths: readonly string[], folder: string): Promise<void> {
  if (paths.length > 0) await execa('cp', ['-RPp', '--', ...paths, folder], { reject: false });
}

// The files that one sandbox sees. Bubblewrap has overlays only from 0.11, so writable places are private stand-ins.
import { existsSync } from 'node:fs';
import { lstat, mkdir, mkdtemp, readdir, readFile, readlink, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { isInside } from './folders.ts';
import { redactor } from './redact.ts';
import { type Places, SETTINGS_FILES } from './sandbox-places.ts';

export type Mount = { kind: 'read' | 'write' | 'private'; source: string } | { kind: 'no-file' | 'no-folder' };
/** By the path in the sandbox. A deeper mount overrides the one that it is in. */
export type Mounts = Map<string, Mount>;

interface Budget {
  entries: number;
  bytes: number;
}

const SMALL: Budget = { entries: 300, bytes: 8e6 };
const LARGE: Budget = { entries: 30_000, bytes: 500e6 };
// A line that sets a credential, unless it takes the value from a `${VARIABLE}`.
const LITERAL_CREDENTIAL = /^.*(auth(token|ident)?|password|extraheader)"?\s*[=:](?!.*\$\{).*$/gim;

export class View {
  readonly mounts: Mounts = new Map();

  /** The stand-ins are made in `layer`. Once a command has run, nothing there may be trusted. */
  constructor(
    private readonly layer: string,
    private readonly places: Places,
  ) {}

  /** `referred` are the paths that the workspace is known to need. */
  async build(referred: readonly string[]): Promise<void> {
    const { secret, temporary, blank, kept, shadowed, caches } = this.places;
    const visible = (path: string): boolean => !secret.some((other) => path === other || isInside(path, other));
    for (const folder of [...temporary, ...blank].filter(visible)) await this.standIn(folder);
    for (const folder of shadowed.filter(visible)) {
      if (!this.mounts.has(folder)) await this.shadow(folder);
    }
    for (const cache of caches.filter(visible)) {
      if (!this.mounts.has(cache) && !shadowed.includes(dirname(cache))) await this.replaceCache(cache);
    }
    for (const path of [...kept, ...temporary.flatMap((folder) => entriesHolding(referred, folder))]) {
      if (!this.mounts.has(path) && visible(path)) this.mounts.set(path, { kind: 'read', source: path });
    }
  }

  /** Gives the stand-in for `home` its settings files, less the credentials written in them. */
  async copySettings(home: string): Promise<void> {
    const mount = this.mounts.get(home);
    if (mount?.kind !== 'private') return;
    for (const name of SETTINGS_FILES.filter((file) => existsSync(join(home, file)))) {
      const text = await readFile(join(home, name), 'utf8');
      await writeFile(join(mount.source, name), redactor([])(text.replace(LITERAL_CREDENTIAL, '')), { flag: 'wx' });
    }
  }

  /** Lets tools write their caches into a borrowed `node_modules`, which has too many entries to mount one by one. */
  async borrowPackages(folder: string): Promise<void> {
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
    await link(folder, await this.standIn(folder), originals);
    this.mounts.set(originals, { kind: 'read', source: folder });
  }

  private async standIn(folder: string): Promise<string> {
    const source = await mkdtemp(join(this.layer, 'mount-'));
    this.mounts.set(folder, { kind: 'private', source });
    return source;
  }

  /** Small entries are copied, so that tests can rewrite them. Large ones are read-only or, if caches, left out. */
  private async shadow(folder: string): Promise<void> {
    const { secret, temporary, blank, shadowed, packages, caches } = this.places;
    const special = [...secret, ...temporary, ...blank, ...shadowed];
    const standIn = await this.standIn(folder);
    const copied: string[] = [];
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (special.includes(path) || (entry.isSymbolicLink() && SETTINGS_FILES.includes(entry.name))) continue;
      if (!entry.isFile() && !entry.isDirectory() && !entry.isSymbolicLink()) continue;
      // In a copy, a secret could be moved out from under the mount that hides it.
      const plain = !special.some((other) => isInside(other, path));
      const budget = caches.includes(path) || packages.includes(path) ? LARGE : SMALL;
      if (plain && (await fits(path, { ...budget }))) copied.push(path);
      else if (!caches.includes(path)) this.mounts.set(path, { kind: 'read', source: path });
    }
    await copy(copied, standIn);
  }

  private async replaceCache(cache: string): Promise<void> {
    const standIn = await this.standIn(cache);
    if (this.places.secret.some((path) => isInside(path, cache))) return;
    if (await fits(cache, { ...LARGE })) await copy([`${cache}/.`], standIn);
  }
}

/** The entries of `folder` in which the paths lie: a program needs the `lib` beside its `bin`. */
function entriesHolding(paths: readonly string[], folder: string): string[] {
  const inside = paths.filter((path) => isInside(path, folder));
  return inside.map((path) => join(folder, path.slice(folder.length + 1).replace(/\/.*/s, '')));
}

/** Stops walking as soon as the budget is spent. What cannot be read does not fit. */
async function fits(path: string, budget: Budget): Promise<boolean> {
  try {
    const stats = await lstat(path);
    const names = stats.isDirectory() ? await readdir(path) : [];
    budget.bytes -= stats.size;
    budget.entries -= names.length;
    if (budget.bytes < 0 || budget.entries < 0) return false;
    return (await Promise.all(names.map((name) => fits(join(path, name), budget)))).every(Boolean);
  } catch {
    return false;
  }
}

/** A file that vanishes meanwhile, or is another user's, is simply not in the copy. */
async function copy(paths: readonly string[], folder: string): Promise<void> {
  if (paths.length > 0) await execa('cp', ['-RPp', '--', ...paths, folder], { reject: false });
}

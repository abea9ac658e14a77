import { randomUUID } from 'node:crypto';
import { lstatSync, realpathSync, statSync } from 'node:fs';
import { copyFile, realpath, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import pMap from 'p-map';
import { BASE_ARGUMENTS } from './bubblewrap.ts';
import { LeashError } from './errors.ts';
import { isInside } from './folders.ts';
import { nulSeparated } from './git.ts';
import { type Mount, MountBuilder, type Mounts } from './sandbox-mounts.ts';
import { mountOverlays } from './sandbox-overlays.ts';
import { existingPaths, findHostPaths } from './sandbox-paths.ts';
import type { Environment, PrivateCaches } from './workspace.ts';

export interface SandboxOptions {
  program: string;
  /** Leash's own environment, and the part of it that children get. */
  env: Environment;
  inherited: Environment;
  hidden: readonly string[];
  /** Read again for each command. */
  exposed: ReadonlySet<string>;
  dir: string;
  /** Beside `dir`, the only folders whose changes are seen outside. */
  writable: readonly string[];
  /** An empty folder for the sandbox's own HOME, caches and temporary files. */
  privateDir: string;
  /** Collects what had to be left out. */
  notes: Set<string>;
}

export interface Sandbox {
  /** Where its own HOME and temporary folders lie. The package caches are not among them. */
  privateFolders: string[];
  caches: PrivateCaches;
  /** Turns a command into one that runs in the sandbox. */
  wrap(argv: readonly string[], cwd: string, keepServices: boolean): string[];
  close(): Promise<void>;
}

/** Each command gets namespaces of its own, over files that the workspace's commands share. */
export async function createSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { program, env, inherited, hidden, exposed, writable, privateDir } = options;
  const dir = await realpath(options.dir);
  await breakHardLinks(dir);

  const hostPaths = findHostPaths(env, inherited);
  hostPaths.secret.push(...existingPaths(hidden));
  const linked = existingPaths(await find(dir, ['-maxdepth', '4', '-type', 'l'])).filter(
    (path) => !isInside(path, dir),
  );
  const named = existingPaths([process.execPath, ...Object.values(inherited).flatMap((value) => value?.split(':'))]);
  const builder = new MountBuilder(privateDir, hostPaths, options.notes);
  // Links in `dir` may be the agent's work, so they are not reason enough to reveal a temporary folder.
  await builder.build([...named, ...existingPaths(hidden.map((path) => dirname(path)))]);
  for (const home of existingPaths([env.HOME])) await builder.copySettings(home);
  for (const folder of new Set(linked.filter((path) => basename(path) === 'node_modules'))) {
    const isSecret = hostPaths.secret.some(
      (path) => path === folder || isInside(folder, path) || isInside(path, folder),
    );
    if (!isSecret && statSync(folder).isDirectory()) await builder.linkPackages(folder);
  }

  let overlays = builder.caches.length > 0 ? await mountOverlays(builder.caches, program, env) : null;
  if (!overlays) await builder.copyCaches();

  const wrap: Sandbox['wrap'] = (argv, cwd, keepServices) => {
    const mounts = new Map(builder.mounts);
    for (const source of existingPaths([...exposed])) mounts.set(source, { kind: 'read', source });
    for (const source of [dir, ...writable]) mounts.set(source, { kind: 'write', source });
    for (const path of existingPaths(hostPaths.secret).sort()) hide(mounts, path);
    for (const path of exposed) mountLinkName(mounts, path);
    const parentsFirst = [...mounts].sort(([a], [b]) => a.length - b.length);
    // Bubblewrap creates mount points while it can still reach the host, and would follow a link planted on the way.
    const [diverted] = parentsFirst.find(([path]) => crossesLink(mounts, path)) ?? [];
    if (diverted) {
      throw new LeashError(`Code in the sandbox put a link on the way to ${diverted}. Nothing more runs there.`);
    }
    return [
      ...(overlays?.enter ?? []),
      program,
      ...BASE_ARGUMENTS,
      ...parentsFirst.flatMap(([path, mount]) => mountArguments(path, mount)),
      ...(keepServices ? [] : ['--die-with-parent']),
      ...['--chdir', cwd],
      '--',
      // Through env, a missing program gives 127, where bubblewrap would give 1.
      '/usr/bin/env',
      '--',
      ...argv,
    ];
  };
  const privateFolders = [...builder.mounts.values()].flatMap((mount) =>
    mount.kind === 'private' && !builder.caches.some(({ changes }) => changes === mount.source) ? mount.source : [],
  );
  const caches: PrivateCaches = {
    folders: builder.caches.map(({ changes }) => changes),
    async reload() {
      if (!overlays) return;
      await overlays.close();
      const again = await mountOverlays(builder.caches, program, env);
      if (!again) throw new LeashError('The package caches could not be mounted in the sandbox again.');
      overlays = again;
    },
  };
  return { privateFolders, caches, wrap, close: async () => overlays?.close() };
}

function mountArguments(path: string, mount: Mount): string[] {
  if (!('source' in mount)) return mount.kind === 'no-folder' ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  return [mount.kind === 'read' ? '--ro-bind-try' : '--bind', mount.source, path];
}

function hide(mounts: Mounts, path: string): void {
  const parent = parentMountOf(mounts, path)?.mount.kind;
  if (mounts.has(path) || parent === 'no-folder') return;
  // A private folder does not hold it anyway, but mounts inside it need a parent that the sandbox cannot rename.
  if (parent === 'private' && ![...mounts.keys()].some((other) => isInside(other, path))) return;
  mounts.set(path, { kind: statSync(path).isDirectory() ? 'no-folder' : 'no-file' });
}

/** An exposed program is often a link, which may itself lie in a folder that the sandbox lacks. */
function mountLinkName(mounts: Mounts, path: string): void {
  for (const source of existingPaths([path])) {
    const name = join(realpathSync(dirname(path)), basename(path));
    const parent = parentMountOf(mounts, name)?.mount.kind;
    const isHidden = parent === 'no-folder' || (parent === 'private' && !crossesLink(mounts, name));
    if (isHidden && !mounts.has(name)) mounts.set(name, { kind: 'read', source });
  }
}

/** The nearest mount above `path`. */
function parentMountOf(mounts: Mounts, path: string): { at: string; mount: Mount } | null {
  for (let at = dirname(path); at !== '/'; at = dirname(at)) {
    const mount = mounts.get(at);
    if (mount) return { at, mount };
  }
  return null;
}

/** Whether the way to `path` leads through a link in a private folder. */
function crossesLink(mounts: Mounts, path: string): boolean {
  const parent = parentMountOf(mounts, path);
  if (parent?.mount.kind !== 'private') return false;
  const { source, original } = parent.mount;
  const names = path.slice(parent.at.length + 1).split('/');
  return hasLink(source, names) || (original !== undefined && hasLink(original, names));
}

function hasLink(folder: string, names: readonly string[]): boolean {
  let step = folder;
  for (const name of names) {
    step = join(step, name);
    if (lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  }
  return false;
}

/** pnpm, uv and bun install hard links into their stores, through which a write inside `dir` would reach the host. */
async function breakHardLinks(dir: string): Promise<void> {
  const separate = async (file: string): Promise<void> => {
    const copy = join(dirname(file), randomUUID());
    await copyFile(file, copy);
    await rename(copy, file);
  };
  await pMap(await find(dir, ['-type', 'f', '-links', '+1']), separate, { concurrency: 8 });
}

async function find(dir: string, tests: readonly string[]): Promise<string[]> {
  return nulSeparated((await execa('find', [dir, ...tests, '-print0'])).stdout);
}

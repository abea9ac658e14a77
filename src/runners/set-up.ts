// Runs a project's set-up commands, and notes what each one reads and writes.

import { relative } from 'node:path';
import picomatch from 'picomatch';
import { LeashError } from '../system/errors.ts';
import { type FileStamps, recordsReads, stampFiles } from '../system/file-stamps.ts';
import { foldersAbove, isInside } from '../system/folders.ts';
import { shell, type Workspace } from '../system/workspace.ts';
import { tidyMessage } from './message.ts';

/** The set-up commands whose output goes stale when the source changes. */
export interface Build {
  commands: string[];
  /** The files that they created, as opposed to changed. */
  created: string[];
}

export type BuildResult = { ok: true } | { ok: false; message: string };

/** What one set-up command was seen to do. */
export interface CommandTrace {
  /** The committed files that it or an earlier command read or changed. Null if the machine does not tell. */
  inputs: string[] | null;
  /** The absolute paths of what it created, in the checkout or in the workspace's other folders. */
  created: string[];
  /** The build output that it wrote, from the checkout's root. */
  built: string[];
  /** The committed files that it changed or removed. */
  changed: string[];
  /** The absolute paths of the other files that were there before, and that it changed or removed. */
  overwritten: string[];
  installsPackages: boolean;
  /** It, or a command before it, left something running. */
  leavesService: boolean;
}

export interface SetUp extends Build {
  traces: CommandTrace[];
  /** The workspace's files as the set-up left them. Empty if there are no commands. */
  files: FileStamps;
}

/** Lets a set-up skip commands, by putting in place what they made elsewhere or earlier. */
export interface Reuse {
  /** The files of the commit, as they were stamped before anything else was put there. */
  committed: FileStamps;
  /** Null if the command with this index has to run. */
  instead(index: number): Promise<CommandTrace | null>;
}

// What installers and servers write. Hidden files and folders are left out too.
const isBuildOutput = picomatch('**', {
  ignore: [
    '**/{node_modules,venv,__pycache__,*.egg-info}/**',
    '**/*.{log,out,pid,lock,lockb}',
    '**/{package-lock.json,pnpm-lock.yaml,go.sum}',
  ],
});
const INSTALLED_PACKAGE = /\/node_modules\/(@[^/]+\/)?[^/.][^/]*\/package\.json$|\/site-packages\/[^/]+\.dist-info$/;
const OUTPUT_SHOWN = 2000;

/** Every folder in which a workspace's commands can leave something for later ones, apart from the machine's own. */
export function foldersOf(workspace: Workspace): string[] {
  return [workspace.dir, ...foldersOutside(workspace)];
}

export function foldersOutside({ temp, scratch, privateFolders, caches }: Workspace): string[] {
  return [temp, scratch, ...privateFolders, ...(caches?.folders ?? [])];
}

/** Prepares a fresh checkout. Only the run's own time limit bounds it. */
export async function setUp(
  workspace: Workspace,
  { setup }: { setup: readonly string[] },
  reuse?: Reuse,
): Promise<SetUp> {
  if (setup.length === 0) return { commands: [], created: [], traces: [], files: new Map() };
  const { dir } = workspace;
  const stamp = (): FileStamps => stampFiles(foldersOf(workspace));
  const committed = reuse?.committed ?? stampFiles([dir]);
  const seesReads = await recordsReads(workspace.scratch);
  const traces: CommandTrace[] = [];
  let files: FileStamps | undefined;
  for (const [index, command] of setup.entries()) {
    const reused = await reuse?.instead(index);
    if (reused) {
      traces.push(reused);
      files = undefined;
      continue;
    }
    const before = files ?? stamp();
    const result = await run(workspace, command, true);
    if (!result.ok) throw new LeashError(result.message);
    files = stamp();
    const trace = traceOf(dir, committed, before, files);
    traces.push({ ...trace, inputs: seesReads ? trace.inputs : null, leavesService: workspace.services.exist() });
  }

  const lastWriters = new Map(traces.flatMap(({ built }, index) => built.map((path) => [path, index] as const)));
  const writers = new Set(lastWriters.values());
  return {
    commands: setup.filter((_, index) => writers.has(index)),
    created: [...lastWriters.keys()].filter((path) => !committed.has(`${dir}/${path}`)),
    traces,
    files: files ?? stamp(),
  };
}

function traceOf(
  dir: string,
  committed: FileStamps,
  before: FileStamps,
  after: FileStamps,
): Omit<CommandTrace, 'leavesService'> {
  const isChanged = (path: string): boolean => before.get(path)?.changedAt !== after.get(path)?.changedAt;
  const fromRoot = (paths: string[]): string[] => paths.map((path) => relative(dir, path));
  const sources = [...committed].flatMap(([path, { isFolder }]) => (isFolder ? [] : path));
  const created = [...after.keys()].filter((path) => !before.has(path));
  const written = [...after].flatMap(([path, { isFolder }]) =>
    !isFolder && isInside(path, dir) && isChanged(path) ? path : [],
  );
  return {
    inputs: fromRoot(sources.filter((path) => isChanged(path) || after.get(path)?.isRead)),
    created,
    built: fromRoot(written.filter((path) => !path.includes('/node_modules/', dir.length))).filter((path) =>
      isBuildOutput(path),
    ),
    changed: fromRoot(sources.filter(isChanged)),
    overwritten: [...before.keys()].filter((path) => !committed.has(path) && isChanged(path)),
    installsPackages: created.some((path) => isInside(path, dir) && INSTALLED_PACKAGE.test(path)),
  };
}

/** If this fails, the old output is gone, so that no test can pass or fail on it. */
export async function rebuild(workspace: Workspace, build: Build): Promise<BuildResult> {
  if ((await runAll(workspace, build.commands)).ok) return { ok: true };
  // A command such as `mkdir dist` works only in a fresh checkout. The agent's files are deleted only in its sandbox.
  const folders = new Set(build.created.flatMap(foldersAbove));
  await workspace.run({ argv: ['xargs', '-0', 'rm', '-f', '--'], input: build.created.join('\0') });
  await workspace.run({ argv: ['xargs', '-0', 'rmdir', '--'], input: [...folders].sort().reverse().join('\0') });
  return runAll(workspace, build.commands);
}

async function runAll(workspace: Workspace, commands: readonly string[]): Promise<BuildResult> {
  for (const command of commands) {
    const result = await run(workspace, command, false);
    if (!result.ok) return result;
  }
  return { ok: true };
}

async function run(workspace: Workspace, command: string, keepServices: boolean): Promise<BuildResult> {
  const { code, output } = await workspace.run({ argv: shell(command), keepServices });
  if (code === 0) return { ok: true };
  const ending = code === null ? 'was killed' : `exited with code ${code}`;
  const advice = keepServices ? ' Fix it, or set `setup` in the config.' : '';
  const message = `The set-up command \`${command}\` ${ending}.${advice}\n${tidyMessage(output.slice(-OUTPUT_SHOWN))}`;
  return { ok: false, message: message.trim() };
}

// Runs a project's set-up commands, and finds out from what each one writes which of them are its build.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { LeashError } from '../system/errors.ts';
import { shell, type Workspace } from '../system/workspace.ts';
import { tidyMessage } from './message.ts';

/** The set-up commands whose output goes stale when the source changes. */
export interface Build {
  commands: string[];
  /** The files that they created, as opposed to changed. */
  created: string[];
}

export type BuildResult = { ok: true } | { ok: false; message: string };

// What installers and servers write. Hidden files and folders are left out too.
const NOT_BUILD_OUTPUT = [
  '**/{node_modules,venv,__pycache__,*.egg-info}/**',
  '**/*.{log,out,pid,lock,lockb}',
  '**/{package-lock.json,pnpm-lock.yaml,go.sum}',
];
const OUTPUT_SHOWN = 2000;

/** Prepares a fresh checkout. Only the run's own time limit bounds it. */
export async function setUp(workspace: Workspace, { setup }: { setup: readonly string[] }): Promise<Build> {
  if (setup.length === 0) return { commands: [], created: [] };
  const original = await changeTimes(workspace.dir);
  const lastWriters = new Map<string, string>();
  let before = original;
  for (const command of setup) {
    const result = await run(workspace, command, true);
    if (!result.ok) throw new LeashError(result.message);
    const after = await changeTimes(workspace.dir);
    for (const [path, time] of after) if (before.get(path) !== time) lastWriters.set(path, command);
    before = after;
  }
  const writers = new Set(lastWriters.values());
  return {
    commands: setup.filter((command) => writers.has(command)),
    created: [...lastWriters.keys()].filter((path) => !original.has(path)),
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

async function changeTimes(dir: string): Promise<Map<string, bigint | undefined>> {
  const paths = await glob('**', { cwd: dir, ignore: NOT_BUILD_OUTPUT, followSymbolicLinks: false });
  const timeOf = (path: string): bigint | undefined =>
    lstatSync(join(dir, path), { bigint: true, throwIfNoEntry: false })?.ctimeNs;
  return new Map(paths.map((path) => [path, timeOf(path)]));
}

function foldersAbove(path: string): string[] {
  const names = path.split('/').slice(0, -1);
  return names.map((_, index) => names.slice(0, index + 1).join('/'));
}

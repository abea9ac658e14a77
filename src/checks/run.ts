// Runs the commands of one of the config's `checks`.
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Check } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { binFolders, USE_BIN_FOLDERS } from '../runners/own-programs.ts';
import { type CommandSpec, shell, type Workspace } from '../system/workspace.ts';
import { type CheckFindings, readFindings } from './findings.ts';
import { usePythonTools } from './python-tools.ts';

export interface CheckRun extends CheckFindings {
  check: Check;
  status: 'passed' | 'failed';
  /** Null if the command was killed. */
  code: number | null;
  /** The end of what it printed, with paths given from the repository's root. */
  output: string;
}

// Findings are read from the whole output, up to this size. Past it, they are not counted.
const MAX_LINES = 200_000;
const LINE_CHARS = 1000;

/** Its id as a target and as a failure. */
export function idOfCheck({ name }: Pick<Check, 'name'>): string {
  return `leash:check:${name}`;
}

export async function runCheck(workspace: Workspace, check: Check): Promise<CheckRun> {
  const root = await realpath(workspace.dir);
  const streams = { stdout: [] as string[], stderr: [] as string[] };
  const { code, output } = await runCommand(workspace, check, check.run, (line, stream) => {
    if (streams[stream].length >= MAX_LINES) return;
    streams[stream].push(stripVTControlCharacters(line.slice(0, LINE_CHARS)).replaceAll(`${root}/`, ''));
  });
  if (code === 0) return { check, status: 'passed', code, output, findings: [], count: 0 };
  // Biome prints its findings to standard error, and their total to standard output.
  const lines = [...streams.stderr, ...streams.stdout];
  const { findings, count } = readFindings(lines, root, check.dir);
  const isWhole = code !== null && lines.length < MAX_LINES;
  return { check, status: 'failed', code, output, findings, count: isWhole ? count : null };
}

/** Its exit code is ignored: `eslint --fix` fails on what it cannot repair, after repairing the rest. */
export async function runFix(workspace: Workspace, check: Check): Promise<void> {
  if (check.fix !== undefined) await runCommand(workspace, check, check.fix);
}

async function runCommand(
  workspace: Workspace,
  { dir, timeoutMs }: Check,
  commandLine: string,
  onLine?: CommandSpec['onLine'],
): Promise<Pick<CheckRun, 'code' | 'output'>> {
  const root = await realpath(workspace.dir);
  if (!existsSync(join(root, dir))) return { code: 127, output: `The check's folder ${dir} does not exist.` };
  const pythonTools = await usePythonTools(commandLine, workspace.scratch);
  const { code, timedOut, output } = await workspace.run({
    argv: shell(`${USE_BIN_FOLDERS}${pythonTools}${commandLine}`),
    cwd: dir,
    env: { LEASH_BINS: binFolders(root, dir) },
    timeoutMs,
    onLine,
  });
  const hang = timedOut ? `\nIt did not end within ${formatDuration(timeoutMs)}.` : '';
  return { code, output: `${output.replaceAll(`${root}/`, '')}${hang}`.trim() };
}

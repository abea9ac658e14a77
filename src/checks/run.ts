// Runs the commands of one of the config's `checks`.
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Check } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { binFolders, USE_BIN_FOLDERS } from '../runners/own-programs.ts';
import { shell, type Workspace } from '../system/workspace.ts';
import { type Finding, findingsIn } from './findings.ts';

export interface CheckRun {
  check: Check;
  status: 'passed' | 'failed';
  /** Null if the command was killed. */
  code: number | null;
  /** The end of what it printed, with paths given from the repository's root. */
  output: string;
  findings: Finding[];
}

/** Its id as a target and as a failure. */
export function idOfCheck({ name }: Pick<Check, 'name'>): string {
  return `leash:check:${name}`;
}

export async function runCheck(workspace: Workspace, check: Check): Promise<CheckRun> {
  const { code, output } = await runCommand(workspace, check, check.run);
  const findings = code === 0 ? [] : findingsIn(output, workspace.dir, check.dir);
  return { check, status: code === 0 ? 'passed' : 'failed', code, output, findings };
}

/** Its exit code is ignored: `eslint --fix` fails on what it cannot repair, after repairing the rest. */
export async function runFix(workspace: Workspace, check: Check): Promise<void> {
  if (check.fix !== undefined) await runCommand(workspace, check, check.fix);
}

async function runCommand(
  workspace: Workspace,
  { dir, timeoutMs }: Check,
  commandLine: string,
): Promise<Pick<CheckRun, 'code' | 'output'>> {
  const root = await realpath(workspace.dir);
  if (!existsSync(join(root, dir))) return { code: 127, output: `The check's folder ${dir} does not exist.` };
  const { code, timedOut, output } = await workspace.run({
    argv: shell(`${USE_BIN_FOLDERS}${commandLine}`),
    cwd: dir,
    env: { LEASH_BINS: binFolders(root, dir) },
    timeoutMs,
  });
  const hang = timedOut ? `\nIt did not end within ${formatDuration(timeoutMs)}.` : '';
  return { code, output: `${output.replaceAll(`${root}/`, '')}${hang}`.trim() };
}

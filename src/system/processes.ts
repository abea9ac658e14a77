// Finds and ends a run's processes. The watchdog embeds this file, so it imports nothing but Node.
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Environment } from './workspace.ts';

export interface ProcessSelector {
  /** The marks of commands, or that of a run, with which all of its commands' marks begin. */
  marks: readonly string[];
  /** Process groups of commands that run now or ended a moment ago. An older number may have been reused. */
  groups: readonly number[];
}

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Text in which the process's marks show. */
  labels: string;
}

const PRLIMIT = '/usr/bin/prlimit';
const POLL_MS = 10;
const KILL_TIMEOUT_MS = 2000;

export function newRunMark(): string {
  return String(randomInt(1e11, 1e12));
}

export function processMarkOf(runMark: string, serial: number): string {
  return runMark + String(serial).padStart(6, '0');
}

/**
 * Gives a command a mark that all its descendants inherit: a variable and, on Linux, the limit on file locks, which
 * the kernel ignores. The limit outlasts `env -i`, and daemons that write their title over their environment.
 */
export function withProcessMark(
  mark: string,
  argv: readonly string[],
  env: Environment,
): { argv: string[]; env: Environment } {
  const limit = existsSync(PRLIMIT) ? [PRLIMIT, `--locks=${mark}:`, '--'] : [];
  return { argv: [...limit, ...argv], env: { ...env, [`LEASH_MARK_${mark}`]: '1' } };
}

/** Bubblewrap's own process does not count: it outlives the last command in its sandbox by a moment. */
export function isRunning(selector: ProcessSelector): boolean {
  return find(selector).some((pid) => process.platform !== 'linux' || !/^(bwrap\n)?$/.test(readProc(`${pid}`, 'comm')));
}

/** Sends SIGINT to all but `except`. */
export function interrupt(selector: ProcessSelector, except?: number): void {
  for (const pid of find(selector)) if (pid !== except) send(pid, 'SIGINT');
}

/** SIGINT, then SIGKILL for whatever is still running after the grace period. */
export async function interruptThenKill(selector: ProcessSelector, graceMs: number): Promise<void> {
  interrupt(selector);
  const deadline = performance.now() + graceMs;
  while (find(selector).length > 0 && performance.now() < deadline) await delay(POLL_MS);
  await kill(selector);
}

/** Repeats until nothing is left, since a process can fork between being found and being killed. */
export async function kill(selector: ProcessSelector): Promise<void> {
  const deadline = performance.now() + KILL_TIMEOUT_MS;
  while (find(selector).filter((pid) => send(pid, 'SIGKILL')).length > 0 && performance.now() < deadline) {
    await delay(POLL_MS);
  }
}

/** False if the process has gone, or is another user's. */
function send(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

function find({ marks, groups }: ProcessSelector): number[] {
  const rows = process.platform === 'linux' ? rowsFromProc() : rowsFromPs();
  const isMarked = ({ labels }: ProcessRow): boolean => marks.some((mark) => labels.includes(`LEASH_MARK_${mark}`));
  const found = new Set(rows.filter((row) => groups.includes(row.group) || isMarked(row)));
  // A set's iterator also visits what is added on the way, so this reaches every descendant.
  for (const { pid, group } of found) {
    for (const row of rows) if (row.parent === pid || row.group === group) found.add(row);
  }
  return [...found].map(({ pid }) => pid);
}

function rowsFromProc(): ProcessRow[] {
  const ownStart = statOf('self').start;
  return readdirSync('/proc').flatMap((pid) => {
    if (!/^\d+$/.test(pid)) return [];
    const { alive, parent, group, start } = statOf(pid);
    if (!alive || start < ownStart) return [];
    const locks = /^Max file locks +(\d{18}) /m.exec(readProc(pid, 'limits'))?.[1];
    return { pid: Number(pid), parent, group, labels: `${readProc(pid, 'environ')} LEASH_MARK_${locks}` };
  });
}

function statOf(pid: string): { alive: boolean; parent: number; group: number; start: number } {
  const stat = readProc(pid, 'stat');
  // The fields follow the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, group] = fields;
  const [threads, , start] = fields.slice(17);
  const alive = stat !== '' && (state !== 'Z' || Number(threads) > 1);
  return { alive, parent: Number(parent), group: Number(group), start: Number(start) };
}

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function rowsFromPs(): ProcessRow[] {
  const columns = ['pid', 'ppid', 'pgid', 'state', 'command'].flatMap((column) => ['-o', `${column}=`]);
  const listing = execFileSync('/bin/ps', ['axeww', ...columns], { encoding: 'latin1', env: {}, maxBuffer: 2 ** 28 });
  const living = [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* (.*)$/gm)];
  return living.map(([, pid, parent, group, labels = '']) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    labels,
  }));
}

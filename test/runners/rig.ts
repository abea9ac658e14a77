import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import type { SuiteEntry } from '../../src/config/schema.ts';
import { detectProject, testsIn } from '../../src/runners/project.ts';
import type { TestRun } from '../../src/runners/tests.ts';
import type { Workspace } from '../../src/system/workspace.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { type Files, ROOT } from '../support/machine.ts';

export interface Rig {
  suites?: SuiteEntry[];
  path?: string[];
  env?: Record<string, string>;
}

/** Lets a project `require` the runners that this repository has installed. */
export const OWN_PACKAGES: Rig = { env: { NODE_PATH: join(ROOT, 'node_modules') } };

/** A committed project with its detected suites. */
export async function useProject(files: Files, { suites = [], path, env }: Rig = {}) {
  const machine = useMachine({ path });
  const dir = machine.repository(files);
  const supervisor = await useSupervisor(machine, { env: { ...machine.env, ...env } });
  const workspace = await supervisor.workspace(dir, 'people');
  const project = await detectProject(dir, { suites });
  // Python writes its bytecode beside the source, with or without Leash.
  const changes = () => machine.git(dir, 'status', '--porcelain', '--ignored', '--', '.', ':!*__pycache__*');
  return { machine, dir, workspace, project, changes, tests: testsIn(workspace, project) };
}

export function named({ cases, problems, output }: TestRun, name: string) {
  const found = cases.find((test) => test.name === name);
  if (!found) throw new Error(`No case ${name} in ${cases.map((test) => test.name)}\n${problems}\n${output}`);
  return found;
}

export function statuses({ cases }: TestRun) {
  return Object.fromEntries(cases.map(({ name, status, retried }) => [name, retried ? 'retried' : status]));
}

/** The message of each file that failed outside its tests. */
export function brokenFiles({ cases }: TestRun) {
  return Object.fromEntries(cases.filter(({ kind }) => kind === 'file').map(({ name, message }) => [name, message]));
}

export const manifest = (test: string) => JSON.stringify({ scripts: { test } });

/**
 * Runs a suite one of whose tests creates the file `hanging` and then hangs. Its time runs out at that moment, so that
 * nothing depends on how long the runner takes to start.
 */
export async function runUntilHang(files: Files, rig: Rig = {}) {
  const { dir, workspace, project } = await useProject(files, rig);
  const run: Workspace['run'] = async (command) => {
    const timeUp = new AbortController();
    const exit = workspace.run({ ...command, signal: timeUp.signal });
    await vi.waitUntil(() => existsSync(join(dir, 'hanging')), { timeout: 120_000 });
    timeUp.abort();
    return { ...(await exit), timedOut: true };
  };
  return testsIn({ ...workspace, run }, project).runAll();
}

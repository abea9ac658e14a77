// The jobs that a workflow runs on Linux: one for each cell of a matrix, with calls of reusable workflows followed.
import { LeashError } from '../../system/errors.ts';
import type { DeclaredInputs, Documents, Workflow, WrittenJob } from './documents.ts';
import { type Contexts, holds, resolveValue, resolveVariables, Unknown, type Variables } from './expressions.ts';
import { type Cell, cellsOf } from './matrix.ts';
import type { LeftOut } from './reading.ts';

/** Counting each cell of a matrix. */
export const MAX_JOBS_IN_A_FILE = 500;

export interface Job {
  path: string;
  id: string;
  /** With the cell of the job that calls it, if any. */
  cell: Cell;
  written: WrittenJob;
  workflow: Workflow;
  contexts: Contexts;
  /** The workflow's and the job's. */
  env: Variables;
  /** Whether it runs for pushes to branches or for pull requests, and not only for releases or on a schedule. */
  guardsChanges: boolean;
}

interface Caller {
  event: string;
  guardsChanges: boolean;
  inputs: Record<string, unknown>;
  cell: Cell;
  /** The workflows that led here. */
  paths: string[];
}

/** What `github.workspace` resolves to. Leash's checkouts have no fixed path, so it is replaced again later. */
export const WORKSPACE = '/github/workspace';
/** Of `uses`: a path in this repository. */
export const LOCAL = /^[.$]\//;

const ON_CHANGES = ['push', 'pull_request', 'merge_group', 'pull_request_target'];
const OTHER_SYSTEMS = /windows|macos|\bwin\b|\bmac\b/i;

export function* jobsOf(documents: Documents, path: string): Generator<Job | LeftOut> {
  const { on, jobs } = documents.workflow(path);
  const isForTags = on.push?.tags !== undefined && on.push.branches === undefined;
  const onChanges = ON_CHANGES.filter((event) => event in on && !(event === 'push' && isForTags));
  const events = [...onChanges, ...Object.keys(on).filter((event) => event !== 'workflow_call')];
  const inputs = inputsOf(on.workflow_dispatch?.inputs ?? {}, {}, {});
  for (const [id, { if: condition = 'true' }] of Object.entries(jobs)) {
    const event = events.find((name) => holds(condition, contextsOf(name, inputs)) !== false);
    if (event === undefined) continue;
    yield* cellsOfJob(documents, path, id, {
      event,
      guardsChanges: onChanges.includes(event),
      inputs,
      cell: {},
      paths: [],
    });
  }
}

function* cellsOfJob(documents: Documents, path: string, id: string, caller: Caller): Generator<Job | LeftOut> {
  const workflow = documents.workflow(path);
  const written = workflow.jobs[id];
  const outer = contextsOf(caller.event, caller.inputs);
  if (!written || holds(written.if ?? 'true', outer) === false) return;
  if (written.uses !== undefined && !LOCAL.test(written.uses)) {
    const why = `It calls ${written.uses}, which is in another repository.`;
    yield { what: `the job \`${id}\` of ${path}`, why };
    return;
  }
  for (const matrix of cellsOf(resolveValue(written.strategy.matrix, outer))) {
    const contexts = { ...outer, matrix };
    const cell = { ...caller.cell, ...matrix };
    if (written.uses !== undefined) {
      const called = written.uses.replace(LOCAL, '');
      const paths = [...caller.paths, path];
      if (paths.includes(called)) throw new LeashError(`${called} calls itself`);
      const { on, jobs } = documents.workflow(called);
      const inputs = inputsOf(on.workflow_call?.inputs ?? {}, written.with, contexts);
      for (const inner of Object.keys(jobs))
        yield* cellsOfJob(documents, called, inner, { ...caller, inputs, cell, paths });
    } else if (!OTHER_SYSTEMS.test(JSON.stringify(resolveValue(written['runs-on'] ?? '', contexts)))) {
      const env = resolveVariables({ ...workflow.env, ...written.env }, contexts);
      yield { path, id, cell, written, workflow, contexts, env, guardsChanges: caller.guardsChanges };
    }
  }
}

/** Another job of the same workflow, in the first cell of its matrix. */
export function neededJob(job: Job, id: string): Job | null {
  const written = job.workflow.jobs[id];
  if (!written) return null;
  const [matrix = {}] = cellsOf(resolveValue(written.strategy.matrix, job.contexts));
  const contexts = { ...job.contexts, matrix };
  return { ...job, id, written, contexts, env: resolveVariables({ ...job.workflow.env, ...written.env }, contexts) };
}

/** The inputs of an action or a reusable workflow: those that it is given, over its defaults. */
export function inputsOf(declared: DeclaredInputs, given: object, contexts: Contexts): Record<string, unknown> {
  const defaults = Object.entries(declared).map(([name, input]) => [name, input?.default ?? '']);
  const inputs = [...defaults, ...Object.entries(given)];
  return Object.fromEntries(inputs.map(([name, value]) => [name, resolveValue(value, contexts)]));
}

function contextsOf(event: string, inputs: Record<string, unknown>): Contexts {
  return {
    github: { '*': true, event_name: event, workspace: WORKSPACE, token: new Unknown('github.token', true) },
    runner: { '*': true, os: 'Linux', arch: 'X64' },
    matrix: {},
    inputs,
  };
}

export function mayFail({ written, contexts }: Job): boolean {
  return holds(written['continue-on-error'] ?? 'false', contexts) === true;
}

// Runs the config's checks, and reruns each red one to tell whether it always fails.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Check } from '../config/config.ts';
import { SECOND } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure, Report } from '../report/report.ts';
import { clip, listSome, plural } from '../report/text.ts';
import { hashOf } from '../system/hash.ts';
import type { Workspace } from '../system/workspace.ts';
import { type Classification, failureOf, rateAfter } from '../triage/cases.ts';
import { RERUNS_TO_BE_REAL } from '../triage/confirm.ts';
import { timeBox } from '../triage/reruns.ts';
import type { Triage } from '../triage/triage.ts';
import { asTestCase, asTestRun, commandLineOf } from './as-tests.ts';
import { type CheckRun, idOfCheck, runCheck } from './run.ts';

/** It is kept apart from the suite's triage, so that no check enters the test counts or the quarantine. */
export interface CheckTriage extends Pick<Triage, 'run' | 'failures' | 'seen' | 'notes'> {
  /** One for each check: its first run, or the rerun that passed. */
  runs: CheckRun[];
  /** The red checks that changed tracked files. A second run in the same checkout would prove nothing. */
  unrepeatable: CheckRun[];
  /** How long one run of them all took. */
  ms: number;
}

// A linter is seldom flaky and often slow. One that is quick gets as many reruns as a test.
const LEAST_RERUNS = 2;
const FURTHER_RERUNS_MS = 5 * SECOND;
const FINDINGS_KEPT = 50;
const FINDING_CHARS = 500;
const MESSAGE_CHARS = 8000;

export async function triageChecks(
  workspace: Workspace,
  checks: readonly Check[],
  progress: Progress,
): Promise<CheckTriage> {
  const found = { runs: [] as CheckRun[], unrepeatable: [] as CheckRun[], failures: [] as Failure[], ms: 0 };
  const seen: Triage['seen'] = [];
  for (const check of checks) {
    progress.phase(`Running the check ${check.name}`);
    const start = Date.now();
    const first = await runCheck(workspace, check);
    found.ms += Date.now() - start;
    if (first.status === 'passed') {
      found.runs.push(first);
      continue;
    }
    const rewritten = await rewrittenSince(workspace, start);
    const reruns = rewritten.length > 0 ? [] : await rerunUntilItPasses(workspace, first);
    if (rewritten.length > 0) found.unrepeatable.push(first);
    found.runs.push(reruns.find(({ status }) => status === 'passed') ?? first);
    found.failures.push(toFailure(first, classify(reruns, rewritten)));
    seen.push({ id: idOfCheck(check), messages: [first, ...reruns].map(messageOf) });
  }
  return { ...found, seen, run: asTestRun(found.runs), notes: [] };
}

async function rerunUntilItPasses(workspace: Workspace, { check, code }: CheckRun): Promise<CheckRun[]> {
  // One that hangs costs a whole timeout each time.
  const least = code === null ? 1 : LEAST_RERUNS;
  const expired = timeBox(Date.now, FURTHER_RERUNS_MS);
  const reruns: CheckRun[] = [];
  do reruns.push(await runCheck(workspace, check));
  while (
    reruns.at(-1)?.status === 'failed' &&
    (reruns.length < least || (reruns.length < RERUNS_TO_BE_REAL && !expired()))
  );
  return reruns;
}

/** The tracked files that were changed since `start`, as `pre-commit` changes those that it complains of. */
async function rewrittenSince(workspace: Workspace, start: number): Promise<string[]> {
  const { code, output } = await workspace.run({ argv: ['git', '-c', 'core.quotePath=false', 'ls-files', '-m'] });
  const changedAt = (path: string): number =>
    statSync(join(workspace.dir, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;
  return code === 0 ? output.split('\n').filter((path) => path && changedAt(path) >= start) : [];
}

function classify(reruns: readonly CheckRun[], rewritten: readonly string[]): Classification {
  if (rewritten.length > 0) {
    return { class: 'real', evidence: `It failed and changed ${listSome(rewritten, 3)}, so it was not rerun.` };
  }
  const results = reruns.map(({ status }) => (status === 'passed' ? 'pass' : 'fail'));
  const counted = { reruns: results.slice(0, LEAST_RERUNS), confirmations: results.slice(LEAST_RERUNS).length };
  return results.includes('pass')
    ? {
        ...counted,
        class: 'flaky',
        evidence: 'The check failed, and then passed with no change.',
        rate: rateAfter(results),
      }
    : { ...counted, class: 'real', evidence: `The check failed, and so did ${plural(results.length, 'rerun')}.` };
}

function messageOf({ output, code }: CheckRun): string {
  return output.slice(-MESSAGE_CHARS) || `It printed nothing, and exited with ${code}.`;
}

function toFailure(run: CheckRun, classification: Classification): Failure {
  const { file = null, line = null } = run.findings[0] ?? {};
  const findings = run.findings
    .slice(0, FINDINGS_KEPT)
    .map(({ file, line, message }) => ({ file, line, message: clip(message, FINDING_CHARS) }));
  const details = { kind: 'check', findings, reproduce: commandLineOf(run.check) } as const;
  return failureOf({ ...asTestCase(run), file, line, message: messageOf(run) }, { ...classification, ...details });
}

export function statusesOf(checks: CheckTriage | null): Report['checks'] {
  return checks?.runs.map(({ check: { name }, status }) => ({ name, status })) ?? [];
}

/** A commit was green only for the checks that ran on it. One that is new, or has another command, has another key. */
export function keyOfCheck({ dir, run }: Check): string {
  return hashOf(JSON.stringify([dir, run]), 12);
}

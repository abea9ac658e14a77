// Stores the work of a run that was cut off, or could not push, for the next run of its loop to finish.

import { WorkRefused } from '../../proposals/commits.ts';
import type { Delivery } from '../../proposals/delivery.ts';
import type { Stage } from '../../report/report.ts';
import { noteOnWaiting } from '../../report/test-change.ts';
import type { KeptEntry, Lease, State } from '../../state/state.ts';
import { storePatch } from '../../state/store.ts';
import { secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { stageOf } from '../kept-work.ts';
import { mayKeepSteps } from '../saved-patch.ts';
import type { WorkResult } from '../ticket.ts';

const MAX_KEPT_BYTES = 16 * 2 ** 20;

const NEXT_RUN: Record<Stage, string> = {
  started: 'The fixer of the next run of this loop goes on from it.',
  written: 'The next run of this loop proves it, with no fixer.',
  proved: 'The next run of this loop puts it to the verifier, with no fixer.',
  verified: 'The next run of this loop proposes it, with no fixer.',
};

/** Whether patches that passed the gate reached no branch because of a fault, and not because of what they are. */
export function wasNotPushed({ error, shown }: Delivery): boolean {
  return error !== undefined && !shown && !(error instanceof WorkRefused);
}

/** Null if the result has nothing that may be kept. */
export async function storeKeptWork(
  { repository, env }: Host,
  { loop, targetBranch }: Pick<Lease, 'loop' | 'targetBranch'>,
  { runId, commit, kept }: WorkResult,
): Promise<KeptEntry | null> {
  if (kept?.commit !== commit) return null;
  const file = Buffer.from(JSON.stringify(kept));
  await repository.fetch([commit]);
  if (file.length > MAX_KEPT_BYTES || !(await mayKeepSteps(kept.steps, secretsIn(env), repository.trees, commit))) {
    return null;
  }
  const blob = await storePatch(repository, file);
  return { loop, targetBranch, runId, blob, stage: stageOf(kept), waiting: kept.waiting, at: new Date().toISOString() };
}

/** `entry` replaces whatever the run took up, and what an earlier publishing of it stored. */
export function replaceKept(
  state: State,
  { loop, targetBranch }: Pick<Lease, 'loop' | 'targetBranch'>,
  { runId, replacesKept }: WorkResult,
  entry: KeptEntry | null,
): void {
  const isReplaced = (old: KeptEntry): boolean =>
    old.targetBranch === targetBranch &&
    (old.loop === loop || !old.waiting) &&
    [runId, replacesKept].includes(old.runId);
  state.kept = [...state.kept.filter((old) => !isReplaced(old)), ...(entry ? [entry] : [])];
}

export function noteOnKept({ loop, stage, waiting }: KeptEntry): string {
  if (waiting) return noteOnWaiting(loop, waiting.files);
  return stage
    ? `The patch is kept as ${stage}. ${NEXT_RUN[stage]}`
    : 'The triage is kept, so the next run on this commit has its whole time for the fix.';
}

// Changes to stale tests that wait for a person. Until one is accepted, nothing more is paid for its failures.
import { mayEditTest } from '../gate/patch.ts';
import { patchRulesOf } from '../loop/patch-rules.ts';
import type { PlannedStep } from '../loop/step-kind.ts';
import { includesTarget, isSameTarget, type Target, type TargetId } from '../report/target.ts';
import type { KeptEntry, State } from '../state/state.ts';
import { failsAlike } from '../triage/stable-parts.ts';
import type { AdmittedRun } from './admitted-run.ts';
import type { TargetsSeen } from './attempts.ts';

/** Whether the change was made for this failure, as it now is. */
export function waitsFor({ waiting }: Pick<KeptEntry, 'waiting'>, target: Target): boolean {
  return waiting?.targets.some((old) => isSameTarget(old, target) && failsAlike(old, target)) ?? false;
}

/** The consent may come from `--edit-tests` or from the config, and has to be that of a step that fixes failures. */
export function isAcceptedBy(steps: readonly PlannedStep[], { waiting }: Pick<KeptEntry, 'waiting'>): boolean {
  const fixing = steps.filter(({ kind }) => kind.usesModel && kind.answersFor.length > 0);
  return fixing.some((step) => waiting?.files.every((path) => mayEditTest(patchRulesOf(step, [], []), path)));
}

/** Drops each change whose failures have gone, have changed or have a newer answer. The others do not expire. */
export function reviewWaiting(
  state: State,
  { runId, targetBranch, remotePosition }: Pick<AdmittedRun, 'runId' | 'targetBranch' | 'remotePosition'>,
  seen: TargetsSeen & { answered: readonly TargetId[] },
  at: string,
): void {
  state.kept = state.kept.flatMap((entry) => {
    const targets = entry.waiting?.targets ?? [];
    if (targets.length === 0 || entry.targetBranch !== targetBranch || entry.runId === runId) return entry;
    if (targets.every((target) => includesTarget(seen.answered, target))) return [];
    if (seen.targets.some((target) => waitsFor(entry, target))) return { ...entry, at };
    // Only the head that everyone sees can show that a failure has gone.
    return remotePosition === 'tip' && targets.every(({ kind }) => seen.kinds.includes(kind)) ? [] : entry;
  });
}

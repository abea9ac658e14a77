// What the state remembers about a target from run to run: failed attempts, and the fixes that a person declined.
import { includesTarget, isSameTarget, type Target, type TargetId, type TargetKind } from '../report/target.ts';
import type { Attempt, State } from '../state/state.ts';
import { failsAlike, withNoiseOfBoth } from '../triage/stable-parts.ts';
import type { AdmittedRun } from './admitted-run.ts';

/** What one run saw on its commit. It says nothing about targets of other kinds. */
export interface TargetsSeen {
  kinds: readonly TargetKind[];
  targets: readonly Target[];
}

const RUNS_BEFORE_PARKING = 3;

export function isParked({ runs }: Attempt): boolean {
  return runs >= RUNS_BEFORE_PARKING;
}

/**
 * Adds one run for each target in `paidInVain`. A target that was `delivered`, has gone or fails in a new way
 * starts again from nothing. An outage hides a target's own message, so those `inOutage` keep their count.
 */
export function countAttempts(
  state: State,
  { targetBranch, remotePosition }: Pick<AdmittedRun, 'targetBranch' | 'remotePosition'>,
  seen: TargetsSeen & Record<'paidInVain' | 'delivered' | 'inOutage', readonly TargetId[]>,
  at: string,
): void {
  const left = seen.targets.filter((target) => !includesTarget(seen.delivered, target));
  const current = left.flatMap((target) => {
    const before = state.attempts.find((each) => each.targetBranch === targetBranch && isSameTarget(each, target));
    const isAlike = before && failsAlike(before, target);
    const kept = isAlike || includesTarget(seen.inOutage, target) ? before : undefined;
    const stable = isAlike ? withNoiseOfBoth(before.stable, target.stable) : target.stable;
    if (includesTarget(seen.paidInVain, target)) {
      return { ...target, stable, targetBranch, runs: (kept?.runs ?? 0) + 1, at };
    }
    return isAlike ? { ...before, stable } : (kept ?? []);
  });
  // Only the head that everyone sees can show that a target has gone.
  const isReplaced = (attempt: Attempt): boolean =>
    attempt.targetBranch === targetBranch &&
    (includesTarget(current, attempt) || (remotePosition === 'tip' && seen.kinds.includes(attempt.kind)));
  state.attempts = [...state.attempts.filter((attempt) => !isReplaced(attempt)), ...current];
}

/** A proposal that a person closed or took over holds a fix back only until its target is gone. If it returns, it is new. */
export function forgetGoneTargets(state: State, targetBranch: string, isGone: (target: TargetId) => boolean): void {
  state.proposals = state.proposals.flatMap((proposal) => {
    const isPersons = proposal.status === 'closed' || proposal.status === 'adopted';
    if (!isPersons || proposal.targetBranch !== targetBranch) return proposal;
    const commits = proposal.commits.flatMap((commit) => {
      const targets = commit.change.targets.filter((target) => !isGone(target));
      const hasServed = targets.length === 0 && commit.change.targets.length > 0;
      return hasServed ? [] : { ...commit, change: { ...commit.change, targets } };
    });
    return commits.length > 0 ? { ...proposal, commits } : [];
  });
}

// Whether a target earns a fix. Whichever loops meet it, it is paid for once.
import { includesTarget, isSameTarget, type Target, type TargetId } from '../report/target.ts';
import type { Attempt, Proposal } from '../state/state.ts';
import { failsAlike } from '../triage/stable-parts.ts';
import { changesOf } from './admitted-run.ts';
import { isParked } from './attempts.ts';

export type FixEligibility =
  | 'eligible'
  | 'proposed'
  | 'in-progress'
  | 'turned-down'
  | 'parked'
  | 'waiting'
  | 'environment'
  | 'not-the-update'
  | 'update-paid';

/** What is known about the targets of one branch. */
export interface TargetRecord {
  /** Of every loop. An open one counts only through `fixedByOpenProposals`, since it may no longer work. */
  proposals: readonly Proposal[];
  fixedByOpenProposals: readonly TargetId[];
  /** Those that another run has taken on, and has not published yet. */
  inProgress: readonly TargetId[];
  attempts: readonly Attempt[];
  /** Those with a change to their stale test, which this run has no consent for, or has. */
  waiting: readonly TargetId[];
  accepted: readonly TargetId[];
}

/** `retry` says that a person has asked for another try. */
export function eligibilityOf(target: Target, record: TargetRecord, retry = false): FixEligibility {
  if (includesTarget(record.fixedByOpenProposals, target)) return 'proposed';
  if (includesTarget(record.inProgress, target)) return 'in-progress';
  if (retry || includesTarget(record.accepted, target)) return 'eligible';
  if (includesTarget(record.waiting, target)) return 'waiting';

  const statuses = record.proposals.filter((proposal) => offersFixFor(proposal, target)).map(({ status }) => status);
  if (statuses.includes('adopted')) return 'proposed';
  if (statuses.includes('closed')) return 'turned-down';
  const attempt = record.attempts.find((each) => isSameTarget(each, target));
  return attempt && isParked(attempt) && failsAlike(attempt, target) ? 'parked' : 'eligible';
}

/** Repairing what the proposal itself broke, as after an upgrade, is no fix for the branch. */
export function offersFixFor(proposal: Proposal, target: TargetId): boolean {
  return changesOf(proposal).some(({ targets }) =>
    targets.some((fixed) => !fixed.fromEarlierStep && isSameTarget(fixed, target)),
  );
}

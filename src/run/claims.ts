// A chore's key lists the things that it takes on. Admission claims them all, so that none is paid for twice, and
// settling gives back those that the run never got to.
import { isRebaseStep } from '../loop/plan.ts';
import type { Report, StepReport } from '../report/report.ts';
import type { State } from '../state/state.ts';
import { eventKey } from '../triggers/request.ts';
import type { Ticket } from './ticket.ts';

/** A review comment by its id, the rebase of a head, a proposal's move to a commit, or the saved patch of a run. */
export type Claim = `${'comment' | 'rebase' | 'refresh' | 'continue'}=${string}`;

const MARK = 'chore:';

export function keyOf(claims: readonly string[]): string {
  return MARK + claims.join(',');
}

function claimsIn(key: string): string[] {
  const [, listed] = key.split(` ${MARK}`);
  return listed?.split(',') ?? [];
}

export function claimedIn({ events }: State): Set<string> {
  return new Set(events.flatMap(({ key }) => claimsIn(key)));
}

/** Whether the run's own step, which reads the comments or continues the patch, may have cost anything. */
export function stepWasPaid({ steps, spentUsd }: Report): boolean {
  if (steps.some((step) => !isRebaseStep(step) && step.iterations > 0)) return true;
  // An iteration that is cut off or lost is not counted, but its money is.
  return spentUsd > 0 && !steps.some((step) => isRebaseStep(step) && step.outcome !== 'proposed');
}

/** Safe to repeat. */
export function releaseUntried(state: State, { request, admittedAt }: Ticket, report: Report): void {
  const event = state.events.find(({ key, at }) => key === eventKey(request) && at === admittedAt);
  if (!event || !request.key?.startsWith(MARK)) return;
  const kept = claimsIn(event.key).filter((claim) => wasTried(claim, report));
  state.events = state.events.filter((other) => other !== event);
  if (kept.length > 0) state.events.push({ ...event, key: `${request.loop} ${keyOf(kept)}` });
}

function wasTried(claim: string, report: Report): boolean {
  const { outcome, steps, spentUsd } = report;
  if (claim.startsWith('refresh=')) return outcome !== 'error' && outcome !== 'stopped';
  if (!claim.startsWith('rebase=')) return stepWasPaid(report);
  const isDecided = (step: StepReport): boolean => step.iterations > 0 || step.stop === 'needs-human';
  const isUnexplained = spentUsd > 0 && !steps.some(({ iterations }) => iterations > 0);
  return outcome === 'proposed' || isUnexplained || steps.filter(isRebaseStep).some(isDecided);
}

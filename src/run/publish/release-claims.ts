// Gives back the claims that a run never got to, so that a later run takes them on.
import { isRebaseStep } from '../../loop/conflict-step.ts';
import { type Report, type StepReport, wasWorkedOn } from '../../report/report.ts';
import { eventKey } from '../../requests/request.ts';
import { claimsIn, keyForClaims } from '../../state/claims.ts';
import type { State } from '../../state/state.ts';
import { MOST_PAID_RUNS } from '../kept-work.ts';
import type { Ticket, WorkResult } from '../ticket.ts';

/** Whether the run's own step, which reads the comments or continues the patch, may have cost anything. */
export function stepWasPaid({ steps, spentUsd }: Report): boolean {
  if (steps.some((step) => !isRebaseStep(step.id) && wasWorkedOn(step))) return true;
  // An iteration that is cut off or lost is not counted, but its money is.
  return spentUsd > 0 && !steps.some((step) => isRebaseStep(step.id) && step.outcome !== 'proposed');
}

/** Whether the run left work that is worth another run. Claims have no count of attempts, so this limits them. */
export function willBeFinished({ kept }: WorkResult): boolean {
  return kept !== null && !kept.waiting && kept.steps.length > 0 && kept.paidRuns < MOST_PAID_RUNS;
}

/** Safe to repeat. */
export function releaseUntriedClaims(state: State, { request, admittedAt }: Ticket, report: Report): void {
  const event = state.events.find(({ key, at }) => key === eventKey(request) && at === admittedAt);
  if (!event || claimsIn(event.key).length === 0) return;
  const kept = claimsIn(event.key).filter((claim) => wasTried(claim, report));
  state.events = state.events.filter((other) => other !== event);
  if (kept.length > 0) state.events.push({ ...event, key: `${request.loop} ${keyForClaims(kept)}` });
}

function wasTried(claim: string, report: Report): boolean {
  const { outcome, steps, spentUsd } = report;
  if (claim.startsWith('refresh=')) return outcome !== 'error' && outcome !== 'stopped';
  if (claim.startsWith('look=')) return stepWasPaid(report) || cameToAFinding(report);
  if (!claim.startsWith('rebase=')) return stepWasPaid(report);
  const isDecided = (step: StepReport): boolean => wasWorkedOn(step) || step.stop === 'needs-human';
  const isUnexplained = spentUsd > 0 && !steps.some(({ iterations }) => iterations > 0);
  return outcome === 'proposed' || isUnexplained || steps.filter(({ id }) => isRebaseStep(id)).some(isDecided);
}

/** A run that lacked a key, money or a sandbox did not, and nor did one that the loop's `if` turned away. */
function cameToAFinding({ outcome, failures }: Report): boolean {
  return outcome === 'skipped' ? failures.length > 0 : outcome !== 'error' && outcome !== 'stopped';
}

// Whether a real failure earns a fix. Only newly failing tests do.

import { isTask } from '../report/change.ts';
import type { Failure } from '../report/report.ts';
import type { Attempt, Proposal } from '../state/state.ts';
import { redactor, type Secrets } from '../system/redact.ts';
import { fingerprintOf } from '../triage/fingerprint.ts';
import type { Ticket } from './ticket.ts';

export type Standing = 'fresh' | 'proposed' | 'turned-down' | 'parked';

const RUNS_BEFORE_PARKING = 3;

export function isParked({ runs }: Attempt): boolean {
  return runs >= RUNS_BEFORE_PARKING;
}

/** A fix that follows a task, such as an upgrade, mends what that task broke, and not what fails on the target. */
function claims({ commits }: Proposal, failure: Failure): boolean {
  const firstTask = commits.findIndex(({ change }) => isTask(change));
  const beforeAnyTask = firstTask < 0 ? commits : commits.slice(0, firstTask);
  return beforeAnyTask.some(({ change }) => change.fixes.some(({ id }) => id === failure.id));
}

/** `stillMended` holds what the loop's own open proposal was just seen to mend, whatever it claims. */
export function standingOf(
  failure: Failure,
  ticket: Ticket,
  stillMended: readonly string[],
  secrets: Secrets,
): Standing {
  const { proposals, attempts, request } = ticket;
  const claiming = proposals.filter((proposal) => claims(proposal, failure));
  const isAnothers = ({ status, loop }: Proposal): boolean =>
    (status === 'adopted' && !request.retry) || (status === 'open' && loop !== request.loop);
  if (stillMended.includes(failure.id) || claiming.some(isAnothers)) return 'proposed';
  if (request.retry) return 'fresh';
  if (claiming.some(({ status }) => status === 'closed')) return 'turned-down';
  const attempt = attempts.find(({ id }) => id === failure.id);
  if (!attempt || !isParked(attempt)) return 'fresh';
  // Attempts are counted by publishing, which sees only the redacted message.
  return attempt.fingerprint === fingerprintOf({ message: redactor(secrets)(failure.message) }) ? 'parked' : 'fresh';
}

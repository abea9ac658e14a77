// What a finished run means for the message that it took from the inbox.
import { findLoop } from '../../config/config.ts';
import type { Delivery } from '../../proposals/delivery.ts';
import { wasWorkedOn } from '../../report/report.ts';
import { isParkedMessage, parkMessage } from '../../state/inbox.ts';
import type { State } from '../../state/state.ts';
import { stepsNeedingMessage } from '../plan.ts';
import type { FinishedRun } from './finished-run.ts';

/** Removes the message once it has been worked on and that work is delivered. Returns notes for the report. */
export function settleMessage(
  state: State,
  run: FinishedRun,
  { shown, isDecided, error }: Delivery,
  { isFirstReport, isKept }: { isFirstReport: boolean; isKept: boolean },
): string[] {
  const { ticket, loop, result } = run;
  const message = state.inbox.find(({ id }) => id === ticket.messageId);
  if (!message) return [];
  const isUndelivered = result.patches.length > 0 && !shown && !isDecided;
  if (!needsAnotherRun(run) && !isUndelivered && !isKept) {
    state.inbox = state.inbox.filter((other) => other !== message);
    return [];
  }
  // Publishing again costs nothing, whereas the next run would buy the same work.
  if (isUndelivered && error !== undefined && !isKept) parkMessage(message);
  // Admission counted this run, in case it never reported back.
  else if (isFirstReport && result.report.spentUsd === 0 && !isKept) message.runs -= 1;
  return [
    isParkedMessage(message)
      ? `The message could not be finished, so it is parked. \`leash run ${loop.name} --retry\` tries again.`
      : 'The message is kept, and the next run of this loop will work on it.',
  ];
}

/** Whether the run had a message, and ended before the agent had a full try at it. */
export function needsAnotherRun({ ticket, config, loop, result }: FinishedRun): boolean {
  if (ticket.messageId === undefined) return false;
  const { outcome, steps } = result.report;
  const readers = stepsNeedingMessage(loop).map(({ id }) => id);
  const wasRead = steps.some((step) => readers.includes(step.id) && wasWorkedOn(step));
  // What a cap or a budget happened to leave is not the limit that the loop sets for a message.
  const hadLessMoney = (ticket.lease?.reservedUsd ?? 0) < findLoop(config, loop.name).limits.usd;
  const wasCutShort = steps.some(({ stop }) => stop === 'cancelled' || (stop === 'spend' && hadLessMoney));
  return !wasRead || wasCutShort || outcome === 'error';
}

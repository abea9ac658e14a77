// Why a request gets no run, and the record that keeps an event from getting a second.

import { eventKey, loopsThatCanStop, type RunRequest } from '../../requests/request.ts';
import { pauseOn } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import type { Pinned } from './pin.ts';

export interface Refusal {
  refused: string;
  /** Another run has the event, and will answer whoever asked. */
  isDuplicate: boolean;
}

/** An older commit cannot show whether a proposal is still needed, and its failures may be fixed by now. */
export function refusalOfOldCommit(
  { proposals }: State,
  request: RunRequest,
  { targetBranch, remotePosition }: Pinned,
): Refusal | null {
  if (remotePosition !== 'behind' || request.pullRequest) return null;
  if (!proposals.some((proposal) => proposal.loop === request.loop && proposal.targetBranch === targetBranch))
    return null;
  const refused = `The remote's ${targetBranch} has commits that this one lacks, and ${request.loop} has already made a proposal for it. Pull, then run again.`;
  return { refused, isDuplicate: false };
}

/** `targetBranch` is null for a run that needs no lease. */
export function refusalOf(state: State, request: RunRequest, targetBranch: string | null): Refusal | null {
  const { loop, due } = request;
  const lastDue = state.schedules.find((record) => record.loop === loop)?.lastDue;
  if (state.events.some(({ key }) => key === eventKey(request)) || (due && due.after !== lastDue)) {
    return { refused: 'This event has already had its run.', isDuplicate: true };
  }
  const pause = pauseOn(state, ...loopsThatCanStop(request));
  if (pause) {
    const refused = `${pause.loop ?? loop} was paused by ${pause.by} at ${pause.at}. \`leash resume\` or \`/loop-resume\` undoes that.`;
    return { refused, isDuplicate: false };
  }
  const holder = state.leases.find((lease) => lease.loop === loop && lease.targetBranch === targetBranch);
  if (!holder) return null;
  const refused = `${loop} is already running on ${targetBranch} (${holder.where}), with a lease until ${holder.expiresAt}.`;
  return { refused, isDuplicate: false };
}

/** Records that this event or scheduled time has had its run. */
export function recordEvent(state: State, request: RunRequest, now: Date): void {
  const { loop, due } = request;
  const key = eventKey(request);
  if (key) state.events.push({ key, at: now.toISOString() });
  if (!due) return;
  const record = state.schedules.find((entry) => entry.loop === loop);
  if (record) record.lastDue = due.at;
  else state.schedules.push({ loop, lastDue: due.at });
}

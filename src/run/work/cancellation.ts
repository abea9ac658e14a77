// What ends work early: its time limit, a stop from anywhere, the loss of its lease, or a signal.
import { formatDuration } from '../../config/duration.ts';
import { loopsThatCanStop } from '../../requests/request.ts';
import { pauseOn } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import { Interrupted } from '../../system/errors.ts';
import { LONGEST_TIMER_MS } from '../../system/timers.ts';
import { pollForStop, type StopPoller } from '../control/stop-polling.ts';
import type { Host } from '../host.ts';
import type { Ticket } from '../ticket.ts';

export interface Cancellation extends StopPoller {
  /** In milliseconds since the epoch. */
  deadline: number;
}

export function startCancellation(host: Host, ticket: Ticket, timeMs: number): Cancellation {
  const poller = pollForStop(host, (state) => reasonToStop(state, ticket));
  const leaseMs = ticket.lease ? Date.parse(ticket.lease.expiresAt) - Date.now() : timeMs;
  const leftMs = Math.max(0, Math.min(timeMs, leaseMs, LONGEST_TIMER_MS));
  const reason =
    leaseMs < timeMs
      ? 'The run waited so long that its lease ran out.'
      : `The run used up its ${formatDuration(timeMs)}.`;
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(new Interrupted('time', reason)), leftMs);
  return {
    signal: AbortSignal.any([poller.signal, clock.signal]),
    deadline: Date.now() + leftMs,
    check: poller.check,
    close() {
      clearTimeout(timer);
      poller.close();
    },
  };
}

function reasonToStop(state: State, { runId, request, lease }: Ticket): string | null {
  const pause = pauseOn(state, ...loopsThatCanStop(request));
  if (pause) return `The run was stopped by ${pause.by}.`;
  const isHeld = lease === null || state.leases.some((held) => held.runId === runId);
  return isHeld ? null : 'The run has lost its lease, so it may not spend. Start a new run.';
}

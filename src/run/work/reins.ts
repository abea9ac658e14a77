// What ends work early: its time limit, a stop from anywhere, the loss of its lease, or the door.
import { formatDuration } from '../../config/duration.ts';
import { pauseOn } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import { Interrupted } from '../../system/errors.ts';
import { LONGEST_TIMER_MS } from '../../system/timers.ts';
import { loopsOver } from '../../triggers/request.ts';
import type { Host } from '../host.ts';
import { type Listener, listen } from '../steer/listen.ts';
import type { Ticket } from '../ticket.ts';

export interface Reins extends Listener {
  /** In milliseconds since the epoch. */
  deadline: number;
}

export function holdReins(host: Host, ticket: Ticket, timeMs: number): Reins {
  const listener = listen(host, (state) => reasonToStop(state, ticket));
  const leaseMs = ticket.lease ? Date.parse(ticket.lease.expiresAt) - Date.now() : timeMs;
  const leftMs = Math.max(0, Math.min(timeMs, leaseMs, LONGEST_TIMER_MS));
  const reason =
    leaseMs < timeMs
      ? 'The run waited so long that its lease ran out.'
      : `The run used up its ${formatDuration(timeMs)}.`;
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(new Interrupted('time', reason)), leftMs);
  return {
    signal: AbortSignal.any([listener.signal, clock.signal]),
    deadline: Date.now() + leftMs,
    check: listener.check,
    close() {
      clearTimeout(timer);
      listener.close();
    },
  };
}

function reasonToStop(state: State, { runId, request, lease }: Ticket): string | null {
  const pause = pauseOn(state, ...loopsOver(request));
  if (pause) return `The run was stopped by ${pause.by}.`;
  const isHeld = lease === null || state.leases.some((held) => held.runId === runId);
  return isHeld ? null : 'The run has lost its lease, so it may not spend. Start a new run.';
}

// Hearing a stop that was given anywhere, by polling the state.
import { MINUTE, SECOND } from '../../config/duration.ts';
import type { State } from '../../state/state.ts';
import { readState } from '../../state/store.ts';
import { Interrupted, messageOf } from '../../system/errors.ts';
import type { Host } from '../host.ts';

export interface Listener {
  /** Also aborted when the host's signal is. */
  signal: AbortSignal;
  /** Rejects unless state shows right now that all may go on. */
  check(): Promise<void>;
  close(): void;
}

const POLL_MS = 5 * SECOND;
/** What cannot be told to stop for this long stops by itself. */
const LONGEST_DEAFNESS = 2 * MINUTE;

export function listen(host: Host, reasonToStop: (state: State) => string | null): Listener {
  const stopper = new AbortController();
  const signal = AbortSignal.any([stopper.signal, host.signal]);
  const stop = (reason: string): void => stopper.abort(new Interrupted('cancelled', reason));

  async function look(): Promise<void> {
    const reason = reasonToStop(await readState(host.repository));
    if (reason) stop(reason);
  }

  // Counted in polls, so that a laptop that wakes from sleep has time to find its network.
  let unanswered = 0;
  let trouble = 'The remote does not answer.';
  let isLooking = false;

  async function poll(): Promise<void> {
    if (unanswered * POLL_MS >= LONGEST_DEAFNESS) stop(`It could no longer be told to stop. ${trouble}`);
    unanswered += 1;
    if (isLooking || signal.aborted) return;
    isLooking = true;
    try {
      await look();
      unanswered = 0;
    } catch (error) {
      trouble = messageOf(error);
    }
    isLooking = false;
  }

  const timer = setInterval(poll, POLL_MS);
  return {
    signal,
    async check() {
      await look();
      signal.throwIfAborted();
    },
    close: () => clearInterval(timer),
  };
}

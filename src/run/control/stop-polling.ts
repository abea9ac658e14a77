// Polls the state, so that a stop that was given anywhere is noticed.
import { MINUTE, SECOND } from '../../config/duration.ts';
import type { State } from '../../state/state.ts';
import { readState } from '../../state/store.ts';
import { Interrupted, messageOf } from '../../system/errors.ts';
import type { Repository } from '../../system/repository.ts';
import type { Host } from '../host.ts';

export interface StopPoller {
  /** Also aborted when the host's signal is. */
  signal: AbortSignal;
  /** Rejects unless state shows right now that all may go on. */
  check(): Promise<void>;
  close(): void;
}

const POLL_MS = 5 * SECOND;
/** Stop if the remote is unreachable for this long, because a stop request could not reach us. */
const LONGEST_UNREACHABLE = 2 * MINUTE;

export function pollForStop(host: Host, reasonToStop: (state: State) => string | null): StopPoller {
  const stopper = new AbortController();
  const signal = AbortSignal.any([stopper.signal, host.signal]);
  const stop = (reason: string): void => stopper.abort(new Interrupted('cancelled', reason));

  const polled = host.repository.withoutRetries();

  async function checkState(repository: Repository): Promise<void> {
    const reason = reasonToStop(await readState(repository));
    if (reason) stop(reason);
  }

  // Counted in polls, so that a laptop that wakes from sleep has time to find its network.
  let unanswered = 0;
  let lastError = 'The remote does not answer.';
  let isChecking = false;

  async function poll(): Promise<void> {
    if (unanswered * POLL_MS >= LONGEST_UNREACHABLE) stop(`It could no longer be told to stop. ${lastError}`);
    unanswered += 1;
    if (isChecking || signal.aborted) return;
    isChecking = true;
    try {
      await checkState(polled);
      unanswered = 0;
    } catch (error) {
      lastError = messageOf(error);
    }
    isChecking = false;
  }

  const timer = setInterval(poll, POLL_MS);
  return {
    signal,
    async check() {
      await checkState(host.repository);
      signal.throwIfAborted();
    },
    close: () => clearInterval(timer),
  };
}

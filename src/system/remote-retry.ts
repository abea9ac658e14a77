// The one way in which git's calls to a remote are repeated.
import pRetry from 'p-retry';
import { RemoteError } from './remote-faults.ts';

/** Told of each failure that is worth another try. Returns whether to make one. */
export type RetryListener = (error: RemoteError) => boolean;

/** The waits add up to between 23 and 30 seconds. Tries that are slow to fail are cut short by `maxRetryTime`. */
const BACKOFF = { retries: 5, minTimeout: 1000, maxTimeout: 8000, randomize: true, maxRetryTime: 180_000 };

/** Repeats `call` while it fails with a fault of the server or the network. A refusal is final. */
export function retryRemote<T>(call: () => Promise<T>, onRetry: RetryListener): Promise<T> {
  return pRetry(call, {
    ...BACKOFF,
    shouldRetry: ({ error }) => error instanceof RemoteError && error.isTransient && onRetry(error),
  });
}

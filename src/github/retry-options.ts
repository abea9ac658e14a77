import type { ThrottlingOptions } from '@octokit/plugin-throttling';
import { fetchFor } from '../system/proxy.ts';
import type { Environment } from '../system/workspace.ts';

interface ClientOptions {
  request: { fetch: typeof fetch };
  retry: { retries: number; retryAfterBaseValue: number; doNotRetry: number[] };
  throttle: ThrottlingOptions;
}

const MAX_WAITS = 2;
/** A rate limit that lasts longer than this is an error. */
const MAX_WAIT_SECONDS = 90;
// Retrying would not change a 4xx. Rate limits are left to the throttling plugin, which knows the wait.
const CLIENT_ERRORS = Array.from({ length: 100 }, (_, index) => 400 + index);
// The plugin spaces writes up to 3 s apart, which suits bulk jobs. A run makes a handful, so they skip that queue.
const NO_QUEUE = { key: () => ({ schedule: async () => {} }) } as unknown as ThrottlingOptions['write'];

/** Options for an Octokit that has the retry and throttling plugins, under which every wait is bounded. */
export function retryOptions(env: Environment, timeoutMs = 30_000): ClientOptions {
  const fetch = fetchFor(env);
  const shouldWait = (seconds: number, _request: unknown, _octokit: unknown, waits: number): boolean =>
    seconds <= MAX_WAIT_SECONDS && waits < MAX_WAITS;
  const fetchWhole: typeof fetch = async (url, init) => {
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) });
    // Octokit takes a body that breaks off for an empty one, so it has to fail here.
    await response.clone().arrayBuffer();
    if (response.ok && response.headers.get('content-type')?.includes('html')) {
      throw new Error('a web page came back in place of the API');
    }
    return response;
  };
  return {
    request: { fetch: fetchWhole },
    retry: { retries: 3, retryAfterBaseValue: 250, doNotRetry: CLIENT_ERRORS },
    throttle: { onRateLimit: shouldWait, onSecondaryRateLimit: shouldWait, write: NO_QUEUE, notifications: NO_QUEUE },
  };
}

import { setTimeout } from 'node:timers/promises';

export interface Clock {
  now(): Date;
  /** Resolves early, and never rejects, when the signal aborts. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => new Date(),
  sleep: (ms, signal) => setTimeout(ms, undefined, { signal }).catch(() => {}),
};

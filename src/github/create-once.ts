import { setTimeout as sleep } from 'node:timers/promises';
import { mayHaveSucceeded } from './errors.ts';

/** Part of every request that is not safe to repeat. The retry plugin would send it four times on a 502. */
export const NO_RETRY = { request: { retries: 0 } } as const;

// A write that was answered with 502 may still take effect.
const RECHECK_DELAY_MS = 500;

/** Creates a thing. When a failure leaves it open whether that worked, looks for the thing before a second try. */
export async function createOnce<T>(create: () => Promise<T>, find: () => Promise<T | null>, tries = 2): Promise<T> {
  try {
    return await create();
  } catch (error) {
    if (!mayHaveSucceeded(error)) throw error;
    await sleep(RECHECK_DELAY_MS);
    const found = await find();
    if (found) return found;
    if (tries === 1) throw error;
    return createOnce(create, find, tries - 1);
  }
}

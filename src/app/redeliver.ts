// GitHub never repeats a failed delivery by itself, but it lists them. That list is the App's only queue.
import type { Logger } from 'probot';
import { DAY, MINUTE } from '../config/duration.ts';
import { isTemporary, trying } from '../github/errors.ts';
import { ONCE } from '../github/once.ts';
import { messageOf } from '../system/errors.ts';
import { hears } from '../triggers/events.ts';
import type { Client } from './clients.ts';

interface Failed {
  id: number;
  attempts: number;
  /** The number of the sweep that tries it next. */
  due: number;
}

const GITHUB_KEEPS_MS = 3 * DAY;
// A delivery is listed only once it has ended, and the two clocks may differ.
const OVERLAP_MS = 5 * MINUTE;
// The waits double, so at a sweep a minute the last attempt comes after 34 hours.
const MAX_ATTEMPTS = 12;
// The App's answers to what a second try would not change.
const FINAL = [413, 422];
const CREDENTIALS = "the App's own APP_ID and PRIVATE_KEY";

/** Returns the sweep, which asks for failed deliveries again. It never rejects, and must not overlap itself. */
export function createSweep(app: Client, log: Logger, now: () => number): (signal: AbortSignal) => Promise<void> {
  const failed = new Map<string, Failed>();
  let since = now() - GITHUB_KEEPS_MS;
  let sweeps = 0;

  async function refresh(signal: AbortSignal): Promise<void> {
    const started = now();
    const settled = new Set<string>();
    const unsettled: [guid: string, id: number][] = [];
    for await (const { guid, id, event, action, status_code: status } of deliveries(app, since)) {
      if (signal.aborted) return;
      const isHeard = hears(event, action);
      if (!isHeard && event !== 'check_run') continue;
      if ((status >= 200 && status < 300) || FINAL.includes(status)) settled.add(guid);
      // Every CI job sends a check. Only one that the App began on is known to be worth a button.
      else if (isHeard || status === 503) unsettled.push([guid, id]);
    }
    // Oldest first, so that commands keep their order.
    for (const [guid, id] of unsettled.reverse()) if (!failed.has(guid)) failed.set(guid, { id, attempts: 0, due: 0 });
    for (const guid of settled) failed.delete(guid);
    since = started - OVERLAP_MS;
  }

  async function retry(guid: string, entry: Failed): Promise<void> {
    const giveUp = (reason: string): void => {
      failed.delete(guid);
      log.error({ delivery: guid, reason }, 'Gave up on a failed delivery');
    };
    if (entry.attempts === MAX_ATTEMPTS) return giveUp(`It failed ${MAX_ATTEMPTS} more times.`);
    try {
      await trying('request a redelivery', CREDENTIALS, () =>
        app.rest.apps.redeliverWebhookDelivery({ delivery_id: entry.id, ...ONCE }),
      );
    } catch (error) {
      if (isTemporary(error)) throw error;
      return giveUp(messageOf(error));
    }
    entry.due = sweeps + 2 ** entry.attempts;
    entry.attempts += 1;
    log.info({ delivery: guid, attempt: entry.attempts }, 'Requested a redelivery');
  }

  return async (signal) => {
    sweeps++;
    try {
      await trying("list the App's deliveries", CREDENTIALS, () => refresh(signal));
      for (const [guid, entry] of failed) if (entry.due <= sweeps && !signal.aborted) await retry(guid, entry);
    } catch (error) {
      log.warn({ reason: messageOf(error) }, 'Failed deliveries wait for the next sweep');
    }
  };
}

type Delivery = Awaited<ReturnType<Client['rest']['apps']['listWebhookDeliveries']>>['data'][number];

/** Newest first. */
async function* deliveries(app: Client, since: number): AsyncGenerator<Delivery> {
  for await (const page of app.paginate.iterator(app.rest.apps.listWebhookDeliveries, { per_page: 100 })) {
    for (const delivery of page.data) {
      if (Date.parse(delivery.delivered_at) < since) return;
      yield delivery;
    }
  }
}

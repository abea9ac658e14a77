// GitHub never repeats a failed delivery by itself, but it lists them. That list is the App's only queue.
import type { Logger } from 'probot';
import { DAY, MINUTE } from '../config/duration.ts';
import { NO_RETRY } from '../github/create-once.ts';
import { callGitHub, isTemporary } from '../github/errors.ts';
import { messageOf } from '../system/errors.ts';
import { isSupportedEvent } from '../triggers/events.ts';
import type { Client } from './clients.ts';

interface FailedDelivery {
  id: number;
  attempts: number;
  /** The number of the poll that tries it next. */
  due: number;
}

const GITHUB_KEEPS_MS = 3 * DAY;
// A delivery is listed only once it has ended, and the two clocks may differ.
const OVERLAP_MS = 5 * MINUTE;
// The waits double, so at one poll a minute the last attempt comes after 34 hours.
const MAX_ATTEMPTS = 12;
// The App's statuses for errors that a redelivery would not change.
const FINAL = [413, 422];
const CREDENTIALS = "the App's own APP_ID and PRIVATE_KEY";

/** Returns a function that asks GitHub to resend failed deliveries. It never rejects, and must not overlap itself. */
export function createRedeliveryPoll(
  app: Client,
  log: Logger,
  now: () => number,
): (signal: AbortSignal) => Promise<void> {
  const failed = new Map<string, FailedDelivery>();
  let since = now() - GITHUB_KEEPS_MS;
  let polls = 0;

  async function refresh(signal: AbortSignal): Promise<void> {
    const started = now();
    const finished = new Set<string>();
    const unfinished: [guid: string, id: number][] = [];
    for await (const { guid, id, event, action, status_code: status } of deliveries(app, since)) {
      if (signal.aborted) return;
      const isHandled = isSupportedEvent(event, action);
      if (!isHandled && event !== 'check_run') continue;
      if ((status >= 200 && status < 300) || FINAL.includes(status)) finished.add(guid);
      // Every CI job sends a check. Only a 503 shows that the App was trying to add a "Fix" button to it.
      else if (isHandled || status === 503) unfinished.push([guid, id]);
    }
    // Oldest first, so that commands keep their order.
    for (const [guid, id] of unfinished.reverse()) if (!failed.has(guid)) failed.set(guid, { id, attempts: 0, due: 0 });
    for (const guid of finished) failed.delete(guid);
    since = started - OVERLAP_MS;
  }

  async function retry(guid: string, entry: FailedDelivery): Promise<void> {
    const giveUp = (reason: string): void => {
      failed.delete(guid);
      log.error({ delivery: guid, reason }, 'Gave up on a failed delivery');
    };
    if (entry.attempts === MAX_ATTEMPTS) return giveUp(`It failed ${MAX_ATTEMPTS} more times.`);
    try {
      await callGitHub('request a redelivery', CREDENTIALS, () =>
        app.rest.apps.redeliverWebhookDelivery({ delivery_id: entry.id, ...NO_RETRY }),
      );
    } catch (error) {
      if (isTemporary(error)) throw error;
      return giveUp(messageOf(error));
    }
    entry.due = polls + 2 ** entry.attempts;
    entry.attempts += 1;
    log.info({ delivery: guid, attempt: entry.attempts }, 'Requested a redelivery');
  }

  return async (signal) => {
    polls++;
    try {
      await callGitHub("list the App's deliveries", CREDENTIALS, () => refresh(signal));
      for (const [guid, entry] of failed) if (entry.due <= polls && !signal.aborted) await retry(guid, entry);
    } catch (error) {
      log.warn({ reason: messageOf(error) }, 'Failed deliveries wait for the next sweep');
    }
  };
}

type WebhookDelivery = Awaited<ReturnType<Client['rest']['apps']['listWebhookDeliveries']>>['data'][number];

/** Newest first. */
async function* deliveries(app: Client, since: number): AsyncGenerator<WebhookDelivery> {
  for await (const page of app.paginate.iterator(app.rest.apps.listWebhookDeliveries, { per_page: 100 })) {
    for (const delivery of page.data) {
      if (Date.parse(delivery.delivered_at) < since) return;
      yield delivery;
    }
  }
}

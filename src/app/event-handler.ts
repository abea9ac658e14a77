// Dispatches an event's orders to the repository's workflow. The App runs no loop itself.
import type { Logger } from 'probot';
import { DAY, MINUTE } from '../config/duration.ts';
import { findConfig } from '../config/load.ts';
import { upsertComment } from '../github/comments.ts';
import { GitHubError, isTemporary } from '../github/errors.ts';
import type { GitHub } from '../github/github.ts';
import { readFile } from '../github/repository.ts';
import { dispatchWorkflow, WORKFLOW_FILE } from '../github/workflow.ts';
import { parseConfig } from '../recipes/index.ts';
import { blocks, prose } from '../report/markdown.ts';
import { once } from '../system/once.ts';
import { decline, ordersFor, type Receiver } from '../triggers/confirm.ts';
import { type GitHubEvent, type ParsedEvent, readEvent } from '../triggers/events.ts';
import type { Order } from '../triggers/order.ts';
import { SIGNED_WEBHOOK } from '../triggers/payloads.ts';
import { fixableCheck, offerFix } from './button.ts';
import { createExpiringMap } from './expiring-map.ts';
import { HttpError, type HttpResponse } from './http.ts';
import { assertInboxHasRoom } from './inbox.ts';

interface InstalledRepository extends GitHub {
  defaultBranch: string;
}

/** `locate` is called only for an event that passes the first filter. Throws if an order was not dispatched. */
export type EventHandler = (event: GitHubEvent, locate: () => Promise<InstalledRepository>) => Promise<HttpResponse>;

const PER_MINUTE = 20;
const HANDLED: HttpResponse = { status: 200, text: 'This event has been handled already.' };

export function createEventHandler(log: Logger, now: () => number): EventHandler {
  // These only save requests and runners. What makes one event one run, across restarts too, is the repository's state.
  const inFlight = new Map<string, Promise<HttpResponse>>();
  const handled = createExpiringMap<true>(DAY, now);
  const withoutWriteAccess = createExpiringMap<true>(MINUTE, now);
  const counts = createExpiringMap<number>(MINUTE, now);

  const receiverFor = (github: InstalledRepository): Receiver => ({
    name: 'app',
    github,
    config: once(async () => parseConfig(await findConfig((path) => readFile(github, path, github.defaultBranch)))),
    async checkAccess(login, ask) {
      const id = cacheKey(github, login);
      if (withoutWriteAccess.get(id)) return false;
      const allowed = await ask();
      if (!allowed) withoutWriteAccess.set(id, true);
      return allowed;
    },
  });

  /** Only writers' commands get this far, so other people cannot use up the limit. A stop always passes. */
  function applyRateLimit(orders: Order[], { request, asked }: ParsedEvent, repository: InstalledRepository): Order[] {
    if (!(asked || request.trigger === 'webhook') || orders[0]?.kind === 'stop') return orders;
    const minute = Math.floor(now() / MINUTE);
    const bucket = cacheKey(repository, `${request.trigger} ${minute}`);
    const count = (counts.get(bucket) ?? 0) + 1;
    counts.set(bucket, count);
    if (count <= PER_MINUTE) return orders;
    if (!asked)
      throw new HttpError(429, `This repository takes ${PER_MINUTE} webhooks a minute. Send this again later.`);
    const reason = `This repository takes ${PER_MINUTE} commands a minute, and later ones were dropped. Give yours again.`;
    return [{ kind: 'decline', reason, key: `rate-limit:${asked.replyTo}:${minute}`, replyTo: asked.replyTo }];
  }

  async function routeAndDispatch(
    event: GitHubEvent,
    parsed: ParsedEvent,
    repository: InstalledRepository,
  ): Promise<HttpResponse> {
    const { key } = parsed.request;
    const receiver = receiverFor(repository);
    const routing = await ordersFor(event, receiver);
    if ('ignored' in routing) return { status: 200, text: routing.ignored };
    const orders = applyRateLimit(routing.orders, parsed, repository);
    if (event.name === SIGNED_WEBHOOK) await assertInboxHasRoom(repository, await receiver.config(), orders);
    for (const order of orders) {
      const loop = order.kind === 'run' ? order.request.loop : undefined;
      // A redelivery skips the loops that its first delivery did start.
      const id = cacheKey(repository, `${key} ${loop}`);
      if (handled.get(id)) continue;
      const run = await dispatchOrder(order, repository);
      handled.set(id, true);
      log.info(
        { repository: `${repository.owner}/${repository.repo}`, key, order: order.kind, loop, run },
        'Order carried out',
      );
    }
    handled.set(cacheKey(repository, key), true);
    return { status: 200, text: orders[0]?.kind === 'decline' ? `Declined: ${orders[0].reason}` : 'Dispatched.' };
  }

  return async (event, locate) => {
    const check = fixableCheck(event);
    if (check) {
      await offerFix(await locate(), check);
      return { status: 200, text: 'Offered a fix.' };
    }
    const parsed = readEvent(event);
    if ('ignored' in parsed) return { status: 200, text: parsed.ignored };
    const repository = await locate();
    const id = cacheKey(repository, parsed.request.key);
    if (handled.get(id)) return HANDLED;
    const response = inFlight.get(id) ?? routeAndDispatch(event, parsed, repository).finally(() => inFlight.delete(id));
    inFlight.set(id, response);
    return response;
  };
}

function cacheKey({ owner, repo }: InstalledRepository, name: string): string {
  const repository = `${owner}/${repo}`.toLowerCase();
  return `${repository} ${name}`;
}

/** Returns the workflow run's page, if there is one and GitHub names it. */
async function dispatchOrder(order: Order, repository: InstalledRepository): Promise<string | null> {
  // Declining needs no runner, and may be about the workflow itself.
  if (order.kind === 'decline') {
    const body = blocks('Leash did not run.', ...order.reason.split('\n').map((line) => prose(line)));
    await upsertComment(repository, order.replyTo, { key: order.key, body });
    return null;
  }
  try {
    return await dispatchWorkflow(repository, repository.defaultBranch, { order: JSON.stringify(order) });
  } catch (error) {
    if (!(error instanceof GitHubError) || isTemporary(error)) throw error;
    const reason = whyNotDispatched(error);
    const declined = decline(order, reason);
    if (declined) await dispatchOrder(declined, repository);
    throw new HttpError(422, reason);
  }
}

function whyNotDispatched({ status, message }: GitHubError): string {
  const remedy = 'Run `leash init --app` and merge the result into the default branch.';
  if (status === 404) return `This repository has no workflow \`.github/workflows/${WORKFLOW_FILE}\`. ${remedy}`;
  if (status !== 422) return message;
  return `${message}\nThe workflow must be enabled, and take the input \`order\` on \`workflow_dispatch\`. ${remedy}`;
}

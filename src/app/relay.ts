// Carries an event's orders to the repository's workflow. The App runs no loop itself.
import type { Logger } from 'probot';
import { DAY, MINUTE } from '../config/duration.ts';
import { findConfig, parseConfig } from '../config/load.ts';
import { upsertComment } from '../github/comments.ts';
import { GitHubError, isTemporary } from '../github/errors.ts';
import type { GitHub } from '../github/github.ts';
import { readFile } from '../github/repository.ts';
import { dispatchWorkflow, WORKFLOW_FILE } from '../github/workflow.ts';
import { blocks, prose } from '../report/markdown.ts';
import { type Door, decline, ordersFor } from '../triggers/confirm.ts';
import { type GitHubEvent, readEvent, type Signal } from '../triggers/events.ts';
import type { Order } from '../triggers/order.ts';
import { fixableCheck, offerFix } from './button.ts';
import { type Answer, Refusal } from './http.ts';
import { createMemory } from './memory.ts';

interface Target extends GitHub {
  defaultBranch: string;
}

/** `locate` is called only for an event that passes the first filter. Throws if an order was not handed over. */
export type Relay = (event: GitHubEvent, locate: () => Promise<Target>) => Promise<Answer>;

const PER_MINUTE = 20;
const HANDLED: Answer = { status: 200, text: 'This event has been handled already.' };

export function createRelay(log: Logger, now: () => number): Relay {
  // These only save requests and runners. What makes one event one run, across restarts too, is the repository's state.
  const underWay = new Map<string, Promise<Answer>>();
  const handled = createMemory<true>(DAY, now);
  const strangers = createMemory<true>(MINUTE, now);
  const counts = createMemory<number>(MINUTE, now);

  const doorTo = (github: Target): Door => ({
    name: 'app',
    github,
    config: async () => parseConfig(await findConfig((path) => readFile(github, path, github.defaultBranch))),
    async checkAccess(login, ask) {
      const id = within(github, login);
      if (strangers.get(id)) return false;
      const allowed = await ask();
      if (!allowed) strangers.set(id, true);
      return allowed;
    },
  });

  /** Only writers' commands get this far, so strangers cannot use the allowance up. A stop always passes. */
  function limited(orders: Order[], { request, asked }: Signal, target: Target): Order[] {
    if (!(asked || request.trigger === 'webhook') || orders[0]?.kind === 'stop') return orders;
    const minute = Math.floor(now() / MINUTE);
    const bucket = within(target, `${request.trigger} ${minute}`);
    const count = (counts.get(bucket) ?? 0) + 1;
    counts.set(bucket, count);
    if (count <= PER_MINUTE) return orders;
    if (!asked) throw new Refusal(429, `This repository takes ${PER_MINUTE} webhooks a minute. Send this again later.`);
    const reason = `This repository takes ${PER_MINUTE} commands a minute, and later ones were dropped. Give yours again.`;
    return [{ kind: 'decline', reason, key: `rate-limit:${asked.replyTo}:${minute}`, replyTo: asked.replyTo }];
  }

  async function pass(event: GitHubEvent, signal: Signal, target: Target): Promise<Answer> {
    const { key } = signal.request;
    const routing = await ordersFor(event, doorTo(target));
    if ('ignored' in routing) return { status: 200, text: routing.ignored };
    const orders = limited(routing.orders, signal, target);
    for (const order of orders) {
      const loop = order.kind === 'run' ? order.request.loop : undefined;
      // A redelivery skips the loops that its first delivery did start.
      const id = within(target, `${key} ${loop}`);
      if (handled.get(id)) continue;
      const run = await carry(order, target);
      handled.set(id, true);
      log.info(
        { repository: `${target.owner}/${target.repo}`, key, order: order.kind, loop, run },
        'Order carried out',
      );
    }
    handled.set(within(target, key), true);
    return { status: 200, text: orders[0]?.kind === 'decline' ? `Declined: ${orders[0].reason}` : 'Dispatched.' };
  }

  return async (event, locate) => {
    const check = fixableCheck(event);
    if (check) {
      await offerFix(await locate(), check);
      return { status: 200, text: 'Offered a fix.' };
    }
    const signal = readEvent(event);
    if ('ignored' in signal) return { status: 200, text: signal.ignored };
    const target = await locate();
    const id = within(target, signal.request.key);
    if (handled.get(id)) return HANDLED;
    const answer = underWay.get(id) ?? pass(event, signal, target).finally(() => underWay.delete(id));
    underWay.set(id, answer);
    return answer;
  };
}

function within({ owner, repo }: Target, name: string): string {
  const repository = `${owner}/${repo}`.toLowerCase();
  return `${repository} ${name}`;
}

/** Returns the workflow run's page, if there is one and GitHub names it. */
async function carry(order: Order, target: Target): Promise<string | null> {
  // A refusal needs no runner, and may be about the workflow itself.
  if (order.kind === 'decline') {
    const body = blocks('Leash did not run.', ...order.reason.split('\n').map((line) => prose(line)));
    await upsertComment(target, order.replyTo, { key: order.key, body });
    return null;
  }
  try {
    return await dispatchWorkflow(target, target.defaultBranch, { order: JSON.stringify(order) });
  } catch (error) {
    if (!(error instanceof GitHubError) || isTemporary(error)) throw error;
    const reason = whyNotDispatched(error);
    const answer = decline(order, reason);
    if (answer) await carry(answer, target);
    throw new Refusal(422, reason);
  }
}

function whyNotDispatched({ status, message }: GitHubError): string {
  const remedy = 'Run `leash init --app` and merge the result into the default branch.';
  if (status === 404) return `This repository has no workflow \`.github/workflows/${WORKFLOW_FILE}\`. ${remedy}`;
  if (status !== 422) return message;
  return `${message}\nThe workflow must be enabled, and take the input \`order\` on \`workflow_dispatch\`. ${remedy}`;
}

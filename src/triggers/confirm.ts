// From an event to orders that may be carried out: routing, plus what only GitHub can tell. The Action and the App both use it.
import { type Config, findLoop, usesModel } from '../config/config.ts';
import { reactWithEyes } from '../github/comments.ts';
import { isTemporary } from '../github/errors.ts';
import type { GitHub } from '../github/github.ts';
import { getPullRequest } from '../github/pulls.ts';
import { hasWriteAccess } from '../github/repository.ts';
import { defaultConfig } from '../recipes/index.ts';
import type { FlatRequest } from '../requests/flat-request.ts';
import { LeashError } from '../system/errors.ts';
import { type GitHubEvent, type ParsedEvent, readEvent } from './events.ts';
import type { Order } from './order.ts';
import { type Routing, route } from './route.ts';

export interface Receiver {
  /** The App throws what a redelivery may cure, and never lets a fork's code through. */
  name: 'action' | 'app';
  github: GitHub;
  /** The default branch's config. Called only if the event gets that far, so that a broken one can be explained. */
  config(): Promise<Config>;
  /** Stands in front of the permission check, to save its request. */
  checkAccess?(login: string, ask: () => Promise<boolean>): Promise<boolean>;
}

export async function ordersFor(event: GitHubEvent, receiver: Receiver): Promise<Routing> {
  const parsed = readEvent(event);
  if ('ignored' in parsed) return parsed;
  const { request, asked } = parsed;
  if (receiver.name === 'app' && request.pullRequest?.fromFork) {
    return { ignored: "A dispatched workflow has secrets, so a fork's pull request is left to `on: pull_request`." };
  }
  // A stranger gets no reply and no reaction. Either would let anyone make Leash write, and use up its rate limit.
  const person = asked?.actor ?? (request.trigger === 'review' ? request.actor : undefined);
  const denial = person && (await reasonToDeny(person, receiver));
  if (denial) return { ignored: denial };

  const config = await receiver.config().catch((error: unknown) => unlessRetryable(error, receiver));
  const routing = config instanceof LeashError ? withoutConfig(event, parsed, config, receiver) : route(event, config);
  if ('ignored' in routing) return routing;
  if (asked) return { orders: await acknowledge(routing.orders, parsed, receiver) };
  if (request.trigger !== 'pull-request' || config instanceof LeashError) return routing;

  // Anyone can open a pull request between two branches of a public repository.
  const free = routing.orders.filter(
    (order) => order.kind === 'run' && !usesModel(findLoop(config, order.request.loop)),
  );
  const refusal = free.length < routing.orders.length && (await reasonToDeny(request.actor ?? '', receiver));
  if (!refusal) return routing;
  return free.length > 0 ? { orders: free } : { ignored: refusal };
}

/** Returns the error as the answer to the event, but throws one that a redelivery to the App may cure. */
function unlessRetryable(error: unknown, receiver: Receiver): LeashError {
  if (!(error instanceof LeashError) || (receiver.name === 'app' && isTemporary(error))) throw error;
  return error;
}

async function reasonToDeny(login: string, receiver: Receiver): Promise<string | null> {
  const ask = (): Promise<boolean> => hasWriteAccess(receiver.github, login);
  try {
    return (await (receiver.checkAccess?.(login, ask) ?? ask())) ? null : `${login} does not have write access.`;
  } catch (error) {
    return unlessRetryable(error, receiver).message;
  }
}

/** A stop still goes through. Whatever else the default loops would have done is answered with the error. */
function withoutConfig(event: GitHubEvent, { asked }: ParsedEvent, error: LeashError, receiver: Receiver): Routing {
  const routing = route(event, defaultConfig());
  const [order] = 'orders' in routing ? routing.orders : [];
  if (order?.kind === 'stop') return routing;
  // Where nobody asked, the Action fails its job, which the pull request shows.
  const answer = order && (asked || receiver.name === 'app') && decline(order, error.message);
  if (!answer) throw error;
  return { orders: [answer] };
}

/** The order that explains why `order` is not carried out, or null if there is nowhere to say it. */
export function decline(order: Order, reason: string): Order | null {
  if (order.kind !== 'run') return { kind: 'decline', reason, key: order.key, replyTo: order.replyTo };
  const { key, replyTo, pullRequest } = order.request;
  if (key && replyTo) return { kind: 'decline', reason, key, replyTo };
  // Nobody asked, so one comment serves every push to the pull request.
  return pullRequest ? { kind: 'decline', reason, key: 'set-up', replyTo: pullRequest.number } : null;
}

/** Reacts to a command, and pins its runs to the pull request's head as it is now. */
async function acknowledge(orders: Order[], { request, asked }: ParsedEvent, receiver: Receiver): Promise<Order[]> {
  // The reaction is a courtesy: the command goes on without it.
  const reacting = asked?.commentId && reactWithEyes(receiver.github, asked.commentId).catch(() => {});
  try {
    if (!asked?.onPullRequest || orders[0]?.kind !== 'run') return orders;
    const target = await headOf(receiver.github, asked.replyTo, request.sha).catch((error: unknown) =>
      unlessRetryable(error, receiver),
    );
    if (target instanceof LeashError) {
      return [{ kind: 'decline', reason: target.message, key: request.key, replyTo: asked.replyTo }];
    }
    return orders.map((order) =>
      order.kind === 'run' ? { ...order, request: { ...order.request, ...target } } : order,
    );
  } finally {
    await reacting;
  }
}

async function headOf(github: GitHub, number: number, expected?: string): Promise<Partial<FlatRequest>> {
  const { state, fromFork, head, base } = await getPullRequest(github, number);
  if (fromFork) {
    throw new LeashError(
      "This pull request comes from a fork, and a command would run its code with this repository's secrets. " +
        'Review it, push it to a branch here, and give the command on a pull request from that branch.',
    );
  }
  if (state !== 'open') throw new LeashError(`This pull request is ${state}. Give the command on an open one.`);
  if (expected && expected !== head.sha) {
    throw new LeashError('That check is for an earlier commit. Press "Fix" on the newest one, or comment /loop-fix.');
  }
  return {
    branch: head.branch,
    sha: head.sha,
    pullRequest: { number, baseBranch: base.branch, baseSha: base.sha, fromFork },
  };
}

// What the event that started this workflow asks for.
import { readFileSync } from 'node:fs';
import type { Config } from '../config/config.ts';
import { parseConfig } from '../recipes/index.ts';
import { type Host, scheduleSeedOf, type Trusted } from '../run/host.ts';
import { readyMessages } from '../state/inbox.ts';
import { BRANCH_PREFIX, type State } from '../state/state.ts';
import { readFetchedState } from '../state/store.ts';
import { LeashError } from '../system/errors.ts';
import { NEXT_MESSAGE_EVENT, type Order, orderSchema } from '../triggers/order.ts';
import type { Routing } from '../triggers/route.ts';
import { dueTime } from '../triggers/schedule.ts';
import type { Inputs } from './inputs.ts';

/** Only a writer or the clock can cause these, so they need no check of who asked. */
const UNCHECKED_EVENTS = ['workflow_dispatch', 'schedule', 'push'];

export async function routeEvent(host: Host, trusted: Trusted, inputs: Inputs): Promise<Routing> {
  const { GITHUB_EVENT_NAME: name = '', GITHUB_EVENT_PATH: path } = inputs.env;
  if (name === 'workflow_dispatch' && inputs.order) return { orders: [readOrder(inputs.order)] };
  if (name === 'workflow_dispatch' || (inputs.loop && UNCHECKED_EVENTS.includes(name))) {
    return orderByInput(name, inputs);
  }
  const event: { schedule?: string; action?: string } = path ? JSON.parse(readFileSync(path, 'utf8')) : {};
  if (name === 'schedule') return dueOrders(host, parseConfig(trusted.config), event.schedule);
  if (name === 'repository_dispatch' && event.action === NEXT_MESSAGE_EVENT) {
    const orders = inboxOrders(await readFetchedState(host.repository));
    return orders.length > 0 ? { orders } : { ignored: 'No message is ready to be worked on.' };
  }

  const [{ context }, { ordersFor }, github] = await Promise.all([
    import('@actions/github'),
    import('../triggers/confirm.ts'),
    host.github(),
  ]);
  if (!github) throw new LeashError(`Leash needs \`github-token\` to answer a ${name} event.`);
  const receiver = { name: 'action', github, config: async () => parseConfig(trusted.config) } as const;
  const routing = await ordersFor({ name: context.eventName, payload: context.payload }, receiver);
  if ('ignored' in routing || !inputs.loop) return routing;
  // A command has been acknowledged by now, and is owed its run whichever loop it names.
  const orders = routing.orders.filter(
    (order) => order.kind !== 'run' || order.request.replyTo || order.request.loop === inputs.loop,
  );
  return orders.length > 0 ? { orders } : { ignored: `This event does not start ${inputs.loop}.` };
}

export function readOrder(json: string): Order {
  try {
    return orderSchema.parse(JSON.parse(json));
  } catch {
    throw new LeashError(
      'The input `order` is not one that this Leash knows. Leave it empty, or give the App and the Action the same version.',
    );
  }
}

function orderByInput(event: string, { loop, retry, env }: Inputs): Routing {
  const ref = event === 'schedule' ? undefined : env.GITHUB_REF;
  const branch = ref?.match(/^refs\/heads\/(.+)$/)?.[1];
  if (ref && !branch) return { ignored: `Leash proposes onto a branch, and ${ref} is not one.` };
  if (event === 'push' && branch?.startsWith(BRANCH_PREFIX)) {
    return { ignored: "A push to one of Leash's own branches starts nothing." };
  }
  const trigger = event === 'schedule' ? 'schedule' : 'manual';
  const request = { loop: loop || 'fix-tests', trigger, retry, actor: env.GITHUB_ACTOR, branch } as const;
  return { orders: [{ kind: 'run', request }] };
}

async function dueOrders(host: Host, config: Config, tick: string | undefined): Promise<Routing> {
  const state = await readFetchedState(host.repository);
  const due = config.loops.flatMap((loop): Order[] => {
    const record = state.schedules.find((entry) => entry.loop === loop.name);
    const at = dueTime(loop, record, new Date(), scheduleSeedOf(host), tick)?.toISOString();
    return at
      ? [{ kind: 'run', request: { loop: loop.name, trigger: 'schedule', due: { at, after: record?.lastDue } } }]
      : [];
  });
  const orders = [...due, ...inboxOrders(state)];
  return orders.length > 0 ? { orders } : { ignored: 'No loop is due.' };
}

function inboxOrders(state: State): Order[] {
  return readyMessages(state, new Date()).map(({ loop, targetBranch }) => ({
    kind: 'run',
    request: { loop, trigger: 'inbox', branch: targetBranch },
  }));
}

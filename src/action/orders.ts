// What the event that started this workflow asks for.

import { readFileSync } from 'node:fs';
import type { Config } from '../config/config.ts';
import { parseConfig } from '../config/load.ts';
import { type Host, seedOf, type Trusted } from '../run/host.ts';
import { readFetchedState } from '../state/store.ts';
import { LeashError } from '../system/errors.ts';
import { type Order, orderSchema } from '../triggers/order.ts';
import type { RunRequest } from '../triggers/request.ts';
import type { Routing } from '../triggers/route.ts';
import { dueTime } from '../triggers/schedule.ts';
import type { Inputs } from './inputs.ts';

/** Only a writer or the clock can cause these, so they need no check of who asked. */
const UNCHECKED_EVENTS = ['workflow_dispatch', 'schedule', 'push'];

export async function routeEvent(host: Host, trusted: Trusted, inputs: Inputs): Promise<Routing> {
  const { GITHUB_EVENT_NAME: name = '', GITHUB_EVENT_PATH: path } = inputs.env;
  if (name === 'workflow_dispatch' && inputs.order) return { orders: [readOrder(inputs.order)] };
  if (name === 'workflow_dispatch' || (inputs.loop && UNCHECKED_EVENTS.includes(name))) {
    return { orders: [{ kind: 'run', request: requestByInput(name, inputs) }] };
  }
  if (name === 'schedule') {
    const tick: string | undefined = path ? JSON.parse(readFileSync(path, 'utf8')).schedule : undefined;
    return dueOrders(host, parseConfig(trusted.config), tick);
  }

  const [{ context }, { ordersFor }, github] = await Promise.all([
    import('@actions/github'),
    import('../triggers/confirm.ts'),
    host.github(),
  ]);
  if (!github) throw new LeashError(`Leash needs \`github-token\` to answer a ${name} event.`);
  const door = { name: 'action', github, config: async () => parseConfig(trusted.config) } as const;
  const routing = await ordersFor({ name: context.eventName, payload: context.payload }, door);
  if ('ignored' in routing || !inputs.loop) return routing;
  const orders = routing.orders.filter((order) => order.kind !== 'run' || order.request.loop === inputs.loop);
  return orders.length > 0 ? { orders } : { ignored: `This event does not start ${inputs.loop}.` };
}

function readOrder(json: string): Order {
  try {
    const order = orderSchema.parse(JSON.parse(json));
    return order.kind === 'run' ? { ...order, request: { ...order.request, viaApp: true } } : order;
  } catch {
    throw new LeashError(
      'The input `order` is not one that this Leash knows. Leave it empty, or give the App and the Action the same version.',
    );
  }
}

function requestByInput(event: string, { loop, retry, env }: Inputs): RunRequest {
  const branch = /^refs\/heads\/(.+)$/.exec(env.GITHUB_REF ?? '')?.[1];
  const trigger = event === 'schedule' ? 'schedule' : 'manual';
  return {
    loop: loop || 'fix-tests',
    trigger,
    retry,
    actor: env.GITHUB_ACTOR,
    branch: event === 'schedule' ? undefined : branch,
  };
}

async function dueOrders(host: Host, { loops }: Config, tick: string | undefined): Promise<Routing> {
  const { schedules } = await readFetchedState(host.repository);
  const orders = loops.flatMap((loop): Order[] => {
    const record = schedules.find((entry) => entry.loop === loop.name);
    const at = dueTime(loop, record, new Date(), seedOf(host), tick)?.toISOString();
    return at
      ? [{ kind: 'run', request: { loop: loop.name, trigger: 'schedule', due: { at, after: record?.lastDue } } }]
      : [];
  });
  return orders.length > 0 ? { orders } : { ignored: 'No loop is due.' };
}

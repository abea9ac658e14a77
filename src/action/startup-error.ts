// Answers a command whose run failed before Leash could: over the clone, the config's file or the handoff.
import { context } from '@actions/github';
import { upsertComment } from '../github/comments.ts';
import { connect } from '../github/connect.ts';
import type { GitHub } from '../github/github.ts';
import { locateRepository } from '../github/locate.ts';
import { createReport, type Report } from '../report/report.ts';
import { summarise } from '../report/summary.ts';
import { explain, LeashError } from '../system/errors.ts';
import { decline, ordersFor } from '../triggers/confirm.ts';
import type { Order } from '../triggers/order.ts';
import type { Inputs } from './inputs.ts';
import { warn } from './log.ts';
import { readOrder } from './orders.ts';

/** The work phase cannot write, and leaves the answer to publish. */
export async function reportStartupError(inputs: Inputs, error: unknown): Promise<Report[]> {
  const report = createReport('error', explain(error));
  if (inputs.phase !== 'work') await answer(inputs, report).catch((other: unknown) => warn(explain(other)));
  return [report];
}

async function answer({ env }: Inputs, report: Report): Promise<void> {
  const { reason } = report;
  const location = locateRepository(`${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}`, env);
  if (!location || !env.GITHUB_TOKEN) return;
  const github = connect({ ...location, env, token: env.GITHUB_TOKEN });
  const order = await orderOf(github, reason).catch(() => undefined);
  const reply = order && decline(order, reason);
  if (reply?.kind !== 'decline') return;
  await upsertComment(github, reply.replyTo, { key: reply.key, body: summarise(report) });
}

/** From the event, which every job has. A comment is routed as it is when the config is broken. */
async function orderOf(github: GitHub, reason: string): Promise<Order | undefined> {
  const { eventName: name, payload } = context;
  if (name === 'workflow_dispatch' && payload.inputs?.order) return readOrder(payload.inputs.order);
  if (name !== 'issue_comment') return undefined;
  const config = (): Promise<never> => Promise.reject(new LeashError(reason));
  const routing = await ordersFor({ name, payload }, { name: 'action', github, config });
  return 'orders' in routing ? routing.orders[0] : undefined;
}

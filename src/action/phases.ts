// The phases as the Action runs them: all in one step, or each in a job of its own.
import * as core from '@actions/core';
import { HOUR } from '../config/duration.ts';
import { parseConfig } from '../config/load.ts';
import type { Report } from '../report/report.ts';
import { type Admitted, admitAll } from '../run/admit/intake.ts';
import { Handoff } from '../run/handoff.ts';
import type { Host, Trusted } from '../run/host.ts';
import { publish } from '../run/publish/publish.ts';
import { obey } from '../run/steer/control.ts';
import { updateDashboard } from '../run/steer/dashboard.ts';
import type { Ticket } from '../run/ticket.ts';
import { changesState } from '../run/ticket.ts';
import { work } from '../run/work/work.ts';
import { explain } from '../system/errors.ts';
import type { Order } from '../triggers/order.ts';
import { type Inputs, UNSETTLED } from './inputs.ts';
import { warn } from './log.ts';

/** How long a work job may wait for a runner before its lease starts to run short. */
const QUEUE_MS = HOUR;

export async function admitOrders(
  host: Host,
  trusted: Trusted,
  orders: readonly Order[],
  inputs: Inputs,
): Promise<Admitted> {
  const { GITHUB_RUN_ID, GITHUB_RUN_ATTEMPT = '1' } = inputs.env;
  const controls = orders.filter((order) => order.kind !== 'run');
  const answers: Report[] = [];
  for (const order of controls) answers.push(await obey(host, trusted.config, order));

  const where = `${host.location?.webUrl}/actions/runs/${GITHUB_RUN_ID}/attempts/${GITHUB_RUN_ATTEMPT}`;
  const requests = orders.flatMap((order) => (order.kind === 'run' ? order.request : []));
  const { tickets, reports } = await admitAll(host, trusted, requests, {
    where,
    process: null,
    queueMs: inputs.phase === 'all' ? 0 : QUEUE_MS,
  });
  const isLeased = tickets.some(({ lease }) => lease !== null);
  if (tickets.length > 0) {
    const digest = new Handoff(inputs.handoff).saveTickets(tickets);
    core.setOutput('tickets', digest);
    core.setOutput('needs-model', isLeased);
    if (inputs.phase === 'all') core.saveState(UNSETTLED, digest);
  }
  const isSteered = controls.some(({ kind }) => kind === 'stop' || kind === 'resume');
  if (isLeased || isSteered) await showOnDashboard(host, trusted);
  return { tickets, reports: [...answers, ...reports] };
}

export function ticketsOf({ handoff }: Inputs, digest: string): Ticket[] {
  return new Handoff(handoff).tickets(digest);
}

export async function workOnAll(host: Host, tickets: readonly Ticket[], inputs: Inputs): Promise<void> {
  const handoff = new Handoff(inputs.handoff);
  for (const ticket of tickets) handoff.saveResult(await work(host, ticket, handoff.transcript(ticket), inputs.tools));
}

export async function publishAll(host: Host, tickets: readonly Ticket[], inputs: Inputs): Promise<Report[]> {
  const handoff = new Handoff(inputs.handoff);
  const reports: Report[] = [];
  for (const ticket of tickets) reports.push(await publish(host, ticket, handoff.result(ticket)));
  core.saveState(UNSETTLED, '');
  const shown = tickets.find(
    (ticket) => !ticket.request.pullRequest?.fromFork && changesState(ticket, handoff.result(ticket)),
  );
  if (shown && !host.signal.aborted) await showOnDashboard(host, shown.trusted);
  return reports;
}

/** The dashboard is a convenience: a run does not fail for it. */
async function showOnDashboard(host: Host, { config }: Trusted): Promise<void> {
  try {
    await updateDashboard(host, parseConfig(config));
  } catch (error) {
    warn(`${explain(error)} \`dashboard: false\` switches the dashboard off.`);
  }
}

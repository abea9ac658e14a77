// The phases as the Action runs them: all in one step, or each in a job of its own.
import * as core from '@actions/core';
import { HOUR } from '../config/duration.ts';
import { dispatchEvent } from '../github/workflow.ts';
import { parseConfig } from '../recipes/index.ts';
import type { Report } from '../report/report.ts';
import type { RunRequest } from '../requests/request.ts';
import { type Admitted, admitAll } from '../run/admit/admit-all.ts';
import { runControlCommand } from '../run/control/commands.ts';
import { updateDashboard } from '../run/control/dashboard.ts';
import { Handoff } from '../run/handoff.ts';
import type { Host, Trusted } from '../run/host.ts';
import { requestsAfter } from '../run/inbox.ts';
import { NOT_SETTLED, publish } from '../run/publish/publish.ts';
import { changesState, type Ticket, type WorkResult } from '../run/ticket.ts';
import { work } from '../run/work/work.ts';
import { explain } from '../system/errors.ts';
import { NEXT_MESSAGE_EVENT, type Order, runRequestsOf } from '../triggers/order.ts';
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
  const controls = orders.filter((order) => order.kind !== 'run');
  const answers: Report[] = [];
  for (const order of controls) answers.push(await runControlCommand(host, trusted.config, order));
  if (controls.some(({ kind }) => kind === 'stop' || kind === 'resume')) await showOnDashboard(host, trusted);

  const { tickets, reports } = await admitRequests(host, trusted, runRequestsOf(orders), inputs);
  return { tickets, reports: [...answers, ...reports] };
}

async function admitRequests(host: Host, trusted: Trusted, requests: RunRequest[], inputs: Inputs): Promise<Admitted> {
  const { GITHUB_RUN_ID, GITHUB_RUN_ATTEMPT = '1' } = inputs.env;
  const admitted = await admitAll(host, trusted, requests, {
    where: `${host.location?.webUrl}/actions/runs/${GITHUB_RUN_ID}/attempts/${GITHUB_RUN_ATTEMPT}`,
    process: null,
    queueMs: inputs.phase === 'all' ? 0 : QUEUE_MS,
    folderOf: () => inputs.handoff,
  });
  const { tickets } = admitted;
  const isLeased = tickets.some(needsModel);
  if (tickets.length > 0) {
    const digest = new Handoff(inputs.handoff).saveTickets(tickets);
    core.setOutput('tickets', digest);
    core.setOutput('needs-model', isLeased);
    core.setOutput('all-need-model', tickets.every(needsModel));
    if (inputs.phase === 'all') core.saveState(UNSETTLED, digest);
  }
  if (isLeased) await showOnDashboard(host, trusted);
  return admitted;
}

/** Works and publishes, and then does the same for the messages that arrived meanwhile. */
export async function runInOneStep(
  host: Host,
  trusted: Trusted,
  tickets: readonly Ticket[],
  inputs: Inputs,
): Promise<Report[]> {
  await workOnAll(host, tickets, inputs);
  const reports = await publishAll(host, tickets, inputs);
  const waiting = await requestsAfter(host, tickets);
  if (waiting.length === 0) return reports;
  const next = await admitRequests(host, trusted, waiting, inputs);
  return [...reports, ...next.reports, ...(await runInOneStep(host, trusted, next.tickets, inputs))];
}

/** The publish job may run no code, so a message that arrived meanwhile needs a workflow run of its own. */
export async function publishAndStartNext(host: Host, tickets: readonly Ticket[], inputs: Inputs): Promise<Report[]> {
  const reports = await publishAll(host, tickets, inputs);
  try {
    const github = (await requestsAfter(host, tickets)).length > 0 && (await host.github());
    if (github) await dispatchEvent(github, NEXT_MESSAGE_EVENT);
  } catch (error) {
    warn(`${explain(error)} Any waiting message is kept for the next scheduled run.`);
  }
  return reports;
}

export function ticketsOf({ handoff }: Inputs, digest: string): Ticket[] {
  return new Handoff(handoff).tickets(digest);
}

function needsModel({ lease }: Ticket): boolean {
  return lease !== null;
}

export async function workOnAll(host: Host, tickets: readonly Ticket[], inputs: Inputs): Promise<void> {
  const handoff = new Handoff(inputs.handoff);
  const earlier: WorkResult[] = [];
  const own = tickets.filter((ticket) => inputs.runs === 'all' || needsModel(ticket) === (inputs.runs === 'model'));
  for (const ticket of own) {
    const result = await work(host, ticket, { transcript: handoff.transcript(ticket), tools: inputs.tools, earlier });
    handoff.saveResult(result);
    earlier.push(result);
  }
}

export async function publishAll(host: Host, tickets: readonly Ticket[], inputs: Inputs): Promise<Report[]> {
  const handoff = new Handoff(inputs.handoff);
  const reports: Report[] = [];
  for (const ticket of tickets) reports.push(await publish(host, ticket, handoff.result(ticket)));
  // The post step publishes once more what the remote did not take, since the runner's files end with the job.
  if (!reports.some(({ notes }) => notes.includes(NOT_SETTLED))) core.saveState(UNSETTLED, '');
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

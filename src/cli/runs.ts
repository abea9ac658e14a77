// `leash run`, `goal` and `publish`.
import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { combine, type Report } from '../report/report.ts';
import type { FreshJob } from '../requests/job.ts';
import type { RunRequest } from '../requests/request.ts';
import { LEAST_RESERVATION_USD } from '../run/admit/admit.ts';
import { admitAll } from '../run/admit/admit-all.ts';
import { Handoff } from '../run/handoff.ts';
import type { Host } from '../run/host.ts';
import { requestsAfter } from '../run/inbox.ts';
import { dryRun } from '../run/local/dry-run.ts';
import { nameOfTask } from '../run/plan.ts';
import { publish } from '../run/publish/publish.ts';
import type { Ticket, WorkResult } from '../run/ticket.ts';
import type { Tools } from '../run/tools.ts';
import { work } from '../run/work/work.ts';
import { LeashError } from '../system/errors.ts';
import { thisProcess } from '../system/liveness.ts';
import { configOf, configSourceOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import type { Result } from './terminal.ts';

export interface RunOptions {
  dryRun?: boolean;
  retry?: boolean;
  editTests?: boolean;
  usd?: number;
  iterations?: number;
  time?: number;
}

interface Ran {
  report: Report;
  pace?: WorkResult['pace'];
}

const RUNS_KEPT = 20;

export async function run(
  cli: Invocation,
  loop: string,
  options: RunOptions,
  job: FreshJob = { kind: 'steps' },
): Promise<Result> {
  const host = await hostHere(cli);
  const { usd, iterations, time: timeMs, retry, editTests } = options;
  const request: RunRequest = { loop, trigger: 'manual', job, retry, editTests, limits: { usd, iterations, timeMs } };
  if (!options.dryRun) return { report: (await runOnHead(host, request, cli.tools)).report };
  const report = dryRun(await configOf(host), request);
  const steps = report.steps.map(({ id, reason }, index) => `${index + 1}. ${id}: ${reason}`);
  return { report, text: (paint) => paint([...steps, '', ...report.notes, report.reason].join('\n')) };
}

export function goal(cli: Invocation, words: string[], options: RunOptions & { until: string }): Promise<Result> {
  const task = { kind: 'task', prompt: words.join(' ').trim(), until: options.until.trim() } as const;
  if (!task.prompt || !task.until) throw new LeashError('A goal needs a prompt, and a command for --until.');
  return run(cli, nameOfTask('goal', task), options, task);
}

export async function runOnHead(host: Host, request: RunRequest, tools?: Tools): Promise<Ran> {
  const { repository } = host;
  const sha = await repository.resolve('HEAD');
  if (!sha) throw new LeashError('This repository has no commit yet. Commit your work, then run again.');
  const trusted = { config: await configSourceOf(host), commit: sha };
  const branch = (await repository.currentBranch()) ?? undefined;
  const folderOf = (runId: string): string => join(runsFolder(host), runId);
  const worker = { where: hostname(), process: thisProcess(), queueMs: 0, folderOf };
  const budgetUsd = request.budgetUsd ?? request.limits?.usd;
  const reports: Report[] = [];
  let pace: WorkResult['pace'];
  let hasRun = false;

  // Messages that arrive meanwhile are worked on next, out of what is left of a sum that the user gave.
  for (let requests = [request]; requests.length > 0; ) {
    const admitted = await admitAll(
      host,
      trusted,
      requests.map((each) => ({ ...each, branch, sha })),
      worker,
    );
    reports.push(...admitted.reports);
    for (const ticket of admitted.tickets) {
      const ran = await workAndPublish(host, ticket, tools);
      reports.push(ran.report);
      pace = ran.pace;
      hasRun = true;
    }
    const usdLeft = budgetUsd === undefined ? undefined : budgetUsd - combine(reports).spentUsd;
    const onThisBranch = admitted.tickets.filter((ticket) => ticket.request.branch === branch && ticket.commit === sha);
    const next =
      usdLeft === undefined || usdLeft >= LEAST_RESERVATION_USD ? await requestsAfter(host, onThisBranch) : [];
    requests = next.map((each) => ({
      ...each,
      limits: request.limits,
      selfPaced: request.selfPaced,
      budgetUsd: usdLeft,
    }));
  }

  for (const old of (await pastRuns(host)).slice(0, -RUNS_KEPT)) {
    await rm(join(runsFolder(host), old), { recursive: true, force: true });
  }
  const report = combine(reports);
  if (hasRun) report.notes.push(...(await checkoutNotes(host, report)));
  return { report, pace };
}

async function workAndPublish(host: Host, ticket: Ticket, tools?: Tools): Promise<Ran> {
  const handoff = new Handoff(join(runsFolder(host), ticket.runId));
  handoff.saveTickets([ticket]);
  const result = await work(host, ticket, { transcript: handoff.transcript(ticket), tools });
  // Saved before anything is published, so that paid work is never lost.
  handoff.saveResult(result);
  const report = await publish(host, ticket, result);
  if (report.steps.some(({ iterations }) => iterations > 0)) host.progress.note(`The transcript is in ${handoff.dir}`);
  if (report.outcome === 'error' && result.patches.length > 0) {
    report.notes.push('`leash publish` tries again, at no cost.');
  }
  return { report, pace: result.pace };
}

async function checkoutNotes({ repository }: Host, { branch }: Report): Promise<string[]> {
  const notes = [
    (await repository.isDirty()) && 'Uncommitted changes were left out: a run works on HEAD.',
    repository.originUrl === null &&
      branch &&
      'There is no remote named origin, so the branch and the state are in this clone only.',
  ];
  return notes.filter((note) => typeof note === 'string');
}

export async function publishAgain(cli: Invocation, runId: string | undefined): Promise<Result> {
  const host = await hostHere(cli);
  const runs = await pastRuns(host);
  const wanted = runId ?? runs.at(-1);
  if (!wanted || !runs.includes(wanted)) {
    throw new LeashError(`This clone has no record of ${runId ? `the run ${runId}` : 'any run'}.`);
  }
  const handoff = new Handoff(join(runsFolder(host), wanted));
  const [ticket] = handoff.tickets();
  const result = ticket && handoff.result(ticket);
  if (!result) throw new LeashError(`The run ${wanted} has left no result to publish.`);
  return { report: await publish(host, ticket, result) };
}

function runsFolder({ repository }: Host): string {
  return join(repository.gitDir, 'leash', 'runs');
}

/** Oldest first. */
async function pastRuns(host: Host): Promise<string[]> {
  return existsSync(runsFolder(host)) ? (await readdir(runsFolder(host))).sort() : [];
}

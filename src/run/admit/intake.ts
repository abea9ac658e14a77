// Admission as the doors use it: of several requests at once, with an answer for each that gets no run.
import { type Config, usesModel } from '../../config/config.ts';
import { parseConfig } from '../../config/load.ts';
import { hasCheck, publishCheck, startCheck } from '../../github/checks.ts';
import { getPullRequest } from '../../github/pulls.ts';
import { createReport, type Report } from '../../report/report.ts';
import { summarise } from '../../report/summary.ts';
import { shortSha } from '../../report/text.ts';
import { readState, updateState } from '../../state/store.ts';
import { explain } from '../../system/errors.ts';
import type { RunRequest } from '../../triggers/request.ts';
import { answer, checkNameOf } from '../answers.ts';
import type { Host, Trusted } from '../host.ts';
import { loopFor } from '../loop-for.ts';
import type { Ticket } from '../ticket.ts';
import { admit, type Worker } from './admit.ts';
import { findChores, isChore } from './chores.ts';
import { claimFiring, type Refusal, refusalOf } from './refusals.ts';

export interface Admitted {
  tickets: Ticket[];
  /** For each request that gets no run, why. */
  reports: Report[];
}

/** Admits what it can. Whoever asked for a run that is refused, or fails here, is answered at once. */
export async function admitAll(
  host: Host,
  trusted: Trusted,
  requests: readonly RunRequest[],
  worker: Worker,
): Promise<Admitted> {
  const intake = new Intake(host, trusted, requests, worker);
  for (const request of requests) await intake.take(request);
  return intake;
}

class Intake implements Admitted {
  readonly tickets: Ticket[] = [];
  readonly reports: Report[] = [];

  constructor(
    private readonly host: Host,
    private readonly trusted: Trusted,
    private readonly requests: readonly RunRequest[],
    private worker: Worker,
  ) {}

  async take(request: RunRequest): Promise<void> {
    try {
      const config = parseConfig(this.trusted.config);
      const picksItsTargets = isChore(loopFor(config, request)) && !request.tend;
      const refusal = await (picksItsTargets ? this.takeChores(config, request) : this.takeRun(config, request));
      if (refusal?.isDuplicate) this.reports.push(createReport('skipped', refusal.refused));
      else if (refusal) await this.decline(request, createReport('skipped', refusal.refused));
    } catch (error) {
      await this.decline(request, createReport('error', explain(error)));
    }
  }

  private async takeRun(config: Config, request: RunRequest): Promise<Refusal | null> {
    const ticket = await admit(this.host, this.trusted, request, this.worker);
    if ('refused' in ticket) return ticket;
    const needless = ticket.lease ? null : await this.claimCheck(config, ticket);
    if (needless) return { refused: needless, isDuplicate: true };
    this.tickets.push(ticket);
    // Tickets are worked on one after another, so each lease covers the wait for those before it.
    this.worker = { ...this.worker, queueMs: this.worker.queueMs + loopFor(config, request).limits.timeMs };
    return null;
  }

  private async takeChores(config: Config, request: RunRequest): Promise<Refusal | null> {
    const { repository } = this.host;
    const refusal = await updateState(repository, (state) => {
      const found = refusalOf(state, request, null);
      if (!found) claimFiring(state, request, new Date());
      return found;
    });
    if (refusal) return refusal;
    const state = await readState(repository);
    const found = await findChores(this.host, config, request, state);
    const chores = found.filter((chore) => !refusalOf(state, chore, null)?.isDuplicate);
    if (chores.length === 0) await this.decline(request, createReport('clean', 'There is nothing new to look after.'));
    for (const chore of chores) await this.take(chore);
    return null;
  }

  /** A pull request's triage leaves no trace in the state, so its check is its claim. Returns why not, or null. */
  private async claimCheck(config: Config, { request, commit }: Ticket): Promise<string | null> {
    const github = awaitsCheck(request) && (await this.host.github());
    if (!github || !request.pullRequest) return null;
    const { head } = await getPullRequest(github, request.pullRequest.number);
    if (head.sha !== commit) return `The pull request has moved on from ${shortSha(commit)}.`;
    // Whoever reruns the workflow wants the tests run again.
    if (Number(this.host.env.GITHUB_RUN_ATTEMPT) > 1) return null;

    const key = { name: checkNameOf(request.loop), sha: commit, externalId: request.key };
    // Beside a fix, publishing may use an App's token, which could not complete a check that this token started.
    const mayStart = !this.requests.some((other) => usesModel(loopFor(config, other)));
    const isTaken = (await hasCheck(github, key)) || (mayStart && !(await startCheck(github, key)));
    return isTaken ? 'This event already has its check.' : null;
  }

  private async decline(request: RunRequest, report: Report): Promise<void> {
    this.reports.push(report);
    await tell(this.host, request, report).catch((error: unknown) => report.notes.push(explain(error)));
  }
}

function awaitsCheck({ trigger, tend, pullRequest }: RunRequest): boolean {
  return trigger === 'pull-request' && !tend && !pullRequest?.fromFork;
}

async function tell(host: Host, request: RunRequest, report: Report): Promise<void> {
  const { sha, loop, replyTo } = request;
  const github = replyTo || awaitsCheck(request) ? await host.github() : null;
  if (!github) return;
  await answer(github, request, report);
  if (!sha || !awaitsCheck(request)) return;
  // A required check that never comes would block the pull request.
  const conclusion = report.outcome === 'error' ? 'failure' : 'neutral';
  await publishCheck(github, {
    name: checkNameOf(loop),
    sha,
    conclusion,
    title: report.outcome,
    summary: summarise(report, loop),
  });
}

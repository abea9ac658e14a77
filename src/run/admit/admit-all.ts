// Admission as the command line and the Action use it: of several requests at once, with an answer for each that gets no run.
import { randomUUID } from 'node:crypto';
import { type Config, loopNames, usesModel } from '../../config/config.ts';
import { hasCheck, publishCheck, startCheck } from '../../github/checks.ts';
import { getPullRequest } from '../../github/pulls.ts';
import { headOfBranch } from '../../proposals/remote.ts';
import { parseConfig } from '../../recipes/index.ts';
import { createReport, type Report } from '../../report/report.ts';
import { summarise } from '../../report/summary.ts';
import { shortSha } from '../../report/text.ts';
import { isFreshJob, isReviewJob } from '../../requests/job.ts';
import type { RunRequest } from '../../requests/request.ts';
import { INBOX_IS_FULL, isInboxFull, isParkedMessage, messagesFor, parkMessage } from '../../state/inbox.ts';
import { readState, updateState } from '../../state/store.ts';
import { explain, LeashError } from '../../system/errors.ts';
import { secretsIn } from '../../system/redact.ts';
import { answer, checkNameOf } from '../answers.ts';
import { readFailedCi } from '../failed-ci/read.ts';
import type { Host, Trusted } from '../host.ts';
import { bringsMessage, requestFor, storeMessage, usesInbox } from '../inbox.ts';
import { loopFor } from '../plan.ts';
import { withoutSecrets } from '../redaction.ts';
import type { Ticket } from '../ticket.ts';
import { admit, type Worker } from './admit.ts';
import { findRequests, jobFinderOf } from './found-jobs.ts';
import { pin } from './pin.ts';
import { type Refusal, recordEvent, refusalOf } from './refusals.ts';

export interface Admitted {
  tickets: Ticket[];
  /** For each request that gets no run, why. */
  reports: Report[];
}

const STORED = 'The message is stored, and will be worked on in its turn.';

/** Admits what it can. Whoever asked for a run that is refused, or fails here, is answered at once. */
export async function admitAll(
  host: Host,
  trusted: Trusted,
  requests: readonly RunRequest[],
  worker: Worker,
): Promise<Admitted> {
  const admissions = new Admissions(host, trusted, requests, worker);
  for (const request of requests) await admissions.take(request);
  return admissions;
}

class Admissions implements Admitted {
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
      const refusal = await this.refusalOrRuns(parseConfig(this.trusted.config), request);
      if (refusal?.isDuplicate) this.reports.push(createReport('skipped', refusal.refused));
      else if (refusal) await this.decline(request, createReport('skipped', refusal.refused));
    } catch (error) {
      await this.decline(request, createReport('error', explain(error)));
    }
  }

  private async refusalOrRuns(config: Config, request: RunRequest): Promise<Refusal | null> {
    const obstacle = request.trigger === 'inbox' && (await reasonMessagesCannotRun(this.host, config, request));
    if (obstacle) return this.parkMessages(request, obstacle);
    const loop = loopFor(config, request);
    if (jobFinderOf(loop) && isFreshJob(request.job)) return this.takeFoundJobs(config, request);
    const isMessage = usesInbox(loop, request) && bringsMessage(request) && !request.pullRequest?.fromFork;
    return isMessage ? this.takeMessage(config, request) : this.takeRun(config, request);
  }

  /** Stored first, so that it is not lost if no run can start now. A run that does start takes the oldest message. */
  private async takeMessage(config: Config, request: RunRequest): Promise<Refusal | null> {
    const { repository } = this.host;
    const { targetBranch } = await pin(repository, request);
    const id = randomUUID();
    // The text may be the output of a watch command, and the state is pushed to the remote.
    const job = withoutSecrets(request.job, secretsIn(this.host.env));
    const duplicate = await updateState(repository, (state) => {
      // An earlier try may have landed, with its answer lost.
      if (state.inbox.some((message) => message.id === id)) return null;
      const refusal = refusalOf(state, request, null);
      if (refusal?.isDuplicate) return refusal;
      if (isInboxFull(state)) throw new LeashError(INBOX_IS_FULL);
      recordEvent(state, request, new Date());
      storeMessage(state, { id, request: { ...request, job }, targetBranch }, new Date());
      return null;
    });
    if (duplicate) return duplicate;

    const next = { ...request, trigger: 'inbox', key: undefined, due: undefined } as const;
    const refusal = await this.takeRun(config, next).catch((error: unknown) => {
      throw new LeashError(`${STORED} ${explain(error)}`);
    });
    if (refusal?.isDuplicate || this.tickets.some(({ messageId }) => messageId === id)) return refusal;
    const why = refusal?.refused ?? 'An earlier message is being worked on.';
    return { refused: `${STORED} ${why}`, isDuplicate: false };
  }

  /** Otherwise every tick would try them again, and they would fill the inbox for good. */
  private async parkMessages(request: RunRequest, why: string): Promise<null> {
    const { loop, branch: targetBranch = '' } = request;
    const parked = await updateState(this.host.repository, (state) => {
      const waiting = messagesFor(state, { loop, targetBranch }).filter((message) => !isParkedMessage(message));
      waiting.forEach(parkMessage);
      return waiting;
    });
    for (const message of parked) {
      await this.decline(
        requestFor(message, request),
        createReport('skipped', `${why}, so a message for it is parked.`),
      );
    }
    return null;
  }

  private async takeRun(config: Config, request: RunRequest): Promise<Refusal | null> {
    const ticket = await admit(this.host, this.trusted, request, this.worker);
    if ('refused' in ticket) return ticket;
    const duplicate = ticket.lease ? null : await this.claimCheck(config, ticket);
    if (duplicate) return { refused: duplicate, isDuplicate: true };
    this.tickets.push({ ...ticket, failedCi: await readFailedCi(this.host, ticket.request) });
    // Tickets are worked on one after another, so each lease covers the wait for those before it.
    this.worker = { ...this.worker, queueMs: this.worker.queueMs + loopFor(config, request).limits.timeMs };
    return null;
  }

  private async takeFoundJobs(config: Config, request: RunRequest): Promise<Refusal | null> {
    const { repository } = this.host;
    const refusal = await updateState(repository, (state) => {
      const found = refusalOf(state, request, null);
      if (!found) recordEvent(state, request, new Date());
      return found;
    });
    if (refusal) return refusal;
    const state = await readState(repository);
    const found = await findRequests(this.host, config, request, state);
    const fresh = found.filter((each) => !refusalOf(state, each, null)?.isDuplicate);
    if (fresh.length === 0) await this.decline(request, createReport('clean', 'There is nothing new to look after.'));
    for (const each of fresh) await this.take(each);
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
    await postRefusal(this.host, request, report).catch((error: unknown) => report.notes.push(explain(error)));
  }
}

async function reasonMessagesCannotRun(host: Host, config: Config, request: RunRequest): Promise<string | null> {
  const { loop, branch, sha } = request;
  if (!loopNames(config).includes(loop) || !usesInbox(loopFor(config, request), request)) {
    return `The config no longer has a loop ${loop} that takes messages`;
  }
  // The command line names its commit, and may be on a branch that was never pushed.
  return branch && !sha && !(await headOfBranch(host, branch)) ? `The branch ${branch} no longer exists` : null;
}

function awaitsCheck({ trigger, job, pullRequest }: RunRequest): boolean {
  return trigger === 'pull-request' && !isReviewJob(job) && !pullRequest?.fromFork;
}

async function postRefusal(host: Host, request: RunRequest, report: Report): Promise<void> {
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

// The phases strung together, for both doors.
import { usesModel } from '../config/config.ts';
import { parseConfig } from '../config/load.ts';
import { hasCheck, publishCheck } from '../github/checks.ts';
import { createReport, type Report } from '../report/report.ts';
import { summarise } from '../report/summary.ts';
import { readState, updateState } from '../state/store.ts';
import { explain } from '../system/errors.ts';
import type { RunRequest } from '../triggers/request.ts';
import { admit, claimFiring, type Refusal, refusalOf, type Worker } from './admit.ts';
import { answer, checkNameOf } from './announce.ts';
import { findChores, isChore } from './chores.ts';
import type { Handoff } from './handoff.ts';
import type { Host, Trusted } from './host.ts';
import { loopFor } from './loop-for.ts';
import type { Ticket } from './ticket.ts';
import { work } from './work.ts';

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
  const admitted: Admitted = { tickets: [], reports: [] };
  let { queueMs } = worker;

  async function decline(request: RunRequest, report: Report, tell = true): Promise<void> {
    admitted.reports.push(report);
    if (tell) await tellRefusal(host, request, report).catch((error: unknown) => report.notes.push(explain(error)));
  }

  async function take(request: RunRequest): Promise<void> {
    const loop = loopFor(parseConfig(trusted.config), request);
    const outcome =
      isChore(loop) && !request.tend
        ? await choresFor(host, trusted, request)
        : await admitOne(request, usesModel(loop));
    if ('refused' in outcome) return decline(request, createReport('skipped', outcome.refused), !outcome.isDuplicate);
    if (!Array.isArray(outcome)) {
      admitted.tickets.push(outcome);
      // Tickets are worked on one after another, so each lease covers the wait for those before it.
      queueMs += loop.limits.timeMs;
    } else if (outcome.length === 0)
      await decline(request, createReport('clean', 'There is nothing new to look after.'));
    else for (const chore of outcome) await tryToTake(chore);
  }

  async function admitOne(request: RunRequest, spends: boolean): Promise<Ticket | Refusal> {
    if (!spends && (await isAnswered(host, request)))
      return { refused: 'This event already has its check.', isDuplicate: true };
    return admit(host, trusted, request, { ...worker, queueMs });
  }

  const tryToTake = (request: RunRequest): Promise<void> =>
    take(request).catch((error: unknown) => decline(request, createReport('error', explain(error))));

  for (const request of requests) await tryToTake(request);
  return admitted;
}

async function choresFor(host: Host, trusted: Trusted, request: RunRequest): Promise<RunRequest[] | Refusal> {
  const refusal = await updateState(host.repository, (state) => {
    const found = refusalOf(state, request, null);
    if (!found) claimFiring(state, request, new Date());
    return found;
  });
  if (refusal) return refusal;
  const state = await readState(host.repository);
  const chores = await findChores(host, parseConfig(trusted.config), request, state);
  return chores.filter((chore) => !refusalOf(state, chore, null)?.isDuplicate);
}

/** A pull request's triage leaves no trace in the state, so its check is what shows that it has run. */
async function isAnswered(host: Host, { trigger, sha, key, loop, pullRequest }: RunRequest): Promise<boolean> {
  // Whoever reruns the workflow wants the tests run again.
  const isRerun = Number(host.env.GITHUB_RUN_ATTEMPT) > 1;
  if (trigger !== 'pull-request' || !sha || !key || pullRequest?.fromFork || isRerun) return false;
  const github = await host.github();
  return github !== null && hasCheck(github, { name: checkNameOf(loop), sha, externalId: key });
}

async function tellRefusal(host: Host, request: RunRequest, report: Report): Promise<void> {
  const { trigger, sha, loop, pullRequest, replyTo, tend } = request;
  const awaitsCheck = trigger === 'pull-request' && sha && !tend && !pullRequest?.fromFork;
  const github = replyTo || awaitsCheck ? await host.github() : null;
  if (!github) return;
  await answer(github, request, report);
  // A required check that never comes would block the pull request.
  const conclusion = report.outcome === 'error' ? 'failure' : 'neutral';
  if (awaitsCheck)
    await publishCheck(github, {
      name: checkNameOf(loop),
      sha,
      conclusion,
      title: report.outcome,
      summary: summarise(report, loop),
    });
}

/** The result is saved before anything is published, so that paid work is never lost. */
export async function workOn(host: Host, ticket: Ticket, handoff: Handoff): Promise<void> {
  handoff.saveResult(await work(host, ticket, handoff.transcript(ticket)));
}

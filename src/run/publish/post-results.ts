// Tells people on GitHub how a run ended: a check, one comment for triage, answers to whoever asked.
import { usesModel } from '../../config/config.ts';
import { type Annotation, type GitHubCheck, publishCheck } from '../../github/checks.ts';
import { upsertComment } from '../../github/comments.ts';
import type { GitHub } from '../../github/github.ts';
import { getPullRequest } from '../../github/pulls.ts';
import { answerThreads } from '../../proposals/reviews.ts';
import { evidenceOf } from '../../report/failures.ts';
import { createReport, type Failure, isRed, isUnstable, type Report } from '../../report/report.ts';
import { summarise } from '../../report/summary.ts';
import { inert, oneLine, shortSha, withoutControls } from '../../report/text.ts';
import { isReviewJob } from '../../requests/job.ts';
import { explain } from '../../system/errors.ts';
import { answer, checkNameOf } from '../answers.ts';
import type { Ticket } from '../ticket.ts';
import type { FinishedRun } from './finished-run.ts';
import { stepWasPaid, willBeFinished } from './release-claims.ts';

const MOST_ANNOTATIONS = 200;

/** Each message is sent even if another cannot be. Returns a note for each that could not. */
export async function postResults(run: FinishedRun, report: Report): Promise<string[]> {
  const { request, commit } = run.ticket;
  const github = await run.host.github();
  if (!github) return [];
  const notes: string[] = [];
  const note = (error: unknown): undefined => {
    notes.push(explain(error));
  };
  if (request.pullRequest && !usesModel(run.loop)) {
    const { number } = request.pullRequest;
    const pull = await getPullRequest(github, number).catch(note);
    if (pull && pull.head.sha !== commit) {
      const movedOn = `The pull request has moved on from ${shortSha(commit)}, so this result is not published.`;
      const check = checkOf(run.ticket, createReport('skipped', movedOn));
      await publishCheck(github, { ...check, repeatable: true, onlyIfStarted: true }).catch(note);
      notes.push(movedOn);
    } else {
      await publishCheck(github, checkOf(run.ticket, report)).catch(note);
      await commentOnTriage(github, number, run.ticket, report).catch(note);
    }
  }
  // A run that never got to the review comments leaves them waiting, and so does one whose work the next finishes.
  const isUnfinishedWork = isUnfinished(report) && willBeFinished(run.result);
  if (isReviewJob(request.job) && stepWasPaid(report) && !isUnfinishedWork) {
    await answerThreads(github, run.ticket.runId, request.job, report).catch(note);
  }
  await answer(github, request, { ...report, notes: [...report.notes, ...notes] }).catch(note);
  return notes;
}

function checkOf({ request, commit }: Ticket, report: Report): GitHubCheck {
  return {
    name: checkNameOf(request.loop),
    sha: commit,
    externalId: request.key,
    repeatable: isUnfinished(report),
    conclusion: conclusionOf(report),
    title: inert(oneLine(report.reason)),
    summary: summarise(report, shortSha(commit)),
    annotations: report.failures.flatMap(annotationsOf).slice(0, MOST_ANNOTATIONS),
    fixable: report.failures.some((failure) => failure.class === 'real'),
  };
}

/** A green pull request gets no comment, but one that went green has its old comment put right. */
async function commentOnTriage(github: GitHub, number: number, ticket: Ticket, report: Report): Promise<void> {
  const { loop, replyTo } = ticket.request;
  await upsertComment(github, number, {
    key: `triage ${loop}`,
    body: summarise(report, shortSha(ticket.commit)),
    onlyUpdate: replyTo !== undefined || (report.outcome === 'clean' && report.failures.length === 0),
  });
}

function isUnfinished({ outcome }: Report): boolean {
  return outcome === 'error' || outcome === 'stopped';
}

function blocksMerge(failure: Failure): boolean {
  return isRed(failure) && failure.introduced !== false;
}

function conclusionOf(report: Report): GitHubCheck['conclusion'] {
  const { outcome, failures } = report;
  if (isUnfinished(report) || failures.some(blocksMerge)) return 'failure';
  return outcome === 'clean' && !failures.some(({ introduced }) => introduced) ? 'success' : 'neutral';
}

function levelOf(failure: Failure): Annotation['level'] {
  if (blocksMerge(failure)) return 'failure';
  return failure.introduced ? 'warning' : 'notice';
}

/** A test gets one, and a check one for each place that its output names. */
function annotationsOf(failure: Failure): Annotation[] {
  const { file, line, name, evidence, message, findings, reproduce } = failure;
  const command = isUnstable(failure) && reproduce && `To reproduce: ${reproduce}`;
  const text = [evidenceOf(failure), command, message].filter(Boolean).join('\n\n');
  const places = findings ?? (file === null ? [] : [{ file, line, message: text }]);
  return places.map((place) => ({
    path: place.file,
    line: place.line ?? 1,
    level: levelOf(failure),
    title: `${failure.class}: ${withoutControls(oneLine(name))}`,
    message: withoutControls(place.message || evidence),
  }));
}

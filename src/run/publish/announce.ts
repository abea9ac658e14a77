// Tells people on GitHub how a run ended: a check, one comment for triage, answers to whoever asked.
import { usesModel } from '../../config/config.ts';
import { type Annotation, type CheckRun, publishCheck } from '../../github/checks.ts';
import { upsertComment } from '../../github/comments.ts';
import type { GitHub } from '../../github/github.ts';
import { getPullRequest } from '../../github/pulls.ts';
import { createReport, type Failure, isRed, type Report } from '../../report/report.ts';
import { summarise } from '../../report/summary.ts';
import { inert, oneLine, shortSha, withoutControls } from '../../report/text.ts';
import { explain } from '../../system/errors.ts';
import { answer, checkNameOf } from '../answers.ts';
import { answerThreads } from '../reviews.ts';
import type { Ticket } from '../ticket.ts';
import type { Finished } from './finished.ts';

const MOST_ANNOTATIONS = 200;

/** Each message is sent even if another cannot be. What could not be said goes into the report's notes. */
export async function announce(run: Finished, report: Report): Promise<void> {
  const { request, commit } = run.ticket;
  const github = await run.host.github();
  if (!github) return;
  const note = (error: unknown): undefined => {
    report.notes.push(explain(error));
  };
  if (request.pullRequest && !usesModel(run.loop)) {
    const { number } = request.pullRequest;
    const pull = await getPullRequest(github, number).catch(note);
    if (pull && pull.head.sha !== commit) {
      const movedOn = `The pull request has moved on from ${shortSha(commit)}, so this result is not published.`;
      const check = checkOf(run.ticket, createReport('skipped', movedOn));
      await publishCheck(github, { ...check, repeatable: true, onlyIfStarted: true }).catch(note);
      report.notes.push(movedOn);
    } else {
      await publishCheck(github, checkOf(run.ticket, report)).catch(note);
      await commentOnTriage(github, number, run.ticket, report).catch(note);
    }
  }
  if (request.tend) await answerThreads(github, run.ticket, report).catch(note);
  await answer(github, request, report).catch(note);
}

function checkOf({ request, commit }: Ticket, report: Report): CheckRun {
  return {
    name: checkNameOf(request.loop),
    sha: commit,
    externalId: request.key,
    repeatable: isUnfinished(report),
    conclusion: conclusionOf(report),
    title: inert(oneLine(report.reason)),
    summary: summarise(report, shortSha(commit)),
    annotations: report.failures.flatMap(annotationOf).slice(0, MOST_ANNOTATIONS),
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

function conclusionOf(report: Report): CheckRun['conclusion'] {
  const { outcome, failures } = report;
  if (isUnfinished(report) || failures.some(blocksMerge)) return 'failure';
  return outcome === 'clean' && !failures.some(({ introduced }) => introduced) ? 'success' : 'neutral';
}

function levelOf(failure: Failure): Annotation['level'] {
  if (blocksMerge(failure)) return 'failure';
  return failure.introduced ? 'warning' : 'notice';
}

function annotationOf(failure: Failure): Annotation[] {
  const { file, line, name, evidence, message } = failure;
  if (file === null) return [];
  return [
    {
      path: file,
      line: line ?? 1,
      level: levelOf(failure),
      title: `${failure.class}: ${withoutControls(oneLine(name))}`,
      message: withoutControls(`${evidence}\n\n${message}`),
    },
  ];
}

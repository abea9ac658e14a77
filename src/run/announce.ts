// Tells people on GitHub how a run ended: a check, one comment for triage, answers to whoever asked.
import { usesModel } from '../config/config.ts';
import { type Annotation, type Check, publishCheck } from '../github/checks.ts';
import { upsertComment } from '../github/comments.ts';
import type { GitHub } from '../github/github.ts';
import { getPullRequest } from '../github/pulls.ts';
import { isRed } from '../loop/site.ts';
import type { Failure, Report } from '../report/report.ts';
import { summarise } from '../report/summary.ts';
import { inert, oneLine, shortSha, withoutControls } from '../report/text.ts';
import type { RunRequest } from '../triggers/request.ts';
import { answerThreads } from './reviews.ts';
import type { Finished } from './stack.ts';

const MOST_ANNOTATIONS = 200;
const FIX_BUTTON = { label: 'Fix', description: 'Have Leash fix the real failures', identifier: 'fix' };

export async function announce(run: Finished, report: Report): Promise<void> {
  const { request } = run.ticket;
  const github = await run.host.github();
  if (!github) return;
  await answer(github, request, report);
  if (request.tend) await answerThreads(github, run, report);
  if (request.pullRequest && !usesModel(run.loop))
    await announceTriage(github, run, request.pullRequest.number, report);
}

/** One comment for each command and loop, however often it is published. */
export async function answer(github: GitHub, { replyTo, key, loop }: RunRequest, report: Report): Promise<void> {
  if (replyTo) await upsertComment(github, replyTo, { key: `${key} ${loop}`, body: summarise(report, loop) });
}

export function checkNameOf(loop: string): string {
  return `Leash ${loop}`;
}

async function announceTriage(github: GitHub, { ticket }: Finished, number: number, report: Report): Promise<void> {
  const { request, commit } = ticket;
  if ((await getPullRequest(github, number)).head.sha !== commit) {
    report.notes.push(`The pull request has moved on from ${shortSha(commit)}, so this result is not published.`);
    return;
  }
  const summary = summarise(report, shortSha(commit));
  const canFix = request.viaApp && report.failures.some((failure) => failure.class === 'real');
  await publishCheck(github, {
    name: checkNameOf(request.loop),
    sha: commit,
    externalId: request.key,
    conclusion: conclusionOf(report),
    title: inert(oneLine(report.reason)),
    summary,
    annotations: report.failures.flatMap(annotationOf).slice(0, MOST_ANNOTATIONS),
    button: canFix ? FIX_BUTTON : undefined,
  });
  // A green pull request gets no comment, but one that went green has its old comment put right.
  const onlyUpdate = request.replyTo !== undefined || (report.outcome === 'clean' && report.failures.length === 0);
  await upsertComment(github, number, { key: `triage ${request.loop}`, body: summary, onlyUpdate });
}

function blocksMerge(failure: Failure): boolean {
  return isRed(failure) && failure.introduced !== false;
}

function conclusionOf({ outcome, failures }: Report): Check['conclusion'] {
  if (outcome === 'error' || outcome === 'stopped' || failures.some(blocksMerge)) return 'failure';
  return outcome === 'clean' && !failures.some(({ introduced }) => introduced) ? 'success' : 'neutral';
}

function annotationOf(failure: Failure): Annotation[] {
  const { file, line, name, evidence, message } = failure;
  if (file === null) return [];
  const level = blocksMerge(failure) ? 'failure' : failure.introduced ? 'warning' : 'notice';
  return [
    {
      path: file,
      line: line ?? 1,
      level,
      title: `${failure.class}: ${oneLine(name)}`,
      message: withoutControls(`${evidence}\n\n${message}`),
    },
  ];
}

// Review threads: which are waiting for Leash, and its replies to them.
import type { GitHub } from '../github/github.ts';
import { MARKER_START } from '../github/marker.ts';
import { canWrite } from '../github/repository.ts';
import { listUnresolvedThreads, type ReviewComment, replyInThread } from '../github/threads.ts';
import { blocks, code, prose } from '../report/markdown.ts';
import type { Report } from '../report/report.ts';
import { clip } from '../report/text.ts';
import type { ReviewJob, Thread } from '../requests/job.ts';
import type { Claim } from '../state/claims.ts';

const REPLY_MARK = `${MARKER_START}reply`;
const THREAD_CHARS = 8000;
const THREADS_PER_RUN = 20;

function isReply({ body }: ReviewComment): boolean {
  return body.startsWith(REPLY_MARK);
}

export function claimOnThread({ lastComment }: Thread): Claim {
  return `comment=${lastComment}`;
}

/** The waiting threads that no run has taken on yet. */
export async function newThreads(
  github: GitHub,
  pullRequest: number,
  isNew: (claim: Claim) => boolean,
): Promise<Thread[]> {
  const waiting = await waitingThreads(github, pullRequest);
  return waiting.filter((thread) => isNew(claimOnThread(thread))).slice(0, THREADS_PER_RUN);
}

/** Unresolved threads in which someone with write access spoke after Leash last did. Nobody else's words are kept. */
async function waitingThreads(github: GitHub, pullRequest: number): Promise<Thread[]> {
  const threads = await listUnresolvedThreads(github, pullRequest);
  const people = new Set(
    threads.flatMap(({ comments }) => comments.flatMap(({ author }) => (author.bot ? [] : author.login))),
  );
  const writers = new Set<string>();
  for (const login of people) if (await canWrite(github, login)) writers.add(login);

  return threads.flatMap(({ id, path, line, comments }) => {
    const trusted = comments.filter((comment) =>
      comment.author.bot ? isReply(comment) : writers.has(comment.author.login),
    );
    const last = trusted.at(-1);
    if (!last || isReply(last)) return [];
    const text = trusted
      .map((comment) => `${isReply(comment) ? 'You' : comment.author.login}: ${comment.body}`)
      .join('\n\n');
    return { id, path, line, lastComment: last.id, text: clip(text, THREAD_CHARS) };
  });
}

/** Safe to repeat. */
export async function answerThreads(github: GitHub, runId: string, job: ReviewJob, report: Report): Promise<void> {
  if (job.number === null || job.threads.length === 0) return;
  const mark = `${REPLY_MARK} ${runId} -->`;
  const text = replyFor(report);
  const current = await listUnresolvedThreads(github, job.number);
  for (const { id, comments } of current) {
    const isOwed =
      job.threads.some((thread) => thread.id === id) && !comments.some(({ body }) => body.startsWith(mark));
    if (isOwed) await replyInThread(github, job.number, id, `${mark}\n${text}`);
  }
}

function replyFor({ outcome, reason, steps, pullRequest, branch }: Report): string {
  const step = steps.at(-1);
  if (outcome === 'proposed' && step?.outcome === 'proposed') {
    return blocks(`Addressed in ${pullRequest ?? code(branch ?? '')}.`, prose(step.reason));
  }
  if (outcome !== 'error' && step?.outcome === 'clean') return blocks('Leash changed nothing.', prose(step.reason));
  return blocks(`Leash changed nothing (${step?.stop ?? outcome}).`, prose(reason), 'Reply here to have it try again.');
}

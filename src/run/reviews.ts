// Review threads: which are waiting for Leash, and its replies to them.
import type { GitHub } from '../github/github.ts';
import { MARKER_START } from '../github/marker.ts';
import { canWrite } from '../github/repository.ts';
import { listUnresolvedThreads, type ReviewComment, replyInThread } from '../github/threads.ts';
import { blocks, code, prose } from '../report/markdown.ts';
import type { Report } from '../report/report.ts';
import { clip } from '../report/text.ts';
import type { RunRequest } from '../triggers/request.ts';
import { stepWasPaid } from './claims.ts';
import type { Ticket } from './ticket.ts';

export type Threads = NonNullable<RunRequest['tend']>['threads'];

const REPLY_MARK = `${MARKER_START}reply`;
const THREAD_CHARS = 8000;

function isReply({ body }: ReviewComment): boolean {
  return body.startsWith(REPLY_MARK);
}

/** Unresolved threads in which someone with write access spoke after Leash last did. Nobody else's words are kept. */
export async function waitingThreads(github: GitHub, pullRequest: number): Promise<Threads> {
  const threads = await listUnresolvedThreads(github, pullRequest);
  const people = new Set(
    threads.flatMap(({ comments }) => comments.flatMap(({ author }) => (author.bot ? [] : author.login))),
  );
  const writers = new Set<string>();
  for (const login of people) if (await canWrite(github, login)) writers.add(login);

  return threads.flatMap(({ id, path, line, comments }) => {
    const heard = comments.filter((comment) =>
      comment.author.bot ? isReply(comment) : writers.has(comment.author.login),
    );
    const last = heard.at(-1);
    if (!last || isReply(last)) return [];
    const text = heard
      .map((comment) => `${isReply(comment) ? 'You' : comment.author.login}: ${comment.body}`)
      .join('\n\n');
    return { id, path, line, lastComment: last.id, text: clip(text, THREAD_CHARS) };
  });
}

/** Safe to repeat. A run that never got to the comments leaves them waiting. */
export async function answerThreads(github: GitHub, ticket: Ticket, report: Report): Promise<void> {
  const { tend } = ticket.request;
  if (!tend?.threads.length || !stepWasPaid(report)) return;
  const mark = `${REPLY_MARK} ${ticket.runId} -->`;
  const text = replyFor(report);
  const current = await listUnresolvedThreads(github, tend.pullRequest);
  for (const { id, comments } of current) {
    const isOwed =
      tend.threads.some((thread) => thread.id === id) && !comments.some(({ body }) => body.startsWith(mark));
    if (isOwed) await replyInThread(github, tend.pullRequest, id, `${mark}\n${text}`);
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

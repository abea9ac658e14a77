// A message's way through a run: stored when it arrives, and taken by the next run of its loop.
import type { Loop } from '../config/config.ts';
import type { RunRequest } from '../requests/request.ts';
import { addMessage, isParkedMessage, messagesFor, readyMessages } from '../state/inbox.ts';
import { type Message, messageSchema, type State } from '../state/state.ts';
import { readState } from '../state/store.ts';
import { nullIfExpected } from '../system/errors.ts';
import type { Host } from './host.ts';
import { stepsNeedingMessage } from './plan.ts';
import type { Ticket } from './ticket.ts';

/** Whether the request's run works on the oldest message in the inbox. */
export function usesInbox(loop: Loop, { job }: RunRequest): boolean {
  return (job.kind === 'steps' || job.kind === 'message') && stepsNeedingMessage(loop).length > 0;
}

export function bringsMessage({ job, guidance }: RunRequest): boolean {
  return job.kind === 'message' || guidance !== undefined;
}

export function storeMessage(
  state: State,
  { id, request, targetBranch }: { id: string; request: RunRequest; targetBranch: string },
  now: Date,
): void {
  const stored = messageSchema.shape.request.parse(request);
  addMessage(state, { id, loop: request.loop, targetBranch, request: stored, runs: 0, at: now.toISOString() });
}

/** A parked message is taken only when a person asks for a retry, and then after the others. */
export function nextMessage(state: State, { loop, retry }: RunRequest, targetBranch: string): Message | undefined {
  const messages = messagesFor(state, { loop, targetBranch });
  return messages.find((message) => !isParkedMessage(message)) ?? (retry ? messages[0] : undefined);
}

/** The run keeps its commit and limits, and answers the message's sender. */
export function requestFor(
  message: Message,
  { loop, branch, sha, limits, budgetUsd, selfPaced, trigger, editTests }: RunRequest,
): RunRequest {
  // Consent that came with one message does not hold for an older one that is worked on first.
  const consent = editTests && trigger !== 'inbox' && { editTests };
  return { loop, branch, sha, limits, budgetUsd, selfPaced, ...message.request, ...consent };
}

/**
 * The requests for the messages that these runs held up. A message that its run could not finish waits for a tick, and
 * so do those behind a run that ended in an error, since they would be paid for and then meet the same one.
 */
export async function requestsAfter({ repository, signal }: Host, published: readonly Ticket[]): Promise<RunRequest[]> {
  const leased = published.filter(({ lease }) => lease !== null);
  if (leased.length === 0 || signal.aborted) return [];
  // The runs are over and must be reported. A later tick finds the messages anyway.
  const state = await readState(repository).catch(nullIfExpected);
  if (!state) return [];
  const wasHeldUp = (message: Message): boolean =>
    leased.some(
      ({ runId, request, targetBranch, messageId }) =>
        request.loop === message.loop &&
        targetBranch === message.targetBranch &&
        messageId !== message.id &&
        !state.history.some((past) => past.runId === runId && past.outcome === 'error'),
    );
  return readyMessages(state, new Date())
    .filter(wasHeldUp)
    .map(({ loop, targetBranch }) => ({ loop, job: { kind: 'steps' }, trigger: 'inbox', branch: targetBranch }));
}

// The inbox: messages for a loop wait here from their arrival until the agent has worked on them.
import { pauseOn } from './pauses.ts';
import type { Message, State } from './state.ts';

type Address = Pick<Message, 'loop' | 'targetBranch'>;

const INBOX_SIZE = 20;
// Keeps the state under the 1 MB that the App can read through GitHub's API.
const INBOX_BYTES = 400 * 1024;
export const INBOX_IS_FULL = `The inbox of waiting messages is full (${INBOX_SIZE} messages or ${INBOX_BYTES / 1024} KiB), so this one was not kept. Send it again later.`;
const RUNS_PER_MESSAGE = 3;

export function isParkedMessage({ runs }: Message): boolean {
  return runs >= RUNS_PER_MESSAGE;
}

export function parkMessage(message: Message): void {
  message.runs = RUNS_PER_MESSAGE;
}

export function isInboxFull({ inbox }: State): boolean {
  return isFull(inbox.filter((message) => !isParkedMessage(message)));
}

function isFull(messages: readonly Message[]): boolean {
  return messages.length >= INBOX_SIZE || Buffer.byteLength(JSON.stringify(messages)) >= INBOX_BYTES;
}

/** The caller has checked that there is room. Parked messages give way if they must, the oldest first. */
export function addMessage(state: State, message: Message): void {
  for (const parked of state.inbox.filter(isParkedMessage)) {
    if (isFull(state.inbox)) state.inbox = state.inbox.filter((other) => other !== parked);
  }
  state.inbox.push(message);
}

/** Oldest first. */
export function messagesFor({ inbox }: State, { loop, targetBranch }: Address): Message[] {
  return inbox.filter((message) => message.loop === loop && message.targetBranch === targetBranch);
}

/** For each loop and branch that could start a run now, the message that it would take. */
export function readyMessages(state: State, now: Date): Message[] {
  const isBusy = ({ loop, targetBranch }: Address): boolean =>
    state.leases.some(
      (lease) => lease.loop === loop && lease.targetBranch === targetBranch && Date.parse(lease.expiresAt) > +now,
    );
  const isNext = (message: Message): boolean =>
    message === messagesFor(state, message).find((other) => !isParkedMessage(other));
  return state.inbox.filter((message) => isNext(message) && !isBusy(message) && !pauseOn(state, message.loop));
}

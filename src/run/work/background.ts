// What the agent is told beyond a step's own words: what started the run, and what the loop has proposed before.
import type { Background } from '../../loop/prompts.ts';
import { isTask } from '../../report/change.ts';
import type { Proposal } from '../../state/state.ts';
import { openProposalOf, type Ticket } from '../ticket.ts';

const SUMMARIES_SHOWN = 10;

/** `isStacked` says that the run builds on the loop's open proposal. */
export function backgroundOf(ticket: Ticket, isStacked: boolean): Background {
  const { guidance, payload, tend } = ticket.request;
  const open = isStacked ? openProposalOf(ticket) : undefined;
  const threads = tend?.threads.map(({ path, line, text }) => ({
    label: 'review-comment',
    text: `${path}${line ? `:${line}` : ''}\n${text}`,
  }));
  const data = [
    { label: 'message', text: payload ?? '' },
    ...(threads ?? []),
    { label: 'already-proposed-and-in-this-checkout', text: tasksIn(open ? [open] : []) },
    { label: 'turned-down-by-a-person-so-not-to-be-repeated', text: tasksIn(turnedDown(ticket)) },
  ];
  return { guidance, data: data.filter(({ text }) => text !== '') };
}

/** The loop's proposals that a person closed, unless a person has asked for another try. */
export function turnedDown({ proposals, request }: Ticket): Proposal[] {
  return request.retry ? [] : proposals.filter(({ loop, status }) => loop === request.loop && status === 'closed');
}

/** Test fixes are left out: code decides which of those are tried again. */
function tasksIn(proposals: readonly Proposal[]): string {
  const tasks = proposals.flatMap(({ commits }) => commits).filter(({ change }) => isTask(change));
  return tasks
    .slice(-SUMMARIES_SHOWN)
    .map(({ change }) => `- ${change.summary}`)
    .join('\n');
}

// What the agent is told beyond a step's own words: what started the run, and what the loop has proposed before.
import type { Background } from '../../loop/prompts.ts';
import { changesOf, openProposalOf, turnedDownProposals } from '../../proposals/admitted-run.ts';
import { withoutTargets } from '../../report/change.ts';
import { isReviewJob, messageIn } from '../../requests/job.ts';
import type { RunRequest } from '../../requests/request.ts';
import type { Proposal } from '../../state/state.ts';
import { describeCiStep } from '../failed-ci/failed-ci.ts';
import type { Ticket } from '../ticket.ts';

const SUMMARIES_SHOWN = 10;

/** The part that came with the request. */
export function askedIn({ guidance, job }: RunRequest): Background {
  const threads = (isReviewJob(job) ? job.threads : []).map(({ path, line, text }) => ({
    label: 'review-comment',
    text: `${path}${line ? `:${line}` : ''}\n${text}`,
  }));
  const message = messageIn(job);
  return { guidance, data: [...(message ? [{ label: 'message', text: message }] : []), ...threads] };
}

export function backgroundOf(
  ticket: Ticket,
  { guidance, data: asked }: Background,
  buildsOnOpenProposal: boolean,
): Background {
  const open = buildsOnOpenProposal ? openProposalOf(ticket) : undefined;
  const data = [
    ...asked,
    ...failedStepsIn(ticket),
    { label: 'already-proposed-and-in-this-checkout', text: summariesOf(open ? [open] : []) },
    { label: 'turned-down-by-a-person-so-not-to-be-repeated', text: summariesOf(turnedDownProposals(ticket)) },
  ];
  return { guidance, data: data.filter(({ text }) => text !== '') };
}

function failedStepsIn({ failedCi }: Ticket): Background['data'] {
  return (failedCi?.steps ?? []).map((step) => ({
    label: 'failed-in-ci',
    text: [`In ${describeCiStep(step)}:`, step.command && `$ ${step.command}`, step.log].filter(Boolean).join('\n'),
  }));
}

/** Fixes are left out: code decides which targets are tried again. */
function summariesOf(proposals: readonly Proposal[]): string {
  return withoutTargets(proposals.flatMap(changesOf))
    .slice(-SUMMARIES_SHOWN)
    .map(({ summary }) => `- ${summary}`)
    .join('\n');
}

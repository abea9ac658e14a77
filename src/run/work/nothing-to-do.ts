// The stages that end a run early, at no cost, because there is nothing for it to do.
import { findLoop } from '../../config/config.ts';
import type { Revision } from '../../loop/revision.ts';
import { openProposalOf, turnedDownProposals } from '../../proposals/admitted-run.ts';
import { messageIn, taskOf } from '../../requests/job.ts';
import { LeashError } from '../../system/errors.ts';
import { couldNotStart, shell } from '../../system/workspace.ts';
import type { Findings, Run } from './run.ts';

export async function checkIf({ ticket, config, loop, steps, base, earlierWork }: Run): Promise<Partial<Findings>> {
  const { job, guidance } = ticket.request;
  const reader = steps.find(({ kind }) => kind.needs === 'message');
  // A change that is being accepted brings the message that it was written for.
  if (reader && !messageIn(job) && !guidance && !earlierWork?.waiting) {
    throw new LeashError(
      `${reader.kind.name} needs a message. Start it with a webhook that has a body, or comment \`/loop-run ${loop.name}\` on an issue.`,
    );
  }
  const conditions = [job.kind === 'continue' ? findLoop(config, job.by).if : undefined, loop.if];
  for (const condition of conditions) {
    if (condition === undefined || (await holds(condition, base))) continue;
    return { conclusion: { outcome: 'skipped', reason: "The loop's `if` found nothing to do." } };
  }
  return {};
}

export async function checkGoal({ ticket, base }: Run): Promise<Partial<Findings>> {
  const until = taskOf(ticket.request.job)?.until;
  if (until === undefined) return {};
  const { code, output } = await base.run(until);
  if (code === 0) {
    const reason = 'The goal is already met.';
    const open = openProposalOf(ticket);
    return {
      conclusion: { outcome: 'clean', reason },
      retests: open ? [{ branch: open.branch, status: 'obsolete', reason }] : [],
    };
  }
  if (turnedDownProposals(ticket).some((proposal) => proposal.base === ticket.commit)) {
    const reason = 'A person closed the proposal for this goal. `--retry` tries again.';
    return { conclusion: { outcome: 'failing', reason } };
  }
  return { goalOutput: [{ name: until, message: output }] };
}

/** `start` is the loop's open proposal here, if that still works. */
export async function checkWhatIsLeft({ ticket }: Run, { start }: Findings): Promise<Partial<Findings>> {
  const { job } = ticket.request;
  if (job.kind === 'proposal' && !start) {
    return { conclusion: { outcome: 'skipped', reason: 'The proposal has no place on this commit.' } };
  }
  const until = taskOf(job)?.until;
  if (until === undefined || !start) return {};
  const { code, output } = await start.run(until);
  return code === 0
    ? { conclusion: { outcome: 'skipped', reason: 'The open proposal already meets the goal.' } }
    : { goalOutput: [{ name: until, message: output }] };
}

/** Runs before the set-up, so that a run with nothing to do is quick. */
async function holds(condition: string, base: Revision): Promise<boolean> {
  const { workspace } = await base.checkout();
  const { code, output } = await workspace.run({ argv: shell(condition) });
  if (code === null || couldNotStart(code)) throw new LeashError(`The loop's \`if\` could not be run: ${output}`);
  return code === 0;
}

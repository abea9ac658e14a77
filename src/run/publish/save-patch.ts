// Keeps paid work that reached no branch, beside the state.
import { openProposalOf } from '../../proposals/admitted-run.ts';
import { shortSha } from '../../report/text.ts';
import { isFreshJob } from '../../requests/job.ts';
import type { SavedPatch } from '../../state/state.ts';
import { commandToApply, storePatch } from '../../state/store.ts';
import { secretsIn } from '../../system/redact.ts';
import { maySavePatch } from '../saved-patch.ts';
import type { FinishedRun } from './finished-run.ts';
import { needsAnotherRun } from './settle-message.ts';

/** `unpushed` is the head of commits whose push failed. Null if there is nothing to keep. */
export async function savePatch(
  run: FinishedRun,
  unpushed?: string,
): Promise<{ saved: SavedPatch; note: string } | null> {
  const { host, ticket, loop, result } = run;
  const { repository } = host;
  const { runId, targetBranch, commit } = ticket;
  const patch = unpushed
    ? await repository.trees.patch(commit, unpushed)
    : Buffer.from(result.savedPatch ?? '', 'base64');
  if (patch.length > 0) await repository.fetch([commit]);
  if (!(await maySavePatch(patch, secretsIn(host.env), repository.trees, commit))) return null;

  const saved: SavedPatch = {
    loop: loop.name,
    targetBranch,
    runId,
    base: commit,
    blob: await storePatch(repository, patch),
    // A message that stays in the inbox gets its next run from there.
    request: needsAnotherRun(run) ? null : requestToContinue(run),
    at: new Date().toISOString(),
  };
  const isOnProposal = result.retests.some(
    ({ branch, status }) => status === 'kept' && branch === openProposalOf(ticket)?.branch,
  );
  const base = isOnProposal && !unpushed ? 'the open proposal' : shortSha(commit);
  return { saved, note: `The best patch is kept. To apply it on ${base}: \`${commandToApply(saved, repository)}\`` };
}

/** Running into a limit or a fault may be worth another run. A call for a person, a stop or a second failure is not. */
function requestToContinue({ ticket, loop, result }: FinishedRun): SavedPatch['request'] {
  if (result.kept?.waiting) return null;
  const { job, guidance, pullRequest } = ticket.request;
  const stop = result.report.steps[0]?.stop;
  const metLimit = stop === 'iterations' || stop === 'spend' || stop === 'time';
  const metFault = stop === null && result.kept !== null;
  return (metLimit || metFault) && loop.steps.length === 1 && isFreshJob(job) && !pullRequest
    ? { job, guidance }
    : null;
}

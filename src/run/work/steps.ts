// The stages that may spend money.
import { runPipeline } from '../../loop/pipeline.ts';
import { rebase } from '../../loop/rebase.ts';
import { passed } from '../../loop/result.ts';
import { rebaseOntoOf } from '../../requests/job.ts';
import { readPatch } from '../../state/store.ts';
import { LeashError } from '../../system/errors.ts';
import { fetchForRebase } from '../../system/replay.ts';
import { planSteps } from '../plan.ts';
import { askedIn, backgroundOf } from './background.ts';
import { type Findings, failuresIn, type Run } from './run.ts';

export async function rebaseIfAsked({ host, ticket, loop, context, base }: Run): Promise<Partial<Findings>> {
  const onto = rebaseOntoOf(ticket.request.job);
  const [step] = planSteps(loop);
  if (!onto || !step) return {};
  if (!(await fetchForRebase(host.repository, ticket.commit, onto))) {
    throw new LeashError('The branch has commits with no history in its base, so a person must rebase it.');
  }
  const { results, revision } = await rebase(context, step, base, onto, ticket.admittedAt);
  return revision ? { results, rebased: true, start: revision } : { results };
}

export async function runSteps(
  { host, ticket, steps, context, base, earlierWork }: Run,
  found: Findings,
): Promise<Partial<Findings>> {
  if (steps.length === 0 || !found.results.every(passed)) return {};
  const { job } = ticket.request;
  const results = await runPipeline(context, {
    steps,
    base: base.commit,
    start: found.start ?? base,
    background: backgroundOf(
      ticket,
      earlierWork?.asked ?? askedIn(ticket.request),
      found.start !== undefined && !found.rebased,
    ),
    alsoFailing: found.goalOutput,
    isEligible: (target) => found.eligibilityOf(target) === 'eligible',
    known: failuresIn(found),
    savedPatch: job.kind === 'continue' ? await readPatch(host.repository, job.patch) : undefined,
  });
  return { results: [...found.results, ...results] };
}

// Turns what the stages found into the result that publishing gets.
import { statusesOf } from '../../checks/triage.ts';
import type { Loop } from '../../config/config.ts';
import { isRebaseStep } from '../../loop/conflict-step.ts';
import { toEnding } from '../../loop/ending.ts';
import { passed, provenIn, withoutAgent } from '../../loop/result.ts';
import { adviceOnTime } from '../../loop/time-plan.ts';
import { createReport, isUnstable } from '../../report/report.ts';
import { includesTarget, plainTarget, targetOf } from '../../report/target.ts';
import { rebaseOntoOf } from '../../requests/job.ts';
import { countNewcomers } from '../../triage/quarantine.ts';
import { paceFrom, paceSchema } from '../../triggers/interval.ts';
import { type Conclusion, conclude } from '../outcome.ts';
import { planWarnings, targetKindsOf } from '../plan.ts';
import { maySavePatch } from '../saved-patch.ts';
import type { Ticket, WorkResult } from '../ticket.ts';
import { concludeOnFlakes } from './flake-outcome.ts';
import { isSelfPaced, type RunCost } from './resources.ts';
import { type Findings, failuresIn, type Run } from './run.ts';

/** The steps' patches are proposed only if every step passed. Otherwise the best of them is saved. */
export async function collectChanges(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { results } = found;
  const allPassed = results.every(passed);
  const patches = allPassed ? provenIn(results) : [];
  const rebased = found.rebased && allPassed;
  const output = results.findLast((step) => step.output)?.output;
  return {
    patches,
    rebased,
    savedPatch: allPassed ? null : await bestPatch(run, found),
    pace: output && isSelfPaced(run.ticket, run.loop) ? paceFrom(paceSchema.parse(output), new Date()) : undefined,
    remaining: remainingAfter({ ...found, patches }),
    conclusion: conclusionOf(run, { ...found, patches, rebased }),
  };
}

/** Keeps what was found, and proposes nothing. */
export function interrupted(found: Findings, loop: Loop, error: unknown, run?: Run): Findings {
  const { outcome, reason: cause, stop } = toEnding(error);
  const hasTimings = run && stop === 'time' && found.suite;
  const reason = hasTimings ? `${cause} ${adviceOnTime(run.base.timings, run.context.timeMs)}` : cause;
  // The report can name a stop only on a step.
  const unstarted = stop ? loop.steps.slice(0, 1).map((step) => withoutAgent(step, outcome, reason, stop)) : [];
  return { ...found, rebased: false, results: [...found.results, ...unstarted], conclusion: { outcome, reason } };
}

export function toWorkResult({ runId, commit }: Ticket, loop: Loop, found: Findings, cost: RunCost): WorkResult {
  const { suite, results, remaining, observations, retests, rebased, patches, savedPatch, pace, installed } = found;
  const { outcome, reason } = found.conclusion ?? { outcome: 'error', reason: 'The run did not finish.' };
  const retestNotes = retests.flatMap((each) => (each.reason ? `The proposal on ${each.branch}: ${each.reason}` : []));
  const report = createReport(outcome, reason, {
    ...(suite && { tests: suite.counts }),
    checks: statusesOf(found.checks),
    failures: failuresIn(found),
    steps: results.map((result) => result.report),
    remaining,
    spentUsd: cost.spentUsd,
    notes: [
      ...planWarnings(loop),
      ...[suite, found.checks, found, ...results].flatMap((each) => each?.notes ?? []),
      ...retestNotes,
      ...cost.notes,
    ],
  });
  const targets = found.targets?.map(plainTarget) ?? null;
  const unfixed = results.flatMap((result) => result.unfixed ?? []);
  return {
    runId,
    commit,
    report,
    observations,
    regressions: found.regressions,
    targets,
    retests,
    rebased,
    patches,
    unfixed,
    savedPatch,
    kept: found.kept,
    keptAfterProposal: found.keptAfterProposal,
    replacesKept: found.replacesKept,
    pace,
    installed,
  };
}

function conclusionOf({ ticket, steps }: Run, found: Findings): Conclusion {
  if (found.rebased && found.patches.every(({ change }) => isRebaseStep(change.step))) {
    return { outcome: 'proposed', reason: 'Rebased the branch.' };
  }
  if (ticket.request.job.kind === 'proposal' && steps.length === 0) {
    return { outcome: 'proposed', reason: 'Brought the proposal up to date.' };
  }
  const kinds = targetKindsOf(steps);
  const isIdle = found.patches.length === 0 && found.results.every(passed);
  if (isIdle && kinds.length === 1 && kinds.includes('flake')) return concludeOnFlakes(found);
  const fixable = (found.targets ?? []).filter(({ kind, isFixable }) => isFixable && kind !== 'flake');
  return conclude({
    failures: failuresIn(found),
    ran: { suite: found.suite !== null, checks: Boolean(found.checks?.runs.length) },
    results: found.results,
    quarantining: found.observations ? countNewcomers(found.observations, ticket.quarantine) : 0,
    eligibilities: kinds.length > 0 ? fixable.map(found.eligibilityOf) : null,
    madeUnstable: ticket.upstream === null ? madeUnstable(found) : undefined,
  });
}

function madeUnstable({ suite, patches }: Findings): number {
  const repaired = new Set(patches.flatMap(({ change }) => change.targets).map(({ id }) => id));
  const left = (suite?.failures ?? []).filter(({ id }) => !repaired.has(id));
  return left.filter((failure) => isUnstable(failure) && failure.introduced).length;
}

/** The real failures for which no fix is proposed, by this run or an earlier one. */
function remainingAfter(found: Findings): string[] {
  const { patches, eligibilityOf } = found;
  const fixed = patches.flatMap(({ change }) => change.targets);
  return failuresIn(found).flatMap((failure) => {
    const { name, class: cause } = failure;
    const target = { ...targetOf(failure), name, fingerprint: '' };
    return cause === 'real' && !includesTarget(fixed, target) && eligibilityOf(target) !== 'proposed' ? name : [];
  });
}

async function bestPatch({ ticket, context, base }: Run, { start = base, results }: Findings): Promise<string | null> {
  const tree = results.findLast((step) => step.tree)?.tree;
  // A patch on a rebased branch applies to no commit that anyone has.
  if (!tree || rebaseOntoOf(ticket.request.job)) return null;
  const { trees } = context.checkouts;
  const patch = await trees.patch(start.tree, tree);
  return (await maySavePatch(patch, context.secrets, trees, base.commit)) ? patch.toString('base64') : null;
}

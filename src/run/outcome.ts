// How a run ended, in a word and a sentence.

import { passed, provenIn, type StepResult } from '../loop/result.ts';
import type { FixEligibility } from '../proposals/eligibility.ts';
import { type Change, withoutTargets } from '../report/change.ts';
import { type Failure, isRed, isUnstable, type Report, wasWorkedOn } from '../report/report.ts';
import { countByKind } from '../report/target.ts';
import { oneLine, plural } from '../report/text.ts';
import { isLastingOutage } from '../triage/ended-outage.ts';

export type Conclusion = Pick<Report, 'outcome' | 'reason'>;

export interface RunSummary {
  failures: readonly Failure[];
  /** By default, only the suite. */
  ran?: { suite: boolean; checks: boolean };
  results: readonly StepResult[];
  /** One entry for each target that a patch could fix. Null for a loop that answers for no targets. */
  eligibilities: readonly FixEligibility[] | null;
  /** How many tests a commit on the default branch has made unstable. They stay red. Absent on any other branch. */
  madeUnstable?: number;
  /** How many unstable tests enter the quarantine. */
  quarantining: number;
}

const AGAIN = '`leash run --retry` or `/loop-fix` tries again';

const OVERRULE = 'if the code is at fault after all, `leash run --retry` or `/loop-fix` now tries to fix it';

const WHY_NO_FIX: Record<Exclude<FixEligibility, 'eligible' | 'environment'>, string> = {
  proposed: 'a fix is already proposed for',
  'in-progress': 'another run is working on',
  'turned-down': 'a person closed the fix for',
  waiting: 'a person has yet to accept the changed test for',
  'not-the-update': 'the update was not shown to cause',
  'update-paid': 'this update has had its paid run, so nothing is spent on',
  parked: 'three runs could not fix, and so parked,',
};

export function conclude(summary: RunSummary): Conclusion {
  const { results, eligibilities } = summary;
  const failed = results.find((result) => !passed(result))?.report;
  if (failed) {
    return { outcome: failed.outcome, reason: results.length > 1 ? `${failed.id}: ${failed.reason}` : failed.reason };
  }
  const changes = provenIn(results).map(({ change }) => change);
  if (changes.length > 0) return concludeFromChanges(changes, summary);
  const agentSaid = results.find(({ report }) => wasWorkedOn(report))?.report.reason;
  if (agentSaid === undefined && eligibilities) return concludeFromTargets(eligibilities, summary);
  return { outcome: 'clean', reason: `Nothing needed changing. ${oneLine(agentSaid ?? '', 1000)}`.trim() };
}

function concludeFromChanges(changes: readonly Change[], summary: RunSummary): Conclusion {
  const fixed = changes.flatMap(({ targets, repair }) => (repair ? [] : targets)).length;
  const steps = withoutTargets(changes).map(({ step }) => step);
  const noun = steps.length > 1 ? 'steps' : 'step';
  const reason = sentence([
    steps.length > 0 && `${noun} ${new Intl.ListFormat('en').format(steps)} passed the gate`,
    fixed > 0 && `fixed ${plural(fixed, 'real failure')}`,
    ...changes.map(repairClause),
    environmentClause(summary),
    regressionClause(summary),
    unstableClause(summary),
  ]);
  return { outcome: 'proposed', reason };
}

function repairClause({ targets: [test], repair }: Change): string | false {
  if (!test || !repair) return false;
  const { unpatched, patched } = repair;
  return `repaired the flaky test "${oneLine(test.name)}", which failed ${unpatched.failed} of ${unpatched.runs} runs without the patch and ${patched.failed} of ${patched.runs} with it`;
}

function concludeFromTargets(eligibilities: readonly FixEligibility[], summary: RunSummary): Conclusion {
  const { failures } = summary;
  const unknown = failures.filter((failure) => failure.class === 'unknown').length;
  const isOutage = failures.some((failure) => failure.class === 'environment');
  const outcome = isOutage || regressionClause(summary) ? 'failing' : outcomeOf(eligibilities, unknown);
  const explained = Object.entries(WHY_NO_FIX).map(([eligibility, words]) => {
    const count = eligibilities.filter((each) => each === eligibility).length;
    return count > 0 && `${words} ${count}`;
  });
  const real = eligibilities.filter((each) => each !== 'environment').length;
  const reason = sentence([
    real > 0 && `found ${plural(real, 'real failure')}`,
    ...explained,
    eligibilities.some((each) => ['parked', 'turned-down'].includes(each)) && AGAIN,
    environmentClause(summary),
    eligibilities.includes('environment') && failures.some(isLastingOutage) && OVERRULE,
    unknown > 0 && `${plural(unknown, 'failure')} could not be rerun, which needs a person`,
    regressionClause(summary),
    outcome === 'clean' && (failures.length > 0 ? 'nothing real is failing' : greenClause(summary)),
    unstableClause(summary),
  ]);
  return { outcome, reason };
}

function outcomeOf(eligibilities: readonly FixEligibility[], unknown: number): Report['outcome'] {
  if (unknown > 0 || eligibilities.some((each) => each !== 'proposed' && each !== 'in-progress')) return 'failing';
  return eligibilities.length > 0 ? 'skipped' : 'clean';
}

function greenClause({ ran }: RunSummary): string {
  if (!ran?.checks) return 'the suite is green';
  return ran.suite ? 'the suite and the checks are green' : 'the checks are green';
}

function environmentClause({ failures }: RunSummary): string | false {
  const { length } = failures.filter((failure) => failure.class === 'environment');
  return length > 0 && `the environment, not the code, causes ${plural(length, 'failure')}, on which nothing is spent`;
}

function regressionClause({ madeUnstable, failures }: RunSummary): string | false {
  if (madeUnstable === undefined) {
    const { length } = failures.filter((failure) => isUnstable(failure) && isRed(failure));
    return length > 0 && `this change introduces ${plural(length, 'unstable test')}`;
  }
  return (
    madeUnstable > 0 &&
    `a commit has made ${plural(madeUnstable, 'test')} unstable, so the run is red until the code is mended, by hand or with \`leash run deflake\``
  );
}

function unstableClause({ failures, quarantining }: RunSummary): string | false {
  if (quarantining > 0) return `quarantined ${plural(quarantining, 'flaky test')}`;
  const unstable = failures.filter((failure) => !isRed(failure));
  return unstable.length > 0 && `${countByKind(unstable)} ${unstable.length === 1 ? 'is' : 'are'} flaky`;
}

function sentence(clauses: readonly (string | false)[]): string {
  const text = `${clauses.filter(Boolean).join('; ')}.`;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

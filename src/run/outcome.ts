// How a run ended, in a word and a sentence.
import { passed, type StepResult } from '../loop/result.ts';
import { type ChangeAccount, isTask } from '../report/change.ts';
import type { Failure, Report } from '../report/report.ts';
import { isRed } from '../report/report.ts';
import { oneLine, plural } from '../report/text.ts';
import type { Standing } from './standing.ts';

export type Conclusion = Pick<Report, 'outcome' | 'reason'>;

export interface Findings {
  failures: readonly Failure[];
  results: readonly StepResult[];
  standing(failure: Failure): Standing;
  /** False for a loop that only does tasks: the suite's failures are then not its concern. */
  answersForTests: boolean;
  /** How many unstable tests enter the quarantine. */
  quarantining: number;
}

const AGAIN = '`leash run --retry` or `/loop-fix` tries again';
const STANDINGS: Record<Exclude<Standing, 'fresh'>, string> = {
  proposed: 'a fix is already proposed for',
  'turned-down': 'a person closed the fix for',
  parked: 'three runs could not fix, and so parked,',
};

export function conclude(findings: Findings): Conclusion {
  const { results, answersForTests } = findings;
  const short = results.find((result) => !passed(result))?.report;
  if (short) {
    return { outcome: short.outcome, reason: results.length > 1 ? `${short.id}: ${short.reason}` : short.reason };
  }
  const changes = results.flatMap(({ change }) => change?.account ?? []);
  if (changes.length > 0) return concludeFromChanges(changes, findings);

  const agentSaid = results.find(({ report }) => report.iterations > 0)?.report.reason;
  if (agentSaid === undefined && answersForTests) return concludeFromFailures(findings);
  return { outcome: 'clean', reason: `Nothing needed changing. ${oneLine(agentSaid ?? '', 1000)}`.trim() };
}

function concludeFromChanges(changes: readonly ChangeAccount[], findings: Findings): Conclusion {
  const fixed = changes.flatMap(({ fixes }) => fixes).length;
  const tasks = changes.filter(isTask).map(({ step }) => step);
  const noun = tasks.length > 1 ? 'steps' : 'step';
  const reason = sentence([
    tasks.length > 0 && `${noun} ${new Intl.ListFormat('en').format(tasks)} passed the gate`,
    fixed > 0 && `fixed ${plural(fixed, 'real failure')}`,
    unstableClause(findings),
  ]);
  return { outcome: 'proposed', reason };
}

function concludeFromFailures(findings: Findings): Conclusion {
  const { failures, standing } = findings;
  const standings = failures.filter((failure) => failure.class === 'real').map(standing);
  const unknown = failures.filter((failure) => failure.class === 'unknown').length;
  const outcome = outcomeOf(standings, unknown);
  const explained = Object.entries(STANDINGS).map(([kind, words]) => {
    const count = standings.filter((each) => each === kind).length;
    return count > 0 && `${words} ${count}`;
  });
  const reason = sentence([
    standings.length > 0 && `found ${plural(standings.length, 'real failure')}`,
    ...explained,
    standings.some((each) => each === 'parked' || each === 'turned-down') && AGAIN,
    unknown > 0 && `${plural(unknown, 'failure')} could not be rerun, which needs a person`,
    outcome === 'clean' && (failures.length > 0 ? 'nothing real is failing' : 'the suite is green'),
    unstableClause(findings),
  ]);
  return { outcome, reason };
}

/** `standings` has one entry for each real failure. */
function outcomeOf(standings: readonly Standing[], unknown: number): Report['outcome'] {
  if (unknown > 0 || standings.some((each) => each !== 'proposed')) return 'failing';
  return standings.length > 0 ? 'skipped' : 'clean';
}

function unstableClause({ failures, quarantining }: Findings): string | false {
  if (quarantining > 0) return `quarantined ${plural(quarantining, 'flaky test')}`;
  const unstable = failures.filter((failure) => !isRed(failure));
  return unstable.length > 0 && `${plural(unstable.length, 'test')} ${unstable.length === 1 ? 'is' : 'are'} flaky`;
}

function sentence(clauses: readonly (string | false)[]): string {
  const text = `${clauses.filter(Boolean).join('; ')}.`;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// How a run ended, in a word and a sentence.
import { passed, type StepResult } from '../loop/result.ts';
import type { Failure, Report } from '../report/report.ts';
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
const STANDINGS: Record<Standing, string> = {
  fresh: '',
  proposed: 'a fix is already proposed for',
  'turned-down': 'a person closed the fix for',
  parked: 'three runs could not fix, and so parked,',
};

export function conclude(findings: Findings): Conclusion {
  const { results, failures, standing, answersForTests } = findings;
  const short = results.find((result) => !passed(result))?.report;
  if (short)
    return { outcome: short.outcome, reason: results.length > 1 ? `${short.id}: ${short.reason}` : short.reason };

  const changes = results.flatMap(({ change }) => change?.account ?? []);
  const fixed = changes.flatMap(({ fixes }) => fixes).length;
  if (changes.length > 0) {
    const tasks = changes.filter(({ fixes }) => fixes.length === 0).map(({ step }) => step);
    const clauses = [
      tasks.length > 0 &&
        `${tasks.length > 1 ? 'steps' : 'step'} ${new Intl.ListFormat('en').format(tasks)} passed the gate`,
      fixed > 0 && `fixed ${plural(fixed, 'real failure')}`,
    ];
    return { outcome: 'proposed', reason: sentence([...clauses, unstableClause(findings)]) };
  }
  const agentSaid = results.find(({ report }) => report.iterations > 0)?.report.reason;
  if (agentSaid !== undefined || !answersForTests) {
    return { outcome: 'clean', reason: `Nothing needed changing. ${oneLine(agentSaid ?? '', 1000)}`.trim() };
  }

  const real = failures.filter((failure) => failure.class === 'real');
  const unknown = failures.filter((failure) => failure.class === 'unknown').length;
  const standings = real.map(standing);
  const outcome =
    unknown > 0 || standings.some((each) => each !== 'proposed') ? 'failing' : real.length > 0 ? 'skipped' : 'clean';
  const explained = Object.entries(STANDINGS).map(([kind, words]) => {
    const count = standings.filter((each) => each === kind).length;
    return count > 0 && words && `${words} ${count}`;
  });
  const clauses = [
    real.length > 0 && `found ${plural(real.length, 'real failure')}`,
    ...explained,
    standings.some((each) => each === 'parked' || each === 'turned-down') && AGAIN,
    unknown > 0 && `${plural(unknown, 'failure')} could not be rerun, which needs a person`,
    outcome === 'clean' && (failures.length > 0 ? 'nothing real is failing' : 'the suite is green'),
  ];
  return { outcome, reason: sentence([...clauses, unstableClause(findings)]) };
}

function unstableClause({ failures, quarantining }: Findings): string | false {
  if (quarantining > 0) return `quarantined ${plural(quarantining, 'flaky test')}`;
  const unstable = failures.filter((failure) => failure.class === 'flaky' || failure.class === 'order-dependent');
  return unstable.length > 0 && `${plural(unstable.length, 'test')} ${unstable.length === 1 ? 'is' : 'are'} flaky`;
}

function sentence(clauses: readonly (string | false)[]): string {
  const text = `${clauses.filter(Boolean).join('; ')}.`;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// Whether one run of a check is worse than another.
import { indexBy } from '../system/groups.ts';
import type { Finding } from './findings.ts';
import type { CheckRun } from './run.ts';

/** `uncounted`: both failed, and the output does not show which is worse. */
export type CheckComparison = 'no worse' | 'worse' | 'uncounted';

/** `isWritten` says whether the patch wrote the place of a finding. */
export function compareRuns(
  before: CheckRun,
  after: CheckRun,
  isWritten: (finding: Finding) => boolean,
): CheckComparison {
  if (after.status === 'passed') return 'no worse';
  if (before.status === 'passed') return 'worse';
  if (before.count === null || after.count === null) return 'uncounted';
  if (after.count <= before.count) return 'no worse';
  // `lint && tsc`, or a compiler that stops at a syntax error, shows more once the first findings have gone.
  const mayBeUncovered = !isCutShort(before) && newFindings(after, before).length === before.count;
  return mayBeUncovered && after.findings.filter(isWritten).length <= before.count ? 'uncounted' : 'worse';
}

/** Those that `after` has and `before` has not. A finding that has only moved within its file is the same one. */
export function newFindings(before: Pick<CheckRun, 'findings'>, after: Pick<CheckRun, 'findings'>): Finding[] {
  const known = indexBy(before.findings, keyOf);
  return after.findings.filter((finding) => known.get(keyOf(finding))?.pop() === undefined);
}

/** Then a finding that is not listed may still be there. Which ones a tool lists can differ from run to run. */
export function isCutShort({ count, findings }: CheckRun): boolean {
  return (count ?? 0) > findings.length;
}

function keyOf({ file, message }: Finding): string {
  return `${file}\n${message.replace(/\d+/g, '')}`;
}

/** The names of the checks that do worse in `after` than the runs that it comes from can explain between them. */
export function checksMadeWorse(after: readonly CheckRun[], ...sources: (readonly CheckRun[])[]): string[] {
  const isWorse = (run: CheckRun, index: number): boolean => {
    const earlier = sources.flatMap((runs) => runs[index] ?? []);
    const isExplained = earlier.some((before) => compareRuns(before, run, () => false) !== 'worse');
    const inherited = earlier.reduce((sum, { count }) => sum + (count ?? 0), 0);
    return !isExplained && (run.count ?? 1) > inherited;
  };
  return after.filter(isWorse).map(({ check }) => check.name);
}

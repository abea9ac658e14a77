import { createReport, type Failure, type Report } from '../report/report.ts';
import { listAll, plural } from '../report/text.ts';
import type { Hunt } from './hunt.ts';

/** Any finding makes it `failing`, though an unstable test would not make another command fail. */
export function reportOfHunt({ counts, failures, notes, interruption }: Hunt): Report {
  const details = { tests: counts, failures, notes };
  if (interruption) return createReport('stopped', `${interruption.message} ${describeFindings(failures)}`, details);
  return createReport(failures.length > 0 ? 'failing' : 'clean', describeFindings(failures), details);
}

function describeFindings(failures: readonly Failure[]): string {
  const count = (...classes: Failure['class'][]): number =>
    failures.filter((one) => classes.includes(one.class)).length;
  const [unstable, real, unknown] = [count('flaky', 'order-dependent'), count('real'), count('unknown')];
  const found = [
    unstable > 0 ? plural(unstable, 'unstable test') : 'no unstable test',
    ...(real > 0 ? [plural(real, 'real failure')] : []),
    ...(unknown > 0 ? [`${plural(unknown, 'failure')} that it could not classify`] : []),
  ];
  return `The hunt found ${listAll(found)}.`;
}

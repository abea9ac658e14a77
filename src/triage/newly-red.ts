import { type Failure, isRed } from '../report/report.ts';
import type { Triage } from './triage.ts';

/** What is red in `after` and was not in `before`, apart from an outage that has already ended. */
export function newlyRed(before: Pick<Triage, 'failures'>, after: Pick<Triage, 'failures'>): Failure[] {
  const known = new Set(before.failures.filter(isRed).map(({ id }) => id));
  return after.failures.filter(
    (failure) => isRed(failure) && failure.class !== 'environment' && !known.has(failure.id),
  );
}

// Regressions that have been shown already: in the state between runs, and on the later revisions of one run.
import * as z from 'zod';
import { type Failure, isUnstable } from '../report/report.ts';
import { isByOrder } from '../report/way.ts';
import { type Regression, regressionSchema } from '../state/regression.ts';
import type { QuarantineObservations } from './quarantine.ts';
import type { Triage } from './triage.ts';

const MESSAGE_KEPT = 2000;
const MOST_KEPT = 100;

/** What one run saw. It is applied later, to a list that other runs may have changed meanwhile. */
export const regressionObservationsSchema = z.object({
  remembered: z.array(regressionSchema),
  forgotten: z.array(z.object({ id: z.string() })),
});

export type RegressionObservations = z.infer<typeof regressionObservationsSchema>;

export function updateRegressions(
  entries: readonly Regression[],
  { remembered, forgotten }: RegressionObservations,
): Regression[] {
  const seen = new Set([...forgotten, ...remembered.map(({ failure }) => failure)].map(({ id }) => id));
  const stored = remembered.map(({ failure, ...rest }) => ({
    ...rest,
    failure: { ...failure, message: failure.message.slice(0, MESSAGE_KEPT) },
  }));
  return [...entries.filter(({ failure }) => !seen.has(failure.id)), ...stored].slice(-MOST_KEPT);
}

export function onlyAdditions(
  { remembered }: RegressionObservations,
  known: readonly Regression[],
): RegressionObservations {
  return { remembered: remembered.filter(({ failure }) => !includesTest(known, failure)), forgotten: [] };
}

/** The unstable tests that have yet to be compared with the green commit. */
export function awaitingComparison(
  triage: Pick<Triage, 'failures' | 'massFailure'>,
  known: readonly Regression[],
  { head, green }: { head: string; green: string },
): RegressionObservations {
  const entry = { comparedWith: green, failedOn: head, passes: 0, since: new Date().toISOString() };
  const remembered = triage.failures
    .filter((failure) => green !== head && needsComparison(failure, triage))
    .map((failure) => ({ ...entry, failure, undecided: { tries: 0, rate: { failed: 0, runs: 0 } } }));
  return onlyAdditions({ remembered, forgotten: [] }, known);
}

/** Neither a run on another branch nor a hunt may excuse a regression. Only a person can. */
export function withoutRegressions(seen: QuarantineObservations, known: readonly Regression[]): QuarantineObservations {
  const mayEnter = (test: { id: string | null }): boolean => !includesTest(known, test);
  return { ...seen, unstable: seen.unstable.filter(mayEnter), hunted: seen.hunted?.filter(mayEnter) };
}

function includesTest(entries: readonly Regression[], { id }: { id: string | null }): boolean {
  return entries.some(({ failure }) => failure.id === id);
}

/** In a mass failure, only the samples are compared. */
export function needsComparison(failure: Failure, { massFailure }: Pick<Triage, 'massFailure'>): boolean {
  const isOpen = isUnstable(failure) && !failure.quarantined && failure.introduced === null;
  return isOpen && (!massFailure || failure.reruns.length > 0);
}

/** A plain triage's failure, with what is known of the test. Null if it was real, and no longer fails in that way. */
export function asKnown(failure: Failure, known: Failure): Failure | null {
  const { class: kind, way, culprit, evidence } = known;
  const looksTheSame = isByOrder(way)
    ? failure.class === 'order-dependent'
    : failure.reruns.length > 0 && !failure.reruns.includes('fail');
  if (kind === 'real' && isUnstable(failure) && !looksTheSame) return null;
  return { ...failure, class: kind, introduced: true, way, culprit, evidence };
}

/**
 * The triage of a later revision in the same run, which would otherwise take the run's regressions for old flakes.
 * `compared` are the failures of the commit under test, after their comparison with an earlier one.
 */
export function withKnownRegressions(triage: Triage, compared: readonly Failure[]): Triage {
  const shown = compared.filter(({ introduced, way }) => introduced === true && way !== undefined);
  const failures = triage.failures.map((failure) => {
    const known = isUnstable(failure) ? shown.find(({ id }) => id === failure.id) : undefined;
    return (known && asKnown(failure, known)) ?? failure;
  });
  // One pass does not show that such a test is stable.
  const unseen = shown.filter((known) => isUnstable(known) && !failures.some(({ id }) => id === known.id));
  return { ...triage, failures: [...failures, ...unseen] };
}

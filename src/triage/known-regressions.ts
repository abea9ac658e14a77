// Regressions that have been shown already: in the state between runs, and on the later revisions of one run.
import * as z from 'zod';
import { type Failure, isUnstable } from '../report/report.ts';
import { type Regression, regressionSchema } from '../state/regression.ts';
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

/** In a mass failure, only the samples are compared. */
export function needsComparison(failure: Failure, { massFailure }: Pick<Triage, 'massFailure'>): boolean {
  const isOpen = isUnstable(failure) && !failure.quarantined && failure.introduced === null;
  return isOpen && (!massFailure || failure.reruns.length > 0);
}

/** A plain triage's failure, with what is known of the test. Null if it was real, and no longer fails in that way. */
export function asKnown(failure: Failure, known: Failure): Failure | null {
  const { class: kind, way, culprit, evidence } = known;
  const wasOrder = way?.run === 'after-polluter' || (way?.run === 'in-suite' && !way.firstRun);
  const looksTheSame = wasOrder ? failure.class === 'order-dependent' : !failure.reruns.includes('fail');
  if (kind === 'real' && isUnstable(failure) && !looksTheSame) return null;
  return { ...failure, class: kind, introduced: true, way, culprit, evidence };
}

/** A run's regressions hold on its later revisions too, where a plain triage would take them for old flakes. */
export class KnownRegressions {
  private shown: readonly Failure[] = [];

  /** `failures` are those of the commit under test, after their comparison with an earlier one. */
  learn(failures: readonly Failure[]): void {
    this.shown = failures.filter(({ introduced, way }) => introduced === true && way !== undefined);
  }

  applyTo(triage: Triage): Triage {
    if (this.shown.length === 0) return triage;
    const failures = triage.failures.map((failure) => {
      const known = isUnstable(failure) ? this.shown.find(({ id }) => id === failure.id) : undefined;
      return (known && asKnown(failure, known)) ?? failure;
    });
    // One pass does not show that such a test is stable.
    const unseen = this.shown.filter((known) => isUnstable(known) && !failures.some(({ id }) => id === known.id));
    return { ...triage, failures: [...failures, ...unseen] };
  }
}

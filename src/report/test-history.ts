// What is remembered of an unstable test, and what follows from it. An ordinary run is one of the suite as it is usually
// run. Reruns and hunts are left out, because they cost nobody a red build.
import * as z from 'zod';
import type { Rate } from './rate.ts';

const RECENT_RUNS = 20;
/** Between two sets of ten runs. With an unchanged rate, a rise this large comes at most 6 times in 100. */
const CLEAR_CHANGE = 4;

export const testHistorySchema = z.object({
  /** Ordinary runs. */
  runs: z.int(),
  failures: z.int(),
  /** The latest of those runs, oldest first: `p` for a pass and `f` for a failure. */
  recent: z.string().regex(/^[pf]*$/),
  firstSeen: z.iso.datetime(),
  /** When it last failed, in a run of any kind. Null if no failure is on record. */
  lastSeen: z.iso.datetime().nullable(),
});

export type TestHistory = z.infer<typeof testHistorySchema>;
export type Trend = 'worse' | 'better' | 'steady' | 'unknown';

/** The history of one sighting. `run` is empty if that was no ordinary run. */
export function historyOf(run: 'p' | 'f' | '', at: string): TestHistory {
  const { runs, failed } = rateIn(run);
  return { runs, failures: failed, recent: run, firstSeen: at, lastSeen: run === 'p' ? null : at };
}

export function joinHistories(earlier: TestHistory, later: TestHistory): TestHistory {
  return {
    runs: earlier.runs + later.runs,
    failures: earlier.failures + later.failures,
    recent: (earlier.recent + later.recent).slice(-RECENT_RUNS),
    firstSeen: earlier.firstSeen,
    lastSeen: later.lastSeen ?? earlier.lastSeen,
  };
}

export function rateIn(recent: string): Rate {
  return { failed: recent.replaceAll('p', '').length, runs: recent.length };
}

/** The newer half of the recent runs against the older half. */
export function trendOf({ recent = '' }: Partial<TestHistory> = {}): Trend {
  if (recent.length < RECENT_RUNS) return 'unknown';
  const half = RECENT_RUNS / 2;
  const rise = rateIn(recent.slice(half)).failed - rateIn(recent.slice(0, half)).failed;
  if (Math.abs(rise) < CLEAR_CHANGE) return 'steady';
  return rise > 0 ? 'worse' : 'better';
}

/**
 * Worst first: the test that failed the most of its recent ordinary runs. Ties go to the one that has failed the most
 * ordinary runs ever, and then to the highest measured rate. Tests that are still alike keep their order.
 */
export function rankByHarm<T extends { history?: TestHistory; rate?: Rate }>(tests: readonly T[]): T[] {
  const recent = ({ history }: T): number => rateIn(history?.recent ?? '').failed;
  const ever = ({ history }: T): number => history?.failures ?? 0;
  const measured = ({ rate }: T): number => (rate?.runs ? rate.failed / rate.runs : 0);
  return tests.toSorted((a, b) => recent(b) - recent(a) || ever(b) - ever(a) || measured(b) - measured(a));
}

// The quarantine and the remembered regressions, as the status shows them.
import { DAY } from '../config/duration.ts';
import { describeRate } from './failures.ts';
import type { Listing } from './listing.ts';
import type { QuarantinedTest, RegressedTest } from './status.ts';
import { rankByHarm, rateIn, type TestHistory, type Trend, trendOf } from './test-history.ts';
import { plural, shortSha } from './text.ts';

const TRENDS: Record<Trend, string> = {
  worse: 'getting worse',
  better: 'getting better',
  steady: 'no clear change',
  unknown: 'too few runs',
};

/** In whole days. */
export function daysSince(time: string, now: Date): number {
  return Math.max(0, Math.floor((+now - Date.parse(time)) / DAY));
}

/** Worst first. A test that has come back is as old as its first stay. */
export function rankQuarantine<T extends Omit<QuarantinedTest, 'trend' | 'ageDays'>>(
  entries: readonly T[],
  now: Date,
): (T & QuarantinedTest)[] {
  return rankByHarm(entries).map((entry) => ({
    ...entry,
    trend: trendOf(entry.history),
    ageDays: daysSince(entry.history?.firstSeen ?? entry.since, now),
  }));
}

function describeAge(days: number): string {
  return days === 0 ? 'under a day' : plural(days, 'day');
}

function describeHarm(history: TestHistory | undefined): string {
  if (!history?.runs) return 'no runs yet';
  const { failed, runs } = rateIn(history.recent);
  const inAll = `${history.failures} of ${history.runs}`;
  return history.runs > runs ? `${failed} of the last ${runs}, ${inAll} in all` : inAll;
}

export function quarantineListing(quarantine: readonly QuarantinedTest[]): Listing {
  return {
    title: 'Quarantine, worst first',
    header: ['Test', 'File', 'Class', 'Runs failed', 'Trend', 'Age', 'Passes in a row', 'When measured', 'Evidence'],
    rows: quarantine.map((entry) => [
      { exact: entry.name },
      { exact: entry.file ?? '-' },
      entry.class,
      describeHarm(entry.history),
      TRENDS[entry.trend],
      describeAge(entry.ageDays),
      `${entry.passes}`,
      describeRate(entry) ?? '-',
      entry.evidence,
    ]),
  };
}

export function regressionListing(regressions: readonly RegressedTest[]): Listing {
  return {
    title: 'Regressions, which the quarantine does not excuse',
    header: ['Test', 'File', 'Class', 'Caused by', 'Age', 'When measured'],
    rows: regressions.map((test) => [
      { exact: test.name },
      { exact: test.file ?? '-' },
      test.class,
      test.introduced ? shortSha(test.culprit ?? '') || `a commit after ${shortSha(test.comparedWith)}` : 'undecided',
      describeAge(test.ageDays),
      describeRate(test) ?? '-',
    ]),
  };
}

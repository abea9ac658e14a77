// A test that a hunt quarantined passes ordinary runs whether or not it is repaired. So it is rerun as it once failed.
import type { Progress } from '../report/progress.ts';
import { plural } from '../report/text.ts';
import type { TestRun, Tests } from '../runners/tests.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { type QuarantineObservations, rerunsOwed } from '../triage/quarantine.ts';
import { timeBox } from '../triage/reruns.ts';
import { knownSettings } from './known-settings.ts';
import { runOnce } from './reproduction.ts';

export interface RecheckOptions {
  /** An ordinary run of the suite in the same checkout. */
  run: TestRun;
  releaseAfter: number;
  timeMs: number;
  progress: Progress;
  now?: () => number;
  random?: () => number;
}

type Rechecked = NonNullable<QuarantineObservations['reruns']>[number];

/** Each entry's reruns are spread over the runs that it must pass anyway. They stop at its first failure. */
export async function recheck(
  entries: readonly QuarantineEntry[],
  tests: Tests,
  { run, releaseAfter, timeMs, progress, now = Date.now, random = Math.random }: RecheckOptions,
): Promise<Rechecked[]> {
  const expired = timeBox(now, timeMs);
  // In a fixed order, one slow test could keep the others in quarantine for good.
  const shuffled = entries.map((entry) => ({ entry, rank: random() })).sort((a, b) => a.rank - b.rank);
  if (entries.length > 0) progress.phase(`Rerunning ${plural(entries.length, 'test')} that a hunt quarantined`);
  const rechecked: Rechecked[] = [];
  for (const { entry } of shuffled) {
    const { id, name, file } = entry;
    const settings = knownSettings(entry, run);
    const wanted = Math.max(1, rerunsOwed(entry) / Math.max(1, releaseAfter - entry.passes));
    const seen = { id, name, file, passes: 0, failed: false };
    while (settings.length > 0 && seen.passes < wanted && !expired()) {
      const results: string[] = [];
      for (const setting of settings) results.push((await runOnce(tests, setting)).result);
      seen.failed = results.includes('fail');
      if (results.some((result) => result !== 'pass')) break;
      seen.passes++;
    }
    rechecked.push(seen);
  }
  return rechecked;
}

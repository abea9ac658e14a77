// The culprit search for a test that does not fail every time. One pass says little, so a commit is cleared only by as
// many passes as the test's rate calls for.
import { type Rate, runsToMiss } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import type { TestCase } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { CommitRuns, type HasTime } from './commit-runs.ts';
import { type HistoryOptions, searchHistory } from './culprit.ts';
import type { StateAtCommit } from './test-commit.ts';

const CHANCE_TO_MISS = 0.005;
const MOST_PASSES = 300;
const PASSES_IF_REAL = 2;

/** What to assume where nothing has been measured. */
export function wayAndRateOf(failure: Failure): Required<Pick<Failure, 'way' | 'rate'>> {
  return { way: failure.way ?? { run: 'alone' }, rate: failure.rate ?? { failed: 1, runs: 2 } };
}

export function passesNeeded(rate: Rate, chance: number): number {
  return Math.min(MOST_PASSES, runsToMiss(chance, rate));
}

export type UnstableHistory = Pick<HistoryOptions, 'run' | 'head' | 'git' | 'open' | 'deepen' | 'fetch' | 'progress'>;

/** The test has been shown to be stable or absent on `green`. */
export async function findUnstableCulprit(
  failure: Failure,
  test: TestCase,
  { green, isNew, hasTime }: { green: string; isNew: boolean; hasTime: HasTime },
  history: UnstableHistory,
): Promise<{ culprit: string | null; whyNot?: string }> {
  const { way, rate } = wayAndRateOf(failure);
  const needed = failure.class === 'real' ? PASSES_IF_REAL : passesNeeded(rate, CHANCE_TO_MISS);
  let ranOut = false;
  const stateAt = async (commit: string): Promise<StateAtCommit> => {
    if (commit === green) return isNew ? 'absent' : 'passes';
    ranOut ||= !hasTime(way);
    if (ranOut) return 'unknown';
    const at = new CommitRuns(history.open, commit, history.run);
    try {
      const there = await at.find(test);
      if (typeof there === 'string') return there;
      // A polluter that is not there yet cannot be selected, and the suite then answers.
      const isSelectable = way.run !== 'after-polluter' || (await at.run(there, way)).result !== 'missing';
      const { failed, runs } = await at.runUntilItFails(
        there,
        isSelectable ? way : { run: 'in-suite' },
        needed,
        hasTime,
      );
      if (failed > 0) return 'failing';
      ranOut = runs < needed && !hasTime(way);
      return runs === needed ? 'passes' : 'unknown';
    } catch (error) {
      if (!(error instanceof LeashError)) throw error;
      return 'unknown';
    } finally {
      await at.close();
    }
  };

  const findings = await searchHistory([test], {
    ...history,
    lastGreen: green,
    seenAtHead: true,
    installedNow: async () => null,
    stateAt,
    expired: () => ranOut,
  });
  const finding = findings.get(test.id);
  const whyNot = ranOut ? `time ran out, as each commit needs ${needed} runs` : undefined;
  if (finding?.kind === 'passed-earlier') return { culprit: finding.culprit, whyNot: whyNot ?? finding.whyNot };
  if (finding?.kind === 'never-passed') return { culprit: finding.added, whyNot: whyNot ?? finding.whyNot };
  return { culprit: null, whyNot };
}

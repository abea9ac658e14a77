// Whether a change made its test unstable, or the test was unstable on the base already.
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { plural } from '../report/text.ts';
import { toRerun } from '../runners/rerun-result.ts';
import type { Rerun, TestCase, Tests } from '../runners/tests.ts';
import { nullIfExpected } from '../system/errors.ts';
import type { Repeated } from './burn-in-runs.ts';
import { type PairedResult, runInPairs } from './paired-runs.ts';
import { timeBox } from './reruns.ts';
import type { OpenedCommit } from './test-commit.ts';

const CHANCE_OF_WRONG_BLAME = 0.01;
// Enough, 9 times in 10, for a test that fails one time in ten.
const MOST_PAIRS = 110;

export interface ControlOptions {
  /** Whether the base is known not to have the test. */
  isNew(test: TestCase): boolean;
  openBase(): Promise<Pick<OpenedCommit, 'tests' | 'close'>>;
  timeMs: number;
  progress: Progress;
  now?: () => number;
  random?: () => number;
}

type Blame = Pick<Failure, 'introduced' | 'evidence'>;
export type Origin = Blame & { record: Repeated };

const NEW_TEST: Blame = { introduced: true, evidence: 'The base does not run this test.' };
const NO_BASE: Blame = {
  introduced: null,
  evidence: 'The base could not be set up, so it may have been unstable before.',
};

/** The base is opened only if one of the tests may be there. They share the time. */
export async function findOrigins(
  unstable: readonly Repeated[],
  tests: Tests,
  { isNew, openBase, timeMs, progress, now = Date.now, random = Math.random }: ControlOptions,
): Promise<Origin[]> {
  const old = unstable.filter(({ test }) => !isNew(test));
  if (old.length > 0) progress.phase('Comparing the unstable ones with the base');
  const base = old.length > 0 ? await openBase().catch(nullIfExpected) : null;
  const end = now() + timeMs;
  const origins: Origin[] = [];
  try {
    for (const record of unstable) {
      if (!base || !old.includes(record)) {
        origins.push({ record, ...(old.includes(record) ? NO_BASE : NEW_TEST) });
        continue;
      }
      const expired = timeBox(now, (end - now()) / (old.length - old.indexOf(record)));
      const result = await runInPairs({
        suspect: () => rerun(record, tests),
        control: () => rerun(record, base.tests),
        chance: CHANCE_OF_WRONG_BLAME,
        mayGoOn: ({ control }) => control.runs < MOST_PAIRS && !expired(),
        random,
      });
      origins.push({ record, ...blameFor(result) });
    }
  } finally {
    await base?.close();
  }
  return origins;
}

async function rerun({ test, isAlone }: Repeated, tests: Tests): Promise<Rerun> {
  return isAlone ? tests.runAlone(test) : toRerun(await tests.runFiles([test]), test);
}

function blameFor(result: PairedResult): Blame {
  const { suspect, control } = result;
  if (control.failed > 0) return { introduced: false, evidence: 'It fails on the base too.' };
  if (result.verdict === 'control did not pass' && control.runs === 0) return NEW_TEST;
  const counts = `Side by side, it failed ${suspect.failed} of ${plural(suspect.runs, 'more run')} here, and none of ${control.runs} on the base`;
  return result.verdict === 'differ'
    ? { introduced: true, evidence: `${counts}.` }
    : { introduced: null, evidence: `${counts}, which is too few to tell whether it was unstable before.` };
}

// Finds the culprit, the commit that broke a test, by bisecting the history.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { shortSha } from '../report/text.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import type { Git } from '../system/git.ts';
import { groupBy } from '../system/groups.ts';
import { failedIn } from './cases.ts';
import { CommitHistory } from './history.ts';
import { timeBox } from './reruns.ts';
import { type OpenCommit, testCommit } from './test-commit.ts';

const TIME_MS = 5 * MINUTE;

export interface CulpritOptions {
  /** The run in which the failures were seen. */
  run: TestRun;
  head: string;
  /** `run` was made in a fresh checkout of `head`, so that commit need not be set up and tried again. */
  seenAtHead?: boolean;
  /** The full hash of a commit on which nothing real failed. It is ignored unless it is a first-parent ancestor. */
  lastGreen: string | null;
  /** Used only to read the history. */
  git: Git;
  open: OpenCommit;
  /** Fetches this many more commits into a shallow clone. */
  deepen: (commits: number) => Promise<void>;
  progress: Progress;
  timeMs?: number;
  now?: () => number;
}

/** One test's search. Commits are counted backwards from the head, which is 0. */
interface Bisection {
  test: TestCase;
  /** The oldest commit on which it is known to fail, or -1. */
  failing: number;
  /** The newest commit known to be from before the failure. */
  before: number;
  unusable: Set<number>;
  end?: { culprit: string } | { whyNot: string };
}

/** The usable commit nearest to the middle of the remaining range. */
function middleOf({ failing, before, unusable }: Bisection): number | undefined {
  const middle = (failing + before) / 2;
  return Array.from({ length: before - failing - 1 }, (_, offset) => failing + 1 + offset)
    .filter((index) => !unusable.has(index))
    .sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))[0];
}

/** The commit to try next, or how the search ends. */
async function nextStep(
  search: Bisection,
  history: CommitHistory,
  lastGreen: string | null,
): Promise<number | Bisection['end']> {
  const { failing, before, unusable } = search;
  // The failure may come from uncommitted changes, or from this one checkout.
  if (before === 0 || unusable.has(0)) return { whyNot: 'a fresh checkout of the commit does not show the failure' };
  if (failing < 0) return 0;
  if (before === failing + 1) return { culprit: `${history.commits[failing]}` };
  if (Number.isFinite(before)) return middleOf(search) ?? { whyNot: 'the commits around it could not be tested' };

  const lastGreenIndex = history.commits.indexOf(lastGreen ?? '');
  if (lastGreenIndex >= 0 && lastGreenIndex <= failing) {
    return { whyNot: 'the last green commit now fails too, so the cause may be outside the repository' };
  }
  if (lastGreenIndex >= 0 && !unusable.has(lastGreenIndex)) return lastGreenIndex;
  const oldest = Math.max(failing, ...unusable);
  const next = await history.fetchUpTo(2 * oldest + 1);
  if (next > oldest) return next;
  // Old commits often cannot be set up any more, and doubling the distance may have skipped usable ones.
  const unusableBehind = [...unusable].filter((index) => index > failing);
  const skipped = middleOf({ ...search, before: Math.min(...unusableBehind, oldest + 1) });
  return skipped ?? { whyNot: 'no commit from before the failure was found' };
}

/** Checks the commit out once, for all the searches whose range contains it. */
async function tryCommit(
  index: number,
  commit: string,
  searches: readonly Bisection[],
  { open, progress }: CulpritOptions,
): Promise<void> {
  progress.note(`Trying ${shortSha(commit)}.`);
  const undecided = searches.filter(({ end, failing, before }) => !end && failing < index && index < before);
  const tests = undecided.map(({ test }) => test);
  const states = await testCommit(open, commit, tests);
  for (const search of undecided) {
    const state = states.get(search.test.id) ?? 'unknown';
    if (state === 'unknown') search.unusable.add(index);
    else search[state] = index;
  }
}

async function searchAll(searches: readonly Bisection[], options: CulpritOptions): Promise<void> {
  const { head, git, deepen, lastGreen, timeMs = TIME_MS, now = Date.now } = options;
  const expired = timeBox(now, timeMs);
  const history = await CommitHistory.of(head, git, deepen);
  for (const search of searches) {
    while (!search.end) {
      const step = await nextStep(search, history, lastGreen);
      if (typeof step !== 'number') search.end = step;
      else if (expired()) search.end = { whyNot: 'time ran out' };
      else await tryCommit(step, `${history.commits[step]}`, searches, options);
    }
  }
}

/** Sets `culprit` on each real failure that fails on some commit and not on its first parent. */
export async function findCulprits(
  failures: readonly Failure[],
  options: CulpritOptions,
): Promise<{ failures: Failure[]; notes: string[] }> {
  const real = new Set(failures.filter((failure) => failure.class === 'real').map(({ id }) => id));
  const failing = options.seenAtHead ? 0 : -1;
  const searches = failedIn(options.run)
    .filter(({ id }) => real.has(id))
    .map((test): Bisection => ({ test, failing, before: Number.POSITIVE_INFINITY, unusable: new Set() }));
  if (searches.length === 0) return { failures: [...failures], notes: [] };

  options.progress.phase('Looking for the commit that broke it');
  try {
    await searchAll(searches, options);
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    for (const search of searches) search.end ??= { whyNot: `the history could not be read (${error.message})` };
  }

  const culprits = new Map(searches.map(({ test, end }) => [test.id, end && 'culprit' in end ? end.culprit : null]));
  const misses = searches.flatMap(({ test, end }) => (end && 'whyNot' in end ? [{ name: test.name, ...end }] : []));
  const notes = groupBy(misses, ({ whyNot }) => whyNot).map(([first, ...more]) => {
    const others = more.length > 0 ? ` and ${more.length} more` : '';
    return `The culprit was not found for ${first?.name}${others}: ${first?.whyNot}.`;
  });
  return { failures: failures.map((failure) => ({ ...failure, culprit: culprits.get(failure.id) ?? null })), notes };
}

// The commit that broke a test.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { shortSha } from '../report/text.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import type { Git } from '../system/git.ts';
import { groupBy } from '../system/groups.ts';
import { failedIn } from './cases.ts';
import { History } from './history.ts';
import { type OpenCommit, probe } from './probe.ts';
import { timeBox } from './reruns.ts';

const TIME_MS = 5 * MINUTE;

export interface CulpritOptions {
  /** The run in which the failures were seen. */
  run: TestRun;
  head: string;
  /** `run` was made in a fresh checkout of `head`, so that commit need not be set up and tried again. */
  seenAtHead?: boolean;
  /** The full hash of a commit on which nothing real failed. It is ignored unless it is a first-parent ancestor. */
  lastGreen: string | null;
  /** Only read. */
  git: Git;
  open: OpenCommit;
  /** Fetches this many more commits into a shallow clone. */
  deepen: (commits: number) => Promise<void>;
  progress: Progress;
  timeMs?: number;
  now?: () => number;
}

/** One test's search. Commits are counted backwards from the head, which is 0. */
interface Search {
  test: TestCase;
  /** The oldest commit on which it is known to fail, or -1. */
  failing: number;
  /** The newest commit known to be from before the failure. */
  before: number;
  unusable: Set<number>;
  end?: { culprit: string } | { whyNot: string };
}

/** The usable commit nearest to the middle of what is still open. */
function middleOf({ failing, before, unusable }: Search): number | undefined {
  const middle = (failing + before) / 2;
  return Array.from({ length: before - failing - 1 }, (_, offset) => failing + 1 + offset)
    .filter((index) => !unusable.has(index))
    .sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))[0];
}

/** The commit to try next, or how the search ends. */
async function nextStep(search: Search, history: History, lastGreen: string | null): Promise<number | Search['end']> {
  const { failing, before, unusable } = search;
  // The failure may come from uncommitted changes, or from this one checkout.
  if (before === 0 || unusable.has(0)) return { whyNot: 'a fresh checkout of the commit does not show the failure' };
  if (failing < 0) return 0;
  if (before === failing + 1) return { culprit: `${history.commits[failing]}` };
  if (Number.isFinite(before)) return middleOf(search) ?? { whyNot: 'the commits around it could not be tested' };

  const green = history.commits.indexOf(lastGreen ?? '');
  if (green >= 0 && green <= failing) {
    return { whyNot: 'the last green commit now fails too, so the cause may be outside the repository' };
  }
  if (green >= 0 && !unusable.has(green)) return green;
  const oldest = Math.max(failing, ...unusable);
  const next = await history.reach(2 * oldest + 1);
  if (next > oldest) return next;
  // Old commits often cannot be set up any more, and the leap to them may have passed over good ones.
  const unusableBehind = [...unusable].filter((index) => index > failing);
  const skipped = middleOf({ ...search, before: Math.min(...unusableBehind, oldest + 1) });
  return skipped ?? { whyNot: 'no commit from before the failure was found' };
}

/** One checkout serves every search that has yet to decide on this commit. */
async function tryCommit(
  index: number,
  commit: string,
  searches: readonly Search[],
  { open, progress }: CulpritOptions,
): Promise<void> {
  progress.note(`Trying ${shortSha(commit)}.`);
  const served = searches.filter(({ end, failing, before }) => !end && failing < index && index < before);
  const tests = served.map(({ test }) => test);
  const findings = await probe(open, commit, tests);
  for (const search of served) {
    const finding = findings.get(search.test.id) ?? 'unknown';
    if (finding === 'unknown') search.unusable.add(index);
    else search[finding] = index;
  }
}

async function searchAll(searches: readonly Search[], options: CulpritOptions): Promise<void> {
  const { head, git, deepen, lastGreen, timeMs = TIME_MS, now = Date.now } = options;
  const expired = timeBox(now, timeMs);
  const history = await History.of(head, git, deepen);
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
    .map((test): Search => ({ test, failing, before: Number.POSITIVE_INFINITY, unusable: new Set() }));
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

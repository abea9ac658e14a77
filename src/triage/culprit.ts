// Runs failing tests on earlier commits: first on the last green one, then by bisection to the commit that broke each.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import { shortSha } from '../report/text.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import type { Git } from '../system/git.ts';
import { CommitHistory } from './history.ts';
import { type TimeBox, timeBox } from './reruns.ts';
import { type OpenCommit, type StateAtCommit, testCommit } from './test-commit.ts';

const TIME_MS = 5 * MINUTE;

export interface HistoryOptions {
  /** The run in which the failures were seen. */
  run: TestRun;
  head: string;
  /** `run` was made in a fresh checkout of `head`, so that commit need not be set up and tried again. */
  seenAtHead?: boolean;
  /** The dependencies that are installed where `run` was made. */
  installedNow(): Promise<string | null>;
  /** The full hash of a commit on which nothing failed. It need not be an ancestor. */
  lastGreen: string | null;
  /** Used only to read the history. */
  git: Git;
  open: OpenCommit;
  /** Fetches this many more commits into a shallow clone. */
  deepen: (commits: number) => Promise<void>;
  /** Fetches a commit that the clone may lack. */
  fetch: (commit: string) => Promise<void>;
  progress: Progress;
  timeMs?: number;
  /** In place of `timeMs`. */
  expired?: TimeBox;
  /** In place of the usual runs, for a search for one test. */
  stateAt?(commit: string): Promise<StateAtCommit>;
  now?: () => number;
}

/** `whyNot` says why the search ended without a commit. */
export type HistoryFinding =
  | { kind: 'passed-earlier'; passesOn: string; culprit: string | null; whyNot?: string }
  /** `installed` is what a set-up of the green commit installs today. */
  | { kind: 'green-fails'; installed: string | null }
  /** `added` is the commit since which the test exists. `sinceGreen`: it did not run on the last green commit. */
  | { kind: 'never-passed'; added: string | null; sinceGreen: boolean; whyNot?: string }
  | { kind: 'not-in-commit'; whyNot: string };

/** One test's search. Commits are counted backwards from the head, which is 0. */
interface Bisection {
  test: TestCase;
  /** The oldest commit on which it is known to fail, or -1. */
  failing: number;
  /** The newest commit known to be from before the failure: the test passes there, or is absent. */
  before: number;
  passesOn?: string;
  /** It fails on a last green commit that is not in this history. */
  failsElsewhere?: boolean;
  unusable: Set<number>;
  /** Set once no further commit is worth trying. */
  end?: { whyNot?: string };
}

/** What each test's history shows, by its id. */
export async function searchHistory(
  tests: readonly TestCase[],
  options: HistoryOptions,
): Promise<Map<string, HistoryFinding>> {
  options.progress.phase('Trying earlier commits');
  const search = new HistorySearch(tests, await CommitHistory.of(options.head, options.git, options.deepen), options);
  await search.run();
  return search.findings();
}

class HistorySearch {
  private readonly bisections: Bisection[];
  /** The last green commit's place in the history, or -1. */
  private green = -1;
  private installedOnGreen?: string | null;

  constructor(
    tests: readonly TestCase[],
    private readonly history: CommitHistory,
    private readonly options: HistoryOptions,
  ) {
    const failing = options.seenAtHead ? 0 : -1;
    this.bisections = tests.map((test) => ({ test, failing, before: Number.POSITIVE_INFINITY, unusable: new Set() }));
  }

  async run(): Promise<void> {
    const { lastGreen, timeMs = TIME_MS, now = Date.now } = this.options;
    try {
      if (lastGreen) this.green = await this.history.find(lastGreen);
      if (lastGreen && this.green < 0 && !this.options.stateAt) await this.tryGreenElsewhere(lastGreen);
      const expired = this.options.expired ?? timeBox(now, timeMs);
      for (const bisection of this.bisections) {
        while (!bisection.end) {
          const step = await this.nextStep(bisection);
          if (typeof step !== 'number') bisection.end = step;
          // The last green commit decides whether money is spent, so it is tried however long it takes.
          else if (expired() && step !== this.green) bisection.end = { whyNot: 'time ran out' };
          else await this.tryCommit(step);
        }
      }
    } catch (error) {
      if (!(error instanceof LeashError)) throw error;
      for (const each of this.bisections) each.end ??= { whyNot: `the history could not be read (${error.message})` };
    }
  }

  async findings(): Promise<Map<string, HistoryFinding>> {
    const found = new Map<string, HistoryFinding>();
    for (const bisection of this.bisections) found.set(bisection.test.id, await this.findingOf(bisection));
    return found;
  }

  private async findingOf({ failing, before, passesOn, failsElsewhere, end }: Bisection): Promise<HistoryFinding> {
    const whyNot = end?.whyNot;
    if (before === 0)
      return { kind: 'not-in-commit', whyNot: 'a fresh checkout of the commit does not show the failure' };
    if (failsElsewhere || this.failsOnGreen(failing)) {
      // Untried only if the green commit is the very one that failed.
      const installed = this.installedOnGreen === undefined ? await this.options.installedNow() : this.installedOnGreen;
      return { kind: 'green-fails', installed };
    }
    const first = before === failing + 1 ? `${this.history.commits[failing]}` : null;
    if (passesOn) return { kind: 'passed-earlier', passesOn, culprit: first, whyNot };
    return { kind: 'never-passed', added: first, sinceGreen: before <= this.green, whyNot };
  }

  private failsOnGreen(failing: number): boolean {
    return this.green >= 0 && this.green <= failing;
  }

  /** The commit to try next, or how the search ends. */
  private async nextStep(bisection: Bisection): Promise<number | Bisection['end']> {
    const { failing, before, unusable } = bisection;
    if (unusable.has(0)) return { whyNot: 'a fresh checkout of the commit could not be tested' };
    if (before === failing + 1 || this.failsOnGreen(failing)) return {};
    if (failing < 0) return 0;
    if (Number.isFinite(before)) return middleOf(bisection) ?? { whyNot: 'the commits around it could not be tested' };
    if (this.green >= 0 && !unusable.has(this.green)) return this.green;

    const oldest = Math.max(failing, ...unusable);
    const next = await this.history.fetchUpTo(2 * oldest + 1);
    if (next > oldest) return next;
    // Old commits often cannot be set up any more, and doubling the distance may have skipped usable ones.
    const unusableBehind = [...unusable].filter((index) => index > failing);
    const skipped = middleOf({ ...bisection, before: Math.min(...unusableBehind, oldest + 1) });
    return skipped ?? { whyNot: 'no commit from before the failure was found' };
  }

  /** The default branch may have moved on since this branch left it. Its green commit can still show an outage. */
  private async tryGreenElsewhere(commit: string): Promise<void> {
    const { open, fetch, progress } = this.options;
    progress.note(`Trying ${shortSha(commit)}.`);
    const fetchAndOpen: OpenCommit = () => fetch(commit).then(() => open(commit));
    const tests = this.bisections.map(({ test }) => test);
    const { states, installed } = await testCommit(fetchAndOpen, commit, tests);
    this.installedOnGreen = installed;
    for (const bisection of this.bisections.filter(({ test }) => states.get(test.id) === 'failing')) {
      bisection.failsElsewhere = true;
      bisection.end = {};
    }
  }

  /** Checks the commit out once, for all the tests whose range contains it. */
  private async tryCommit(index: number): Promise<void> {
    const commit = `${this.history.commits[index]}`;
    this.options.progress.note(`Trying ${shortSha(commit)}.`);
    const undecided = this.bisections.filter(({ end, failing, before }) => !end && failing < index && index < before);
    const { states, installed } = await this.statesAt(
      commit,
      undecided.map(({ test }) => test),
    );
    if (index === this.green) this.installedOnGreen = installed;
    for (const bisection of undecided) {
      const state = states.get(bisection.test.id) ?? 'unknown';
      if (state === 'unknown') bisection.unusable.add(index);
      else if (state === 'failing') bisection.failing = index;
      else bisection.before = index;
      if (state === 'passes') bisection.passesOn = commit;
    }
  }

  private async statesAt(commit: string, tests: readonly TestCase[]): ReturnType<typeof testCommit> {
    const { stateAt, open } = this.options;
    if (!stateAt) return testCommit(open, commit, tests);
    const state = await stateAt(commit);
    return { states: new Map(tests.map(({ id }) => [id, state])), installed: null };
  }
}

/** The usable commit nearest to the middle of the remaining range. */
function middleOf({ failing, before, unusable }: Bisection): number | undefined {
  const middle = (failing + before) / 2;
  return Array.from({ length: before - failing - 1 }, (_, offset) => failing + 1 + offset)
    .filter((index) => !unusable.has(index))
    .sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))[0];
}

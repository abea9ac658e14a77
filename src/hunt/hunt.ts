// Reruns a suite in varied conditions to find unstable tests. Its time goes by turns to looking for failures and to
// explaining them.
import { MINUTE, SECOND } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure, Report } from '../report/report.ts';
import type { Tests } from '../runners/tests.ts';
import { Interrupted, LeashError } from '../system/errors.ts';
import { countsOf, requireTests } from '../triage/cases.ts';
import { OutOfTime } from '../triage/reruns.ts';
import { ALONE, ORDINARY } from './causes.ts';
import { coverageNotes } from './coverage.ts';
import { type ExperimentContext, Experiments } from './experiments.ts';
import { findingOf } from './findings.ts';
import type { Suspect } from './results.ts';
import { Hung, type RunLimit } from './run-limit.ts';
import { HuntRuns } from './runs.ts';
import { SuiteSearch } from './suite-search.ts';

const DEFAULT_RUNS = 200;
const DEFAULT_TIME = { least: 2 * MINUTE, suites: 10, most: 30 * MINUTE };
/** A command that is ended has this long to go. */
const ENDING_MS = 2 * SECOND;
/** The suite is not started again in this last part of the time, so that what it finds can still be explained. */
const KEPT_FOR_EXPLAINING = 0.1;
/** Running each test alone gets this much time, for each second of the suite's. */
const ALONE_SHARE = 0.25;
/** From this many failures in one run on, comparing whole runs is cheaper than looking at each test. */
const MANY_FAILURES = 6;

export interface HuntOptions {
  /** The most runs of the suite that look for failures. Those that explain a failure come on top. */
  runs?: number;
  timeMs?: number;
  progress: Progress;
  now?: () => number;
  random?: () => number;
}

export interface Hunt {
  /** Of the first run. */
  counts: Report['tests'];
  failures: Failure[];
  notes: string[];
  /** What ended it early. The findings are those up to then. */
  interruption?: Interrupted;
}

/** Throws if the suite runs no tests, or does not end once in the time. */
export async function hunt(testsWithin: (limit: RunLimit) => Tests, options: HuntOptions): Promise<Hunt> {
  const { timeMs, progress, now = Date.now, random = Math.random } = options;
  const start = now();
  const endAfter = (ms: number): number => start + ms - Math.min(ENDING_MS, ms / 10);
  const limit = { deadline: endAfter(timeMs ?? DEFAULT_TIME.most), hangMs: Number.POSITIVE_INFINITY };
  const runs = new HuntRuns(testsWithin(limit), limit, now);

  progress.phase('Hunting for unstable tests');
  const findLeftovers = await runs.tests.recordFiles?.().catch(explainFirstRun);
  const first = await runs.runAll({}).catch(explainFirstRun);
  requireTests(first);
  if (timeMs === undefined && options.runs === undefined) {
    const wanted = Math.max(DEFAULT_TIME.least, DEFAULT_TIME.suites * (now() - start));
    limit.deadline = Math.min(limit.deadline, endAfter(wanted));
  }

  const search = new SuiteSearch(runs, first, progress, random);
  const mostRuns = options.runs ?? (timeMs === undefined ? DEFAULT_RUNS : Number.POSITIVE_INFINITY);
  const turns = new HuntTurns({ runs, progress, findLeftovers, knownPolluters: new Set() }, search, mostRuns);
  const interruption = await turns.takeAll().catch((error: unknown) => {
    if (error instanceof Interrupted) return error;
    throw error;
  });

  const bad = search.badRuns();
  const findings = [...runs.results.suspects.values()].map((suspect) => findingOf(suspect, runs.tests));
  return {
    counts: countsOf(first),
    failures: [...findings, ...bad.failures],
    notes: [...(first.notes ?? []), ...bad.notes, ...turns.notes, ...coverageNotes(search, now() - start)],
    interruption,
  };
}

function explainFirstRun(error: unknown): never {
  if (!(error instanceof OutOfTime)) throw error;
  throw new LeashError(
    'The suite did not end even once in the time that the hunt had. Give it more time, or see whether a test hangs.',
  );
}

type Work = 'suite' | 'alone' | 'explain';

class HuntTurns {
  readonly notes: string[] = [];
  private readonly spentMs: Record<Work, number> = { suite: 0, alone: 0, explain: 0 };
  private readonly explained = new Set<Suspect>();
  private readonly runsExplainedTogether = new Set<Suspect['run']>();
  private readonly wholeMs: number;
  private isSuiteOutOfTime = false;

  constructor(
    private readonly context: ExperimentContext,
    private readonly search: SuiteSearch,
    private readonly mostRuns: number,
  ) {
    this.wholeMs = context.runs.leftMs();
  }

  async takeAll(): Promise<undefined> {
    const { runs } = this.context;
    for (let work = this.next(); work; work = this.next()) {
      const start = runs.now();
      const [suspect] = this.waiting();
      const name = (work === 'alone' ? this.search.notYetAlone[0] : suspect?.test)?.name;
      try {
        if (work === 'suite') await this.search.runSuite();
        else if (work === 'alone') await this.search.runNextAlone();
        else if (suspect) await this.explain(suspect);
      } catch (error) {
        if (error instanceof Hung) this.notes.push(`A rerun of ${name} took far longer than usual, and was ended.`);
        else if (!(error instanceof OutOfTime)) throw error;
        this.isSuiteOutOfTime ||= work === 'suite';
      }
      this.spentMs[work] += runs.now() - start;
      if (work === 'explain' && suspect) this.announce(suspect);
    }
  }

  private next(): Work | null {
    const { search, spentMs } = this;
    const { runs } = this.context;
    const leftMs = runs.leftMs();
    if (leftMs <= 0) return null;
    const hasRunsLeft = search.mayRunSuite(this.mostRuns);
    const keptMs = Math.min(this.wholeMs * KEPT_FOR_EXPLAINING, 20 * runs.expectedMs(ALONE));
    const maySearch = hasRunsLeft && !this.isSuiteOutOfTime && runs.expectedMs(ORDINARY) < leftMs - keptMs;
    // The reversed run finds the most, so it waits for nothing.
    if (maySearch && spentMs.suite === 0) return 'suite';
    const isExplainingDue = spentMs.explain <= spentMs.suite + spentMs.alone || leftMs < this.wholeMs / 2;
    if (this.waiting().length > 0 && (isExplainingDue || !maySearch)) return 'explain';
    const isAloneDue = spentMs.alone < spentMs.suite * ALONE_SHARE || (hasRunsLeft && !maySearch);
    if (search.notYetAlone.length > 0 && isAloneDue && runs.expectedMs(ALONE) < leftMs) return 'alone';
    return maySearch ? 'suite' : null;
  }

  /** A test that has never passed needs no explanation yet. Files take turns, since one file's failures often share a cause. */
  private waiting(): Suspect[] {
    const all = [...this.context.runs.results.suspects.values()];
    const explainedFiles = new Set([...this.explained].map(({ test }) => test.file));
    const rank = ({ test }: Suspect): number => Number(explainedFiles.has(test.file));
    return all.filter((suspect) => suspect.hasPassed && !this.explained.has(suspect)).sort((a, b) => rank(a) - rank(b));
  }

  private async explain(suspect: Suspect): Promise<void> {
    const { context } = this;
    const others = this.waiting().filter((other) => other !== suspect);
    this.explained.add(suspect);
    context.progress.note(`${suspect.test.name} has both passed and failed. Looking for the cause.`);
    const experiments = new Experiments(context, suspect, context.runs.leftMs() * (others.length > 0 ? 0.5 : 0.8));
    const isOneOfMany = others.filter(({ run }) => run === suspect.run).length + 1 >= MANY_FAILURES;
    if (isOneOfMany && !this.runsExplainedTogether.has(suspect.run)) {
      this.runsExplainedTogether.add(suspect.run);
      await experiments.explainTogether();
    }
    await experiments.explain();
  }

  private announce(suspect: Suspect): void {
    const finding = findingOf(suspect, this.context.runs.tests);
    this.context.progress.note(`${finding.name} is ${finding.class}. ${finding.evidence}`);
  }
}

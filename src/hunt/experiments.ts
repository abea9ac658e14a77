// Chooses the runs that may explain why a test failed. The cheap ones come first: alone, then with its file, then in the
// suite. What they show is read from the results, so they can be cut off at any point.
import { type Condition, isPlain } from '../report/condition.ts';
import type { Progress } from '../report/progress.ts';
import type { Rate } from '../report/rate.ts';
import type { FindLeftovers, TestRun } from '../runners/tests.ts';
import { RERUNS_TO_BE_REAL } from '../triage/confirm.ts';
import { OutOfTime, type TimeBox, timeBox } from '../triage/reruns.ts';
import {
  ALONE,
  type Cause,
  controlsOf,
  findCause,
  hasFailedAlone,
  isShown,
  ORDINARY,
  onlyPassInCondition,
  SMALL_CHANCE,
  WITH_FILE,
} from './causes.ts';
import { partsOf } from './conditions.ts';
import { afterPolluter } from './polluters.ts';
import { runOnce } from './reproduction.ts';
import { isSameMode, type RunMode, rateIn, type Suspect } from './results.ts';
import type { HuntRuns } from './runs.ts';

const FAILURES_IN_A_ROW = 4;
const MOST_RUNS_ON_A_SIDE = 16;
/** For a failure that does not come back at once. */
const RETRIES = 10;
const RETRIES_SHARE_OF_TIME = 0.1;
/** A test that both passes and fails alone is flaky whatever else is found, so it gets only this much of its time. */
const SHARE_IF_FLAKY_ALONE = 0.25;
/** Runs are cheap if the time that is left holds this many pairs. */
const CHEAP_PAIRS = 15;
const PASSES_IN_CONDITION = 2;
const ROUNDS_IN_COPIES = 3;

export interface ExperimentContext {
  runs: HuntRuns;
  progress: Progress;
  findLeftovers?: FindLeftovers;
  knownPolluters: Set<string>;
}

export class Experiments {
  private readonly expired: TimeBox;
  private readonly canRunAlone: boolean;

  constructor(
    private readonly context: ExperimentContext,
    private readonly suspect: Suspect,
    timeMs: number,
  ) {
    const { now, tests } = context.runs;
    const [isOver, isShareOver] = [timeBox(now, timeMs), timeBox(now, timeMs * SHARE_IF_FLAKY_ALONE)];
    this.expired = () => {
      const { failed, runs } = rateIn(suspect, ALONE);
      return isOver() || (failed > 0 && failed < runs && isShareOver());
    };
    this.canRunAlone = suspect.test.kind === 'test' && tests.traitsOf(suspect.test).selectsOne;
  }

  /** Rejects with `OutOfTime` or `Hung`. */
  async explain(): Promise<void> {
    if (this.canRunAlone && (await this.keepsFailing(ALONE))) return this.explainFailingAlone();
    const { runs } = this.context;
    const retriesExpired = timeBox(runs.now, runs.leftMs() * RETRIES_SHARE_OF_TIME);
    let open = this.modesToTry();
    for (let round = 0; round <= RETRIES && (round === 0 || !retriesExpired()); round++) {
      for (const mode of open) {
        const { failed, ran, run } = await this.run(mode);
        if (failed && (await this.narrow(mode, run))) return;
        if (failed || !ran || mode.scope === 'suite') open = open.filter((other) => other !== mode);
      }
      // These measure the rate of a test that fails by chance.
      if (this.canRunAlone) await this.run(ALONE);
    }
  }

  /** One run of the suite in this order explains all the tests that failed in it, if not by their polluters. */
  async explainTogether(): Promise<void> {
    const { order } = this.suspect.origin.condition;
    const mode: RunMode = { scope: 'suite', condition: { order } };
    if (order && (await this.run(mode)).failed) await this.compare({ mode, control: ORDINARY });
  }

  private modesToTry(): RunMode[] {
    const { test, origin } = this.suspect;
    const { order, ...others } = origin.condition;
    const ordered = order ? { order } : {};
    const hasFileRuns = origin.scope !== 'alone' && this.context.runs.tests.traitsOf(test).selectsOne;
    const modes: (RunMode | false)[] = [
      this.canRunAlone && !isPlain(others) && { scope: 'alone', condition: others },
      hasFileRuns && { scope: 'file', condition: order ? ordered : others },
      origin.scope === 'suite' && order !== undefined && !isPlain(others) && { scope: 'suite', condition: ordered },
      origin.scope === 'suite' && origin,
    ];
    return modes.filter((mode) => mode !== false);
  }

  /** The test has failed again in `mode`. True if a cause has now been shown. */
  private async narrow(mode: RunMode, run?: TestRun): Promise<boolean> {
    const parts = partsOf(mode.condition);
    for (const condition of parts.length > 1 ? parts : []) {
      const again = await this.run({ ...mode, condition });
      if (again.failed && (await this.narrow({ ...mode, condition }, again.run))) return true;
    }
    const isAboutOrder = parts.every(({ order }) => order !== undefined);
    const onlyPassesAlone = this.canRunAlone && !hasFailedAlone(this.suspect);
    if (run && isAboutOrder && onlyPassesAlone && (await this.findPolluter(mode, run))) return true;

    const [control = ORDINARY] = controlsOf(mode);
    if (isSameMode(control, ALONE) && !this.canRunAlone) return false;
    // If it fails without the condition too, it may be the other tests that break it.
    if (!isPlain(mode.condition) && mode.scope !== 'alone') {
      const plain = await this.run(control);
      if (plain.failed && (await this.narrow(control, plain.run))) return true;
    }
    await this.compare({ mode, control });
    return findCause(this.suspect) !== undefined;
  }

  private async findPolluter(mode: RunMode, run: TestRun): Promise<boolean> {
    const { runs, progress, knownPolluters: known } = this.context;
    const search = { tests: runs.tests, progress, known, expired: this.expired };
    const found = await afterPolluter({ ...mode, test: this.suspect.test }, run, search);
    if (found) this.suspect.afterPolluter = found;
    return found !== null;
  }

  /** It may need an earlier test, or trip over what its first run left behind. */
  private async explainFailingAlone(): Promise<void> {
    for (const control of [WITH_FILE, ORDINARY]) {
      if (!(await this.run(control)).failed) return this.compare({ mode: ALONE, control });
    }
    if (onlyPassInCondition(this.suspect)) return this.checkThatItNeedsCondition();
    const leftovers = await this.context.findLeftovers?.();
    if (!leftovers) return;
    const setting = { ...ALONE, test: this.suspect.test };
    for (let round = 0; round < ROUNDS_IN_COPIES; round++) {
      if (this.expired() || (await runOnce(leftovers.without, setting)).result !== 'pass') return;
      // A copy has another path and no `.git`. If that is what helped, the test passes with the leftovers too.
      if ((await runOnce(leftovers.with, setting)).result !== 'fail') return;
    }
    this.suspect.failsOnLeftovers = true;
  }

  /** A test that fails most of the time may have passed in that condition by luck. */
  private async checkThatItNeedsCondition(): Promise<void> {
    await this.keepsFailing(ALONE, RERUNS_TO_BE_REAL);
    for (let count = 0; count < PASSES_IN_CONDITION; count++) {
      const pass = onlyPassInCondition(this.suspect);
      if (pass) await this.run({ scope: pass.scope, condition: pass.condition });
    }
  }

  /** Gives both sides the same time, until the cause is shown or looks unlikely. */
  private async compare(cause: Cause): Promise<void> {
    const { suspect } = this;
    const { runs } = this.context;
    const { mode, control } = cause;
    const usedMs = (side: RunMode): number => (rateIn(suspect, side).runs + 1) * (runs.expectedMs(side) + 1);
    const isCheap = CHEAP_PAIRS * (runs.expectedMs(mode) + runs.expectedMs(control)) < runs.leftMs();
    const chance = isCheap ? SMALL_CHANCE : undefined;
    for (let count = 0; count < 2 * MOST_RUNS_ON_A_SIDE && !isShown(suspect, cause, chance); count++) {
      const [there, without] = [rateIn(suspect, mode), rateIn(suspect, control)];
      if (looksAlike(there, without, mode.condition)) return;
      const isControlDue = count === 0 || there.runs >= MOST_RUNS_ON_A_SIDE || usedMs(control) < usedMs(mode);
      if (!(await this.run(isControlDue ? control : mode)).ran) return;
    }
  }

  private async keepsFailing(mode: RunMode, inARow = FAILURES_IN_A_ROW): Promise<boolean> {
    for (;;) {
      const { failed, runs } = rateIn(this.suspect, mode);
      if (failed < runs || failed >= inARow) return failed === runs;
      if (!(await this.run(mode)).ran) return false;
    }
  }

  private run(mode: RunMode): ReturnType<HuntRuns['runOne']> {
    if (this.expired()) throw new OutOfTime();
    return this.context.runs.runOne(this.suspect.test, mode);
  }
}

/** An ordinary run has a random hash seed and may meet some load, so with those the control may fail too. */
function looksAlike(there: Rate, without: Rate, { hashSeed, cpuLoad }: Condition): boolean {
  if (cpuLoad) return without.failed >= 2 && 2 * without.failed * there.runs > there.failed * without.runs;
  return there.failed < there.runs || (without.failed > 0 && hashSeed === undefined);
}

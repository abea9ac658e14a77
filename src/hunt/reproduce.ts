// Finds the setting in which one test fails most often for each second of running. Each run goes to the setting that
// would be best if that run failed. So settings share the time equally until one fails, and a slow one gets few runs.
import { formatDuration } from '../config/duration.ts';
import { type Condition, isPlain } from '../report/condition.ts';
import type { Progress } from '../report/progress.ts';
import type { Rate } from '../report/rate.ts';
import { plural } from '../report/text.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { resultIn } from '../triage/cases.ts';
import { RERUNS_TO_BE_REAL } from '../triage/confirm.ts';
import { newSeed, timeZoneFor } from './conditions.ts';
import { knownSettings, type WantedTest } from './known-settings.ts';
import { afterPolluter } from './polluters.ts';
import { commandOf, type Reproduction, runOnce, type Setting } from './reproduction.ts';

const FAILURES_WANTED = 4;
/** A setting in which the test has failed before gets this many times the share of the others. */
const HEAD_START = 4;
const OUTPUT_KEPT = 2000;

export interface ReproductionSearch {
  /** An ordinary run of the suite in this checkout, and how long it took. */
  run: TestRun;
  suiteMs: number;
  /** No run starts that, going by the earlier ones, would end later. */
  deadline: number;
  progress: Progress;
  now?: () => number;
  random?: () => number;
}

export type ReproductionResult =
  | { verdict: 'reproduced'; reproduction: Reproduction }
  | { verdict: 'not in the suite' | 'did not fail' | 'always fails'; reason: string };

interface CandidateSetting {
  setting: Setting;
  rate: Rate;
  spentMs: number;
  share: number;
  /** Gives another condition for each run. One that fails becomes a candidate of its own. */
  draw?: () => Condition;
  message?: string;
}

export async function findReproduction(
  tests: Tests,
  wanted: WantedTest,
  search: ReproductionSearch,
): Promise<ReproductionResult> {
  const found = knownSettings(wanted, search.run);
  if (found.length === 0) return { verdict: 'not in the suite', reason: 'It did not run with the suite.' };
  return new SettingSearch(tests, { now: Date.now, random: Math.random, ...search }).search(found);
}

class SettingSearch {
  private all: CandidateSetting[] = [];
  private readonly lastMs = new Map<Setting['scope'], number>();
  private readonly passingOutput = new Map<string, string>();
  private readonly searchedForPolluter = new Set<string>();

  constructor(
    private readonly tests: Tests,
    private readonly options: Required<ReproductionSearch>,
  ) {}

  async search(found: readonly Setting[]): Promise<ReproductionResult> {
    const { now } = this.options;
    const start = now();
    for (const known of found) this.addFor(known);
    for (let next = this.next(); next && !this.isSettled(next); next = this.next()) await this.try(next);

    const speed = ({ rate, spentMs }: CandidateSetting): number => (rate.failed - 0.5) / (spentMs + 1);
    const [best] = this.all.filter(({ rate }) => rate.failed > 0).toSorted((a, b) => speed(b) - speed(a));
    const runs = plural(this.runs(), 'run');
    if (!best) {
      const reason = `It did not fail in ${runs} in varied conditions, which took ${formatDuration(now() - start)}.`;
      return { verdict: 'did not fail', reason };
    }
    const passingOutput = this.passingOutput.get(best.setting.test.id);
    if (passingOutput === undefined) return { verdict: 'always fails', reason: `It never passed in ${runs}.` };
    const { setting, rate, spentMs, message = '' } = await this.withoutNeedlessCondition(best);
    const measured = { rate, runMs: spentMs / rate.runs, failingOutput: message, passingOutput };
    return {
      verdict: 'reproduced',
      reproduction: { ...setting, ...measured, command: commandOf(this.tests, setting) },
    };
  }

  private addFor(known: Setting): void {
    const { test, condition } = known;
    const { run, random } = this.options;
    if (resultIn(run, test) === 'pass') this.passingOutput.set(test.id, run.output.slice(-OUTPUT_KEPT));
    if (known.scope !== 'suite') this.add(known, HEAD_START);
    let turn = 0;
    const otherZoneAndSeed = (): Condition => ({ timeZone: timeZoneFor(turn++), hashSeed: newSeed(random) });
    const { selectsOne } = this.tests.traitsOf(test);
    for (const scope of selectsOne ? (['alone', 'file', 'suite'] as const) : (['suite'] as const)) {
      const add = (one: Condition, share = 1): CandidateSetting => this.add({ test, scope, condition: one }, share);
      if (scope !== 'alone' || !condition.order) add(condition, HEAD_START);
      add({});
      if (scope !== 'alone') add({ order: 'reversed' });
      if (scope !== 'file') add({ cpuLoad: true });
      if (scope !== 'alone') this.addDrawn(test, scope, () => ({ order: { seed: newSeed(random) } }));
      if (scope === 'alone' || !selectsOne) this.addDrawn(test, scope, otherZoneAndSeed);
    }
  }

  private add(setting: Setting, share: number): CandidateSetting {
    const keyOf = ({ test, scope, condition }: Setting): string => JSON.stringify([test.id, scope, condition]);
    const same = this.all.find((other) => !other.draw && keyOf(other.setting) === keyOf(setting));
    const candidate = same ?? { setting, share, rate: { failed: 0, runs: 0 }, spentMs: 0 };
    if (!same) this.all.push(candidate);
    return candidate;
  }

  private addDrawn(test: TestCase, scope: Setting['scope'], draw: () => Condition): void {
    this.all.push({
      setting: { test, scope, condition: {} },
      share: 1,
      rate: { failed: 0, runs: 0 },
      spentMs: 0,
      draw,
    });
  }

  private runs(): number {
    return this.all.reduce((sum, { rate }) => sum + rate.runs, 0);
  }

  private nextRunMs({ setting: { scope }, rate, spentMs }: CandidateSetting): number {
    if (rate.runs > 0) return spentMs / rate.runs;
    return this.lastMs.get(scope) ?? (scope === 'suite' ? this.options.suiteMs : (this.lastMs.get('alone') ?? 0));
  }

  private fits(candidate: CandidateSetting): boolean {
    return this.options.now() + this.nextRunMs(candidate) < this.options.deadline;
  }

  private next(): CandidateSetting | undefined {
    const untried = this.all.find((one) => one.setting.scope === 'after' && one.rate.runs === 0);
    if (untried && this.fits(untried)) return untried;
    const rateIfItFails = (one: CandidateSetting): number =>
      (one.rate.failed + one.share) / (one.spentMs + this.nextRunMs(one) + 1);
    const [best] = this.all.filter((one) => this.fits(one)).toSorted((a, b) => rateIfItFails(b) - rateIfItFails(a));
    if (!best || best.rate.failed < FAILURES_WANTED || this.passingOutput.has(best.setting.test.id)) return best;
    // It has only failed so far, and may pass in a setting that has not had a run.
    return this.all.find((one) => one.rate.runs === 0 && this.fits(one)) ?? best;
  }

  private isSettled({ setting, rate }: CandidateSetting): boolean {
    return rate.failed >= (this.passingOutput.has(setting.test.id) ? FAILURES_WANTED : RERUNS_TO_BE_REAL);
  }

  private async try(candidate: CandidateSetting): Promise<void> {
    const { now } = this.options;
    const setting = { ...candidate.setting, ...(candidate.draw && { condition: candidate.draw() }) };
    const start = now();
    const { result, message, run } = await runOnce(this.tests, setting);
    const ms = now() - start;
    this.lastMs.set(setting.scope, ms);
    if (result === 'missing' && candidate.rate.failed === 0) this.all = this.all.filter((one) => one !== candidate);
    const counted = candidate.draw && result === 'fail' ? this.add(setting, 1) : candidate;
    counted.spentMs += ms;
    counted.rate.runs++;
    if (result === 'pass' && (setting.scope === 'file' || !this.passingOutput.has(setting.test.id))) {
      this.passingOutput.set(setting.test.id, run?.output.slice(-OUTPUT_KEPT) ?? '');
    }
    if (result !== 'fail') return;
    counted.rate.failed++;
    counted.message ??= message;
    // Its file may be as quick, but does not tell a repair which other test it may change.
    if (setting.scope === 'after') this.all = this.all.filter((one) => ['alone', 'after'].includes(one.setting.scope));
    if (run && counted.rate.failed >= 2) await this.addPolluter(setting, run);
  }

  /** Searches once for each test, and not if it fails alone too. */
  private async addPolluter(setting: Setting, run: TestRun): Promise<void> {
    const { now, deadline, progress } = this.options;
    const { id } = setting.test;
    const hasNarrower = this.all.some(
      ({ setting: { test, scope }, rate }) => test.id === id && ['alone', 'after'].includes(scope) && rate.failed > 0,
    );
    if (hasNarrower || this.searchedForPolluter.has(id) || !this.tests.traitsOf(setting.test).selectsOne) return;
    this.searchedForPolluter.add(id);
    const end = (now() + deadline) / 2;
    const search = { tests: this.tests, progress, known: new Set<string>(), expired: () => now() > end };
    const narrowed = await afterPolluter(setting, run, search);
    if (!narrowed) return;
    this.all = this.all.filter((one) => one.setting.scope !== 'after' || one.setting.test.id !== id);
    this.add(narrowed, HEAD_START);
  }

  /** A condition may have won by luck. It is kept only if the test fails less than half as often without it. */
  private async withoutNeedlessCondition(best: CandidateSetting): Promise<CandidateSetting> {
    if (isPlain(best.setting.condition)) return best;
    const control = this.add({ ...best.setting, condition: {} }, 1);
    while (control.rate.runs < best.rate.runs && this.all.includes(control) && this.fits(control)) {
      await this.try(control);
    }
    const { failed, runs } = control.rate;
    return failed > 0 && (2 * failed) / runs >= best.rate.failed / best.rate.runs ? control : best;
  }
}

// Every result of a hunt, by test. A run of a file or a suite that is made for one test counts for all the others too.
import type { Rate } from '../report/rate.ts';
import { type TestCase, type TestRun, unitOf } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { keyOf } from './conditions.ts';
import type { Setting } from './reproduction.ts';

/** What runs with a test, and in which condition: a setting without its test. */
export type RunMode = Pick<Setting, 'scope' | 'condition'>;

export interface RunResult extends RunMode {
  failed: boolean;
}

/** A test that has failed at least once. */
export interface Suspect {
  /** As it was when it first failed, with that message. */
  test: TestCase;
  origin: RunMode;
  /** The run of that failure, unless it ran alone. */
  run?: TestRun;
  /** In the order of the runs. */
  results: RunResult[];
  hasPassed: boolean;
  afterPolluter?: Setting;
  failsOnLeftovers?: boolean;
}

export class Results {
  readonly suspects = new Map<string, Suspect>();
  private readonly byId = new Map<string, RunResult[]>();

  addRun(mode: RunMode, run: TestRun): void {
    const [passed, failed] = [false, true].map((failed) => ({ ...mode, failed })) as [RunResult, RunResult];
    const ran = run.cases.filter(({ status }) => status !== 'skipped');
    for (const cases of groupBy(ran, ({ id }) => id)) {
      const failure = cases.find(({ status, retried }) => status === 'failed' || retried);
      const test = failure ?? (cases[0] as TestCase);
      this.add(test, failure ? failed : passed, run);
      const suspect = this.suspects.get(test.id);
      // It passed on the runner's own retry.
      if (suspect && test.status === 'passed') suspect.hasPassed = true;
    }
    // A file has a case only when it is broken, and its id is then its unit.
    const broken = new Set(ran.filter(({ kind }) => kind === 'file').map(unitOf));
    for (const unit of new Set(ran.map(unitOf))) if (!broken.has(unit)) this.addPass(unit, passed);
  }

  add(test: TestCase, result: RunResult, run?: TestRun): void {
    if (!result.failed) {
      this.addPass(test.id, result);
      return;
    }
    const results = this.of(test.id);
    if (!this.suspects.has(test.id)) {
      const origin = { scope: result.scope, condition: result.condition };
      this.suspects.set(test.id, { test, origin, run, results, hasPassed: results.length > 0 });
    }
    results.push(result);
  }

  private addPass(id: string, result: RunResult): void {
    this.of(id).push(result);
    const suspect = this.suspects.get(id);
    if (suspect) suspect.hasPassed = true;
  }

  private of(id: string): RunResult[] {
    const results = this.byId.get(id) ?? [];
    this.byId.set(id, results);
    return results;
  }
}

export function isSameMode(a: RunMode, b: RunMode): boolean {
  return a.scope === b.scope && keyOf(a.condition) === keyOf(b.condition);
}

export function rateOf(results: readonly RunResult[]): Rate {
  return { failed: results.filter(({ failed }) => failed).length, runs: results.length };
}

export function rateIn({ results }: Suspect, mode: RunMode): Rate {
  return rateOf(results.filter((result) => isSameMode(result, mode)));
}

// Decides what it takes to run chosen tests in a chosen order: nothing, a script inside the runner, or the right seed.
// A run and the command that reproduces it both ask here, so they agree.
import type { TestOrder } from '../report/condition.ts';
import { firstOfEach, groupBy } from '../system/groups.ts';
import type { RunnerAdapter } from './runner.ts';
import { type TestCase, type TestRun, unitOf } from './tests.ts';

export interface Arrangement {
  order?: TestOrder;
  needsScripts: boolean;
}

/** One seed in n puts the right one of n tests last, so this many for each test miss less than once in 400 searches. */
const SEEDS_PER_TEST = 6;
const MAX_SEEDS = 60;
/** Where no order was asked for, seeds are tried only for so few tests that one soon fits. */
const FEW_TESTS = 3;

export function arrangementFor(order: TestOrder | undefined): Arrangement {
  return { order, needsScripts: order !== undefined };
}

/** One serves a suite in every checkout and under every condition. */
export class TestOrders {
  private usualPlaces = new Map<string, number>();
  /** What has last put a list of tests in order. */
  private readonly found = new Map<string, Arrangement>();

  constructor(private readonly runner: RunnerAdapter) {}

  /** Takes a run of the whole suite in which no order was asked for. */
  learnUsual({ cases }: TestRun): void {
    this.usualPlaces = new Map(cases.map(({ id }, place) => [id, place]));
  }

  /** The plainest way to run `tests` as they stand. `order` is for the units among them that run whole. */
  arrangementOf(tests: readonly TestCase[], order: TestOrder | undefined): Arrangement {
    const known = this.found.get(keyOf(tests, order));
    if (known) return known;
    if (this.standAsUsual(tests)) return arrangementFor(tests.some(isWhole) ? order : undefined);
    return { order: this.runner.shuffledAs || tests.some(isWhole) ? order : undefined, needsScripts: true };
  }

  /** Whether `arrangementOf` is known to give the order. */
  isExact(tests: readonly TestCase[], order: TestOrder | undefined): boolean {
    return this.found.has(keyOf(tests, order)) || this.standAsUsual(tests) || this.movesTests();
  }

  /**
   * Runs `tests`, and again in another way for as long as the report shows that the last of them did not run last.
   * Null if no seed did that.
   */
  async runInOrder(
    tests: readonly TestCase[],
    order: TestOrder | undefined,
    run: (arrangement: Arrangement) => Promise<TestRun>,
  ): Promise<TestRun | null> {
    const first = this.arrangementOf(tests, order);
    const last = tests.at(-1);
    if (!last) return run(first);
    const rivals = this.rivalsOf(last, tests, order);
    const isInOrder = ({ cases }: TestRun): boolean => {
      const place = cases.findIndex(({ id }) => id === last.id);
      return place < 0 || !cases.slice(place + 1).some(({ id }) => rivals.has(id));
    };
    if (!this.runner.shuffledAs) {
      const result = await run(first);
      if (first.needsScripts || !this.movesTests() || isInOrder(result)) return result;
      const withScripts = { ...first, needsScripts: true };
      this.found.set(keyOf(tests, order), withScripts);
      return run(withScripts);
    }
    if (rivals.size === 0 || (!order && rivals.size > FEW_TESTS)) return run(first);
    const seeds = Array.from({ length: Math.min(SEEDS_PER_TEST * (rivals.size + 1), MAX_SEEDS) }, (_, seed) => ({
      seed,
    }));
    const others = [...(order && order !== first.order ? [order] : []), ...seeds].map(arrangementFor);
    for (const arrangement of [first, ...others]) {
      const result = await run(arrangement);
      if (!isInOrder(result)) continue;
      this.found.set(keyOf(tests, order), arrangement);
      return result;
    }
    return null;
  }

  /** The ids of the tests that the runner could put on either side of `last`. */
  private rivalsOf(last: TestCase, tests: readonly TestCase[], order: TestOrder | undefined): Set<string> {
    const { shuffledAs = ({ selector }) => selector.join(), reorders } = this.runner;
    const movesFiles = order !== undefined && reorders?.shuffled === 'files';
    const inReach = tests.filter((test) => movesFiles || unitOf(test) === unitOf(last));
    if (!movesFiles && inReach.some(isWhole)) return new Set();
    return new Set(inReach.filter((test) => shuffledAs(test) !== shuffledAs(last)).map(({ id }) => id));
  }

  private movesTests(): boolean {
    return this.runner.reorders?.reversed === 'files and tests';
  }

  /** Whether the named tests of each unit usually run in this order. Before any run has shown that, their lines tell. */
  private standAsUsual(tests: readonly TestCase[]): boolean {
    return groupBy(tests, unitOf).every((inUnit) => {
      if (inUnit.some(isWhole)) return true;
      const distinct = firstOfEach(inUnit, ({ selector }) => selector.join());
      const wereSeen = distinct.every(({ id }) => this.usualPlaces.has(id));
      const places = distinct.map(({ id, line }) => (wereSeen ? this.usualPlaces.get(id) : line) ?? Number.NaN);
      return places.slice(1).every((place, at) => place > (places[at] ?? Number.NaN));
    });
  }
}

function isWhole({ selector }: TestCase): boolean {
  return selector.length < 2;
}

function keyOf(tests: readonly TestCase[], order: TestOrder | undefined): string {
  return JSON.stringify([order, tests.map(({ selector }) => selector)]);
}

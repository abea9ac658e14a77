// Decides what it takes to run chosen tests in a chosen order: nothing, a script inside the runner, or the right seed.
// A run and the command that reproduces it both ask here, so they agree.
import type { Order } from '../report/condition.ts';
import { groupBy } from '../system/groups.ts';
import type { RunnerAdapter } from './runner.ts';
import { type TestCase, type TestRun, unitOf } from './tests.ts';

export interface Arrangement {
  order?: Order;
  needsScripts: boolean;
  /** False if the tests may well run in another order. */
  isExact: boolean;
}

/** One seed in n puts the right one of n tests last, so this many for each test miss less than once in 400 searches. */
const SEEDS_PER_TEST = 6;
const MAX_SEEDS = 120;

export function arrangementFor(order: Order | undefined): Arrangement {
  return { order, needsScripts: order !== undefined, isExact: true };
}

/** One serves a suite under every condition. */
export class TestOrders {
  private usualPlaces = new Map<string, number>();
  /** What has put a list of tests in order before. */
  private readonly found = new Map<string, Arrangement>();

  constructor(private readonly runner: RunnerAdapter) {}

  /** Takes a run of the whole suite in which no order was asked for. */
  learnUsual({ cases }: TestRun): void {
    this.usualPlaces = new Map(cases.map(({ id }, place) => [id, place]));
  }

  /** For running `tests` as they stand. `order` is for the units among them that run whole. */
  arrangementOf(tests: readonly TestCase[], order: Order | undefined): Arrangement {
    const whole = new Set(tests.filter(({ selector }) => selector.length < 2).map(unitOf));
    const forWhole = whole.size > 0 ? order : undefined;
    if (this.standAsUsual(tests.filter((test) => !whole.has(unitOf(test)))) && !forWhole)
      return arrangementFor(undefined);
    if (this.runner.shuffledAs)
      return this.found.get(keyOf(tests, order)) ?? { ...arrangementFor(order), isExact: whole.size > 0 };
    return { order: forWhole, needsScripts: true, isExact: forWhole !== undefined || this.movesTests() };
  }

  /** Where a runner takes only a seed, tries seeds until the last of `tests` runs last. Null if none does that. */
  async runInOrder(
    tests: readonly TestCase[],
    order: Order | undefined,
    run: (arrangement: Arrangement) => Promise<TestRun>,
  ): Promise<TestRun | null> {
    const first = this.arrangementOf(tests, order);
    const { shuffledAs } = this.runner;
    const last = tests.at(-1);
    if (first.isExact || !shuffledAs || !last) return run(first);
    const rivals = tests.filter(
      (test) => unitOf(test) === unitOf(last) && shuffledAs(test.name) !== shuffledAs(last.name),
    );
    const seeds = Math.min(SEEDS_PER_TEST * (rivals.length + 1), MAX_SEEDS);
    for (let seed = 0; seed <= seeds; seed++) {
      const arrangement = arrangementFor(seed === 0 ? order : { seed });
      const result = await run(arrangement);
      const place = result.cases.findIndex(({ id }) => id === last.id);
      if (place < 0) return result;
      if (result.cases.slice(place).some(({ id }) => rivals.some((rival) => rival.id === id))) continue;
      this.found.set(keyOf(tests, order), arrangement);
      return result;
    }
    return null;
  }

  private movesTests(): boolean {
    return this.runner.orderScripts !== undefined && this.runner.reorders?.reversed === 'files and tests';
  }

  /** Whether the tests of each unit usually run in this order. Before any run has shown that, their lines tell. */
  private standAsUsual(tests: readonly TestCase[]): boolean {
    return groupBy(tests, unitOf).every((inUnit) => {
      const wereSeen = inUnit.every(({ id }) => this.usualPlaces.has(id));
      const places = inUnit.map(({ id, line }) => (wereSeen ? this.usualPlaces.get(id) : line) ?? Number.NaN);
      return places.slice(1).every((place, at) => place >= (places[at] ?? Number.NaN));
    });
  }
}

function keyOf(tests: readonly TestCase[], order: Order | undefined): string {
  return JSON.stringify([order, tests.map(({ selector }) => selector)]);
}

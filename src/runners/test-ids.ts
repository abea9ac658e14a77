// A test's id is made from its name. Where the name changes by itself, because it holds a port, a random id or today's
// date, the test keeps the id under which Leash first saw it.
import { groupBy, indexBy } from '../system/groups.ts';
import { hasDate, partsOf, withoutDates } from './name-parts.ts';
import type { TestCase, TestRun } from './tests.ts';

/** A test that had two names in two runs of the same files. */
interface VaryingTest {
  id: string;
  name: string;
  line: number | null;
  /** The words that both names held. */
  words: string[];
}

interface UnitRecord {
  /** Every id that a test of this unit has had, in this run or in the state. */
  known: Set<string>;
  /** The ids from the state that have not been looked for yet. */
  sought: string[];
  /** Ids by name, for names that hold another date than the id does. */
  dated: Map<string, string>;
  /** The names that were the same in two runs. */
  steady: Set<string>;
  varying: VaryingTest[];
}

type Named = Pick<TestCase, 'name' | 'line'>;

// Comparing each name with every other takes too long above this, and the order alone decides.
const MAX_COMPARISONS = 250_000;

/** One is shared by all the checkouts of a run, so that a test has the same id in each. */
export class TestIds {
  private readonly units = new Map<string, UnitRecord>();
  private recorded: readonly string[] = [];

  /** Takes the ids that earlier runs have stored. Call it before any test runs. */
  recognise(ids: readonly string[]): void {
    this.recorded = [...new Set(ids)];
  }

  /** Whether its name changes from run to run, so that it cannot be selected by name. */
  varies(test: TestCase): boolean {
    return this.units.get(prefixOf(test))?.varying.some(({ id }) => id === test.id) ?? false;
  }

  /** Gives each test the id that it had before. Only where a unit ran whole does an absent name mean anything. */
  identify(run: TestRun, ranWhole: (unit: string) => boolean): TestRun {
    const ids = new Map<TestCase, string>();
    for (const [prefix, cases] of byUnit(run.cases)) {
      const unit = this.recordOf(prefix);
      const isWhole = ranWhole(cases[0]?.selector[0] ?? '');
      if (isWhole) {
        const unsteady = cases.filter(({ name }) => !unit.steady.has(name));
        for (const [{ id }, test] of pairByLikeness(unit.varying, unsteady, holdsWords)) ids.set(test, id);
        matchDates(unit, prefix, cases, ids);
      }
      for (const test of cases) {
        const id = ids.get(test) ?? unit.dated.get(test.name) ?? test.id;
        if (id !== test.id) ids.set(test, id);
        if (isWhole) unit.known.add(id);
      }
    }
    return withIds(run, ids);
  }

  /**
   * Compares two runs of the same files, both of whole units. A test that has gone from a unit, while just as many have
   * appeared, has a name that varies. Returns `later`, in which such a test has its earlier id.
   */
  learn(earlier: TestRun, later: TestRun): TestRun {
    const ids = new Map<TestCase, string>();
    const earlierUnits = byUnit(earlier.cases);
    for (const [prefix, cases] of byUnit(later.cases)) {
      const before = earlierUnits.get(prefix) ?? [];
      const [gone, added] = [without(before, cases), without(cases, before)];
      if (gone.length === 0 || gone.length !== added.length) continue;
      const unit = this.recordOf(prefix);
      for (const [{ id, name, line }, now] of pairByLikeness(gone, added)) {
        const words = partsOf(name).filter((part) => !/\d/.test(part) && partsOf(now.name).includes(part));
        unit.varying.push({ id, name, line, words });
        ids.set(now, id);
      }
      const varying = new Set(unit.varying.map(({ id }) => id));
      unit.steady = new Set(before.filter(({ id }) => !varying.has(id)).map(({ name }) => name));
    }
    return withIds(later, ids);
  }

  /**
   * Finds the stored tests that `run` seems to lack. `runAgain` runs a unit once more, which shows whose names vary.
   * Only one of those can be a stored test under a new name.
   */
  async findRecorded(run: TestRun, runAgain: (unit: string) => Promise<TestRun>): Promise<TestRun> {
    const ids = new Map<TestCase, string>();
    for (const [prefix, cases] of byUnit(run.cases)) {
      const unit = this.recordOf(prefix);
      const absent = unit.sought
        .splice(0)
        .filter((id) => !cases.some((test) => test.id === id))
        .map((id) => ({ id, name: id.slice(prefix.length), line: null }));
      if (absent.length === 0) continue;
      this.learn(run, await runAgain(cases[0]?.selector[0] ?? ''));
      const unclaimed = unit.varying.filter(({ id }) => !this.recorded.includes(id));
      for (const [varying, { id }] of pairByLikeness(unclaimed, absent, holdsWords)) {
        for (const test of cases) if (test.id === varying.id) ids.set(test, id);
        varying.id = id;
      }
    }
    return withIds(run, ids);
  }

  private recordOf(prefix: string): UnitRecord {
    let unit = this.units.get(prefix);
    if (!unit) {
      const sought = this.recorded.filter((id) => id.startsWith(prefix));
      unit = { known: new Set(sought), sought, dated: new Map(), steady: new Set(), varying: [] };
      this.units.set(prefix, unit);
    }
    return unit;
  }
}

/** What the ids of a unit's tests start with. */
function prefixOf({ suite, selector }: TestCase): string {
  return `${suite}::${selector[0]}::`;
}

function byUnit(cases: readonly TestCase[]): Map<string, TestCase[]> {
  return indexBy(
    cases.filter(({ kind }) => kind === 'test'),
    prefixOf,
  );
}

function without(cases: readonly TestCase[], others: readonly TestCase[]): TestCase[] {
  const ids = new Set(others.map(({ id }) => id));
  return cases.filter(({ id }) => !ids.has(id));
}

function withIds(run: TestRun, ids: ReadonlyMap<TestCase, string>): TestRun {
  if (ids.size === 0) return run;
  return { ...run, cases: run.cases.map((test) => ({ ...test, id: ids.get(test) ?? test.id })) };
}

function holdsWords({ words }: VaryingTest, { name }: Named): boolean {
  const parts = partsOf(name);
  return words.every((word) => parts.includes(word));
}

/** A new name is a known test's if that test is absent, they differ only in a date, and no other pair does so too. */
function matchDates(unit: UnitRecord, prefix: string, cases: TestCase[], taken: ReadonlyMap<TestCase, string>): void {
  const idOf = (test: TestCase): string => taken.get(test) ?? unit.dated.get(test.name) ?? test.id;
  const present = new Set(cases.map(idOf));
  const absent = [...unit.known].filter((id) => !present.has(id)).map((id) => ({ id, name: id.slice(prefix.length) }));
  if (absent.length === 0) return;
  const fresh = cases.filter((test) => !unit.known.has(idOf(test))).map(({ name }) => ({ id: null, name }));
  for (const [old, now, third] of groupBy([...absent, ...fresh], ({ name }) => withoutDates(name))) {
    if (old?.id && now?.id === null && !third && hasDate(now.name)) unit.dated.set(now.name, old.id);
  }
}

/** Pairs the most alike first: by what their names share and by their line, and then by their order in the unit. */
function pairByLikeness<Old extends Named, New extends Named>(
  olds: readonly Old[],
  news: readonly New[],
  fits: (old: Old, now: New) => boolean = () => true,
): [Old, New][] {
  const parts = new Map<Named, string[]>(
    olds.length > 0 ? [...olds, ...news].map((one) => [one, partsOf(one.name)]) : [],
  );
  const likeness = (old: Old, now: New): number => {
    const shared = parts.get(old)?.filter((part, at) => parts.get(now)?.[at] === part).length ?? 0;
    return shared + (old.line !== null && old.line === now.line ? 1 : 0);
  };
  const inOrder = olds.length * news.length > MAX_COMPARISONS;
  const candidates = olds
    .flatMap((old, at) => (inOrder ? news.slice(at, at + 1) : news).map((now) => ({ old, now })))
    .filter(({ old, now }) => fits(old, now))
    .map((pair) => ({ ...pair, likeness: likeness(pair.old, pair.now) }))
    .sort((a, b) => b.likeness - a.likeness);
  const paired = new Set<Named>();
  return candidates.flatMap(({ old, now }): [Old, New][] => {
    if (paired.has(old) || paired.has(now)) return [];
    paired.add(old).add(now);
    return [[old, now]];
  });
}

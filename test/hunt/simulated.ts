// A suite in memory that can be run in any condition, with a clock of its own.
import { Hung, type RunLimit } from '../../src/hunt/run-limit.ts';
import type { Condition } from '../../src/report/condition.ts';
import { inOrder } from '../../src/runners/reporters/order.ts';
import { toRerun } from '../../src/runners/rerun-result.ts';
import type { SuiteTraits, TestCase, TestRun, Tests } from '../../src/runners/tests.ts';
import { groupBy } from '../../src/system/groups.ts';
import { OutOfTime } from '../../src/triage/reruns.ts';
import { seeded } from '../triage/simulated.ts';

interface Moment extends Condition {
  /** The names of the tests that ran earlier in the same process. */
  earlier: string[];
  /** How often this test has run before. */
  count: number;
  random(): number;
}

/** By name, whose first letter is the test's file. True passes. */
export type Behaviours = Record<string, (moment: Moment) => boolean | 'hangs'>;

const START_MS = 500;
const STABLE = ['a', 'b', 'c'].flatMap((file) => [1, 2, 3, 4, 5, 6].map((index) => `${file}${index}`));
const ALL = 'files and tests';

export function simulate(behaviours: Behaviours, { seed = 1, testMs = 100, traits = {} as Partial<SuiteTraits> } = {}) {
  const random = seeded(seed);
  const counts = new Map<string, number>();
  const names = [...new Set([...STABLE, ...Object.keys(behaviours)])].sort();
  let clock = 0;

  function testsWithin(limit: RunLimit = { deadline: Infinity, hangMs: Infinity }, condition: Condition = {}): Tests {
    async function execute(chosen: string[]): Promise<TestRun> {
      const results = chosen.map((name, at) => {
        const count = counts.get(name) ?? 0;
        counts.set(name, count + 1);
        return behaviours[name]?.({ ...condition, earlier: chosen.slice(0, at), count, random }) ?? true;
      });
      const ms = results.includes('hangs')
        ? Infinity
        : (START_MS + testMs * chosen.length) * (condition.cpuLoad ? 3 : 1);
      const leftMs = limit.deadline - clock;
      clock += Math.min(ms, leftMs, limit.hangMs);
      if (ms > Math.min(leftMs, limit.hangMs)) throw leftMs < limit.hangMs ? new OutOfTime() : new Hung('waiting');
      return { cases: chosen.map((name, at) => caseOf(name, results[at] === true)), problems: [], output: 'printed' };
    }
    const ordered = (chosen: string[]) =>
      inOrder(groupBy(chosen, fileOf), condition.order, ([name]) => fileOf(name)).flatMap((file) =>
        inOrder(file, condition.order, (name) => name),
      );
    const runFiles = (tests: readonly TestCase[]) =>
      execute(ordered(names.filter((name) => tests.some(({ file }) => file === fileOf(name)))));
    const runAfter = async (earlier: readonly TestCase[], test: TestCase) =>
      toRerun(await execute([...earlier, test].map(({ name }) => name)), test);
    return {
      runAll: () => execute(ordered(names)),
      runSuiteOf: () => execute(ordered(names)),
      runFiles,
      runAfter,
      runAlone: (test) => runAfter([], test),
      runWithFile: async (test) => toRerun(await runFiles([test]), test),
      commandFor: (earlier, test) => `run ${[...earlier, test].map(({ selector }) => selector.at(-1)).join(' ')}`,
      commandForSuiteOf: () => 'run',
      hasExactCommand: () => !condition.cpuLoad,
      traitsOf: () => ({
        parallel: false,
        selectsOne: true,
        orders: true,
        varies: { reversed: ALL, shuffled: ALL, timeZone: true, hashSeed: true },
        ...traits,
      }),
      under: (other) => testsWithin(limit, other),
    };
  }
  return { testsWithin, now: () => clock, random };
}

function fileOf(name: string) {
  return `${name[0]}.js`;
}

function caseOf(name: string, passed: boolean): TestCase {
  const file = fileOf(name);
  const result = passed ? { status: 'passed', message: '' } : { status: 'failed', message: 'expected 1 to be 2' };
  const id = `unit::${file}::${name}`;
  return { id, suite: 'unit', name, file, line: 1, kind: 'test', retried: false, selector: [file, name], ...result };
}

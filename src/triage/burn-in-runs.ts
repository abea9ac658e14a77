// Reruns a set of tests many times within a time bound, taking turns so that they share it.
import { toRerun } from '../runners/rerun-result.ts';
import { type Rerun, type TestCase, type Tests, unitOf } from '../runners/tests.ts';
import { groupBy, indexBy } from '../system/groups.ts';

/** Of one file. With more, a run of the file is usually quicker than a process for each. */
const MOST_RUN_ALONE = 3;

export interface Repeated {
  test: TestCase;
  /** Otherwise it runs with its file. */
  isAlone: boolean;
  results: Rerun[];
}

export interface TurnOptions {
  /** How many reruns the test should have in all, going by those so far. */
  wanted(record: Repeated): number;
  timeMs: number;
  now(): number;
}

export function countIn({ results }: Repeated, wanted: Rerun['result']): number {
  return results.filter(({ result }) => result === wanted).length;
}

/** `all` holds every case of the suite. */
export function planReruns(chosen: readonly TestCase[], all: readonly TestCase[], tests: Tests): Repeated[] {
  const units = indexBy(all, unitOf);
  return groupBy(chosen, unitOf).flatMap((group) =>
    group.map((test) => {
      const isFew = group.length <= MOST_RUN_ALONE && group.length < (units.get(unitOf(test))?.length ?? 0);
      return { test, isAlone: isFew && tests.traitsOf(test).selectsOne, results: [] };
    }),
  );
}

/** Adds to each record's results. A run starts only if, going by the last of its kind, it will end in time. */
export async function rerunInTurns(records: readonly Repeated[], tests: Tests, turns: TurnOptions): Promise<void> {
  const { wanted, timeMs, now } = turns;
  const end = now() + timeMs;
  const batchOf = ({ test, isAlone }: Repeated): string => {
    if (isAlone) return `test ${test.id}`;
    return tests.traitsOf(test).selectsOne ? `unit ${unitOf(test)}` : `suite ${test.suite}`;
  };
  const lastMs = new Map<string, number>();
  const isDue = (record: Repeated): boolean =>
    record.results.length < wanted(record) && now() + (lastMs.get(batchOf(record)) ?? 0) < end;

  for (;;) {
    const due = records.filter(isDue);
    // A test that has failed goes first, because one failure without a pass tells nothing.
    const next =
      due.find((record) => countIn(record, 'fail') > 0 && countIn(record, 'pass') === 0) ??
      due.toSorted((a, b) => a.results.length - b.results.length)[0];
    if (!next) return;
    const [start, key] = [now(), batchOf(next)];
    const batch = due.filter((record) => batchOf(record) === key);
    if (next.isAlone) next.results.push(await tests.runAlone(next.test));
    else {
      const run = await tests.runFiles(batch.map(({ test }) => test));
      for (const { test, results } of batch) results.push(toRerun(run, test));
    }
    lastMs.set(key, now() - start);
  }
}

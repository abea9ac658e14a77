// A suite in memory, with a clock of its own, whose tests behave as they are told to.
import { createHash } from 'node:crypto';
import type { Rerun, SuiteTraits, TestCase, TestRun, Tests } from '../../src/runners/tests.ts';

interface Setting {
  /** The names of the tests that ran earlier in the same process. */
  earlier: string[];
  /** How often this test has run before. */
  count: number;
}

/** True passes, false or a message fails. */
export type Behaviour = (setting: Setting) => boolean | string;

export interface Spec extends Partial<TestCase> {
  name: string;
  behaves?: Behaviour;
  /** No selector reaches it. */
  unreachable?: boolean;
}

export const fails: Behaviour = () => false;
/** `f` fails and `p` passes, a letter for each run. The last letter repeats. */
export const runs =
  (letters: string): Behaviour =>
  ({ count }) =>
    (letters[count] ?? letters.at(-1)) === 'p';
export const pollutedBy =
  (name: string): Behaviour =>
  ({ earlier }) =>
    !earlier.includes(name);
export const passing = (count: number, prefix = 'ok'): Spec[] =>
  Array.from({ length: count }, (_, index) => ({ name: `${prefix} ${index}` }));

/** Numbers from 0 up to 1, the same for the same seed. */
export function seeded(seed: number | string) {
  let draws = 0;
  return () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}

export interface SimulationOptions {
  traits?: Partial<SuiteTraits>;
  problems?: string[];
  suiteMs?: number;
  aloneMs?: number;
}

export function simulate(specs: Spec[], options: SimulationOptions = {}) {
  const { problems = [], suiteMs = 5000, aloneMs = 300 } = options;
  const traits: SuiteTraits = { parallel: false, selectsOne: true, orders: true, ...options.traits };
  const calls = { suite: 0, files: 0, alone: 0, after: 0, mostAtOnce: 0 };
  const counts = new Map<Spec, number>();
  const idOf = (spec: Spec) => spec.id ?? spec.name;
  let clock = 0;
  let running = 0;

  function execute(chosen: Spec[]): TestCase[] {
    const earlier: string[] = [];
    return chosen.map((spec) => {
      const { behaves = () => true, unreachable: _, ...given } = spec;
      const count = counts.get(spec) ?? 0;
      counts.set(spec, count + 1);
      const result = behaves({ earlier, count });
      earlier.push(spec.name);
      return {
        id: idOf(spec),
        suite: 'unit',
        file: 'a.test.js',
        line: 1,
        kind: 'test',
        status: result === true ? 'passed' : 'failed',
        retried: false,
        message: result === true ? '' : result || 'expected 1 to be 2',
        selector: [spec.name],
        ...given,
      };
    });
  }

  async function runAll(): Promise<TestRun> {
    calls.suite++;
    clock += suiteMs;
    return { cases: execute(specs), problems, output: 'what the runner printed' };
  }

  async function rerun(earlier: readonly TestCase[], test: TestCase): Promise<Rerun> {
    clock += aloneMs;
    calls.mostAtOnce = Math.max(calls.mostAtOnce, ++running);
    if (traits.parallel) await new Promise(setImmediate);
    running--;
    const ids = new Set(earlier.map(({ id }) => id));
    const own = specs.filter((spec) => idOf(spec) === test.id && !spec.unreachable);
    const cases = execute([...specs.filter((spec) => ids.has(idOf(spec))), ...own]).filter(({ id }) => id === test.id);
    const failed = cases.find(({ status }) => status === 'failed');
    if (failed) return { result: 'fail', message: failed.message };
    return { result: cases.some(({ status }) => status === 'passed') ? 'pass' : 'missing', message: '' };
  }

  const tests: Tests = {
    runAll,
    runSuiteOf: runAll,
    runAlone(test) {
      calls.alone++;
      return rerun([], test);
    },
    runAfter(earlier, test) {
      calls.after++;
      return rerun(earlier, test);
    },
    // Each test stands for a file of its own here.
    runWithFile: (test) => rerun([], test),
    async runFiles(chosen) {
      calls.files++;
      clock += aloneMs;
      return {
        cases: execute(specs.filter((spec) => chosen.some(({ id }) => id === idOf(spec)))),
        problems,
        output: '',
      };
    },
    commandFor: (earlier, test) => `run ${[...earlier, test].map(({ name }) => name).join(', ')}`,
    traitsOf: () => traits,
  };
  return { tests, calls, now: () => clock };
}

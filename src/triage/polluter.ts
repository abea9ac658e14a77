// Classifies a test that passes alone and failed in the suite (the victim). Either it is flaky, or another test (the
// polluter) leaves state behind that breaks it.
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { type Classification, isTestThatRan } from './cases.ts';
import type { TriageContext } from './confirm.ts';
import type { TimeBox } from './reruns.ts';

// Chance alone gives seven failures after a suspect and seven passes without it at most once in 16,384 tries.
const PROOF_ROUNDS = 7;
const SUITE_RERUNS_WITHOUT_POLLUTER = 4;
const NEIGHBOURS_TRIED = 3;

/** The smallest thing that the runner can put before a test: one test, or several that share a selector. */
export interface PossiblePolluter {
  name: string;
  cases: TestCase[];
}

/**
 * Tests with the same selector always run together: a parent and its subtests, or tests with the same name in different
 * groups.
 */
function nameOf(cases: readonly TestCase[]): string {
  const names = [...new Set(cases.map(({ name }) => name))];
  return names.filter((name) => !names.some((parent) => parent !== name && name.startsWith(parent))).join(' or ');
}

/**
 * The lists to bisect: first the tests reported before the victim, then all tests, since files may run in another order
 * than the report shows.
 */
function suspectLists(run: TestRun, victim: TestCase, tests: Tests): PossiblePolluter[][] {
  const { orders } = tests.traitsOf(victim);
  const isSuspect = (test: TestCase): boolean =>
    test.id !== victim.id &&
    test.suite === victim.suite &&
    isTestThatRan(test) &&
    (orders || test.file === victim.file);
  const suspectsAmong = (cases: readonly TestCase[]): PossiblePolluter[] =>
    groupBy(cases.filter(isSuspect), (test) => JSON.stringify([test.file, test.selector])).map((group) => ({
      name: nameOf(group),
      cases: group,
    }));
  const position = run.cases.indexOf(victim);
  const earlier = suspectsAmong(run.cases.slice(0, position));
  const later = suspectsAmong(run.cases.slice(position).filter(({ file }) => file !== victim.file));
  return later.length > 0 ? [earlier, [...later, ...earlier]] : [earlier];
}

export function polluterNotFound({ isOutOfTime }: { isOutOfTime: boolean }): Classification {
  const evidence = `It passes alone and fails in the suite. The polluter was not found${isOutOfTime ? ' in time' : ''}.`;
  return { class: 'order-dependent', evidence, reproduce: null };
}

export class PolluterSearch {
  /** `known` holds the names of proven polluters, which are tried first: one often has many victims. */
  constructor(
    private readonly context: Pick<TriageContext, 'run' | 'reruns' | 'progress'>,
    private readonly known: Set<string>,
    private readonly rounds = PROOF_ROUNDS,
  ) {}

  /** The proven polluter, for a caller that has already seen the victim fail again in the suite. */
  async find(victim: TestCase, expired: TimeBox): Promise<PossiblePolluter | null> {
    for await (const suspect of this.suspects(victim, expired)) {
      const proof = await this.prove(suspect, victim);
      if (proof) return proof.polluter ? { ...suspect, name: proof.polluter } : null;
    }
    return null;
  }

  async classify(victim: TestCase, expired: TimeBox): Promise<Classification> {
    const { reruns, progress } = this.context;
    const flaky: Classification = { class: 'flaky', evidence: 'It passed alone, and when the suite was run again.' };
    const again = await reruns.inSuite(victim);
    if (again === 'pass' || reruns.passedInSuite(victim)) return flaky;
    if (again === 'missing') {
      return { class: 'unknown', evidence: 'It passed alone, but did not run when the suite was run again.' };
    }

    progress.note(`${victim.name} fails only in the suite. Looking for the test that breaks it.`);
    for await (const suspect of this.suspects(victim, expired)) {
      const classification = await this.prove(suspect, victim);
      if (classification) return classification;
    }

    for (let count = 1; count < SUITE_RERUNS_WITHOUT_POLLUTER; count++) {
      if (expired() && !reruns.hasSpareSuiteRun(victim)) break;
      if ((await reruns.inSuite(victim)) === 'pass') return flaky;
    }
    return polluterNotFound({ isOutOfTime: expired() });
  }

  private async *suspects(victim: TestCase, expired: TimeBox): AsyncGenerator<PossiblePolluter> {
    const groups = suspectLists(this.context.run, victim, this.context.reruns.tests);
    for (const suspect of groups.at(-1) ?? []) {
      if (this.known.has(suspect.name) && !expired()) yield suspect;
    }
    for (const group of groups) {
      if (group.length === 0 || expired() || !(await this.breaks(group, victim))) continue;
      yield* await this.bisect(group, victim, expired);
      return;
    }
  }

  /** Tries the later half, because a test in it may clean up after a polluter in the earlier one. */
  private async bisect(suspects: PossiblePolluter[], victim: TestCase, expired: TimeBox): Promise<PossiblePolluter[]> {
    if (suspects.length === 1) return suspects;
    if (expired()) return [];
    const middle = Math.floor(suspects.length / 2);
    const later = suspects.slice(middle);
    return this.bisect((await this.breaks(later, victim)) ? later : suspects.slice(0, middle), victim, expired);
  }

  /**
   * Checks the suspect, because bisection ends on some test even if the victim fails at random. Null if it is not the
   * polluter.
   */
  private async prove(suspect: PossiblePolluter, victim: TestCase): Promise<Classification | null> {
    const { tests } = this.context.reruns;
    for (let round = 0; round < this.rounds; round++) {
      if (!(await this.breaks([suspect], victim))) return null;
      const { result } = await tests.runAlone(victim);
      if (result === 'fail') return { class: 'flaky', evidence: 'It both passed and failed on its own.' };
      if (result === 'missing') return null;
    }
    this.known.add(suspect.name);
    const polluter = (await this.pollutingFile(suspect, victim)) ?? suspect.name;
    return {
      class: 'order-dependent',
      evidence: `It passes alone, and failed ${this.rounds} times out of ${this.rounds} after ${polluter}.`,
      polluter,
      way: { run: 'after-polluter', after: suspect.cases.map(({ id }) => id) },
      reproduce: tests.commandFor(suspect.cases, victim),
    };
  }

  /** The suspect's file, if its other tests break the victim too. In that case loading the file is what pollutes. */
  private async pollutingFile({ cases }: PossiblePolluter, victim: TestCase): Promise<string | null> {
    const file = cases[0]?.file ?? null;
    if (file === victim.file) return null;
    const neighbours = this.context.run.cases
      .filter((test) => test.file === file && test.status === 'passed' && !cases.includes(test))
      .slice(0, NEIGHBOURS_TRIED);
    for (const test of neighbours) {
      if (!(await this.breaks([{ name: test.name, cases: [test] }], victim))) return null;
    }
    return neighbours.length > 0 ? file : null;
  }

  private async breaks(suspects: readonly PossiblePolluter[], victim: TestCase): Promise<boolean> {
    const earlier = suspects.flatMap(({ cases }) => cases);
    return (await this.context.reruns.tests.runAfter(earlier, victim)).result === 'fail';
  }
}

// Reruns that show whether a pass is reliable, and whether a new failure is a regression or a flake.

import { listSome } from '../report/text.ts';
import type { FindLeftovers, Leftovers, Rerun, TestCase, TestFilter, TestRun, Tests } from '../runners/tests.ts';
import { casesWithId, resultIn } from '../triage/cases.ts';
import { casesOf, type Exemptions, findRegressions, passesIn, type Regression } from './compare.ts';

const RERUNS = 3;
const SUITE_RERUNS = 2;
// Above these counts only a sample is rerun, as in triage.
const MAX_TARGETS_ALONE = 20;
const MAX_SUSPECTS_ALONE = 5;

export interface SuiteComparison {
  run: TestRun;
  regressions: Regression[];
  problems: string[];
  /** Old tests that failed in `run` and then passed. */
  flaky: TestCase[];
  findLeftovers?: FindLeftovers;
}

export interface FixProof {
  fixed: TestCase[];
  /** Targets that passed in the suite and not on their own, each with the message of that failure. */
  unproven: TestCase[];
  caveats: string[];
}

type Findings = Pick<SuiteComparison, 'regressions' | 'problems'>;
type Assess = (run: TestRun) => Findings;

/** Runs every suite, and reruns what newly fails until it is clear whether the patch is to blame. */
export async function runAndCompare(earlier: TestRun, tests: Tests, exemptions: Exemptions): Promise<SuiteComparison> {
  const findLeftovers = await tests.recordFiles?.();
  const run = await tests.runAll();
  const removed = (await exemptions.findRemoved?.(run)) ?? [];
  const before = { ...earlier, cases: earlier.cases.filter((test) => !removed.includes(test)) };
  const nameVaries = await findVaryingNames(before, run, tests, exemptions);
  const assess: Assess = (run) => ({
    regressions: findRegressions(before, run, { ...exemptions, nameVaries }),
    problems: run.problems.filter((problem) => run.cases.length === 0 || !before.problems.includes(problem)),
  });
  const first = assess(run);
  const inPlace = await withoutFlakes(first, tests, assess);
  const leftovers = inPlace.regressions.some(mayFlake) ? await findLeftovers?.() : null;
  const excused = leftovers ? await failingOnLeftovers(inPlace.regressions, leftovers, assess) : [];
  const regressions = inPlace.regressions.filter((regression) => !excused.includes(regression));
  const flaky = first.regressions.filter((regression) => mayFlake(regression) && !regressions.includes(regression));
  return { run, regressions, problems: inPlace.problems, flaky: flaky.map(({ test }) => test), findLeftovers };
}

/** A failure of a test that the patch adds is never excused as flaky. */
function mayFlake({ kind, test, isNew }: Regression): boolean {
  return kind === 'fails' && (!isNew || test.kind === 'file');
}

async function withoutFlakes(first: Findings, tests: Tests, assess: Assess): Promise<Findings> {
  const suspects = first.regressions.filter(mayFlake);
  if (suspects.length === 0) return first;

  const passesAlone = new Map<Regression, number>();
  for (const regression of suspects.slice(0, MAX_SUSPECTS_ALONE)) {
    passesAlone.set(regression, await countPasses(() => tests.runAlone(regression.test)));
  }
  const flakesAlone = (regression: Regression): boolean => {
    const passes = passesAlone.get(regression) ?? 0;
    return passes > 0 && passes < RERUNS;
  };
  let { problems } = first;
  let regressions = first.regressions.filter((regression) => !flakesAlone(regression));
  // A test that always passes alone is flaky, or another test now breaks it. Only rerunning the suite tells which.
  const rounds = [...passesAlone.values()].includes(0) ? 1 : SUITE_RERUNS;
  for (let round = 0; round < rounds && regressions.length + problems.length > 0; round++) {
    const repeated = await tests.runAll();
    const again = assess(repeated);
    const persists = (regression: Regression): boolean =>
      (regression.kind === 'fails' && (!mayFlake(regression) || resultIn(repeated, regression.test) === 'missing')) ||
      again.problems.length > 0 ||
      again.regressions.some(({ test }) => test.id === regression.test.id);
    regressions = regressions.filter(persists);
    if (again.problems.length === 0) problems = [];
  }
  return { regressions, problems };
}

/** The failures that turn out flaky in a copy without what the runs left behind, and stay in a copy with it. */
async function failingOnLeftovers(all: Regression[], leftovers: Leftovers, assess: Assess): Promise<Regression[]> {
  const suspects = all.filter(mayFlake);
  const { regressions } = await withoutFlakes({ regressions: suspects, problems: [] }, leftovers.without, assess);
  const passed = suspects.filter((suspect) => !regressions.includes(suspect));
  if (passed.length === 0) return [];
  const control = await leftovers.with.runAll();
  return passed.filter(({ test }) => resultIn(control, test) === 'fail');
}

/**
 * If a test has gone from a file in which another has appeared, runs the suite again. A name that changes between two
 * runs of the same code says nothing about the patch.
 */
async function findVaryingNames(
  before: TestRun,
  run: TestRun,
  tests: Tests,
  exemptions: Exemptions,
): Promise<TestFilter> {
  const missing = findRegressions(before, run, exemptions).filter(({ kind }) => kind === 'missing');
  const files = new Set(missing.map(({ test }) => test.file));
  const added = run.cases.filter(
    ({ id, file, kind }) => kind === 'test' && files.has(file) && casesWithId(before, id).length === 0,
  );
  if (added.length === 0) return () => false;
  const again = await tests.runAll();
  const varying = added.filter(({ id, name }) => casesWithId(again, id).some((test) => test.name !== name));
  const ids = new Set(varying.map(({ id }) => id));
  return ({ id }) => ids.has(id);
}

/**
 * A target is fixed if it passes in `run` and in three reruns alone. One that never passes alone is rerun with its
 * file. If another test's failure has left files behind on which it fails, the reruns are made without those.
 */
export async function proveFixed(
  targets: readonly TestCase[],
  run: TestRun,
  tests: Tests,
  isExcused: TestFilter,
  findLeftovers?: FindLeftovers,
): Promise<FixProof> {
  const passing = targets.filter((target) => passesIn(target, run, isExcused));
  const stride = Math.ceil(passing.length / MAX_TARGETS_ALONE);
  const sample = passing.filter((_, index) => index % stride === 0);
  const rest = passing.filter((target) => !sample.includes(target));
  // After a run with no failure, leftovers excuse nothing: the patch itself may work only once.
  const hasFailure = run.cases.some(({ status }) => status === 'failed');
  const unproven: TestCase[] = [];
  const withFile: string[] = [];
  const rerun = async (batch: readonly TestCase[]): Promise<void> => {
    for (const target of batch) {
      let { reruns, needsFile } = await rerunTarget(target, tests, isExcused);
      const leftovers = hasFailure && !reruns.some(isPass) ? await findLeftovers?.() : null;
      if (leftovers && (await leftovers.with.runAlone(target, isExcused)).result === 'fail') {
        ({ reruns, needsFile } = await rerunTarget(target, leftovers.without, isExcused));
      }
      const failure = reruns.find((one) => !isPass(one));
      if (failure) {
        const message = `It passes in the suite, but not in every rerun on its own. ${failure.message}`;
        unproven.push({ ...target, message });
      } else if (needsFile) {
        withFile.push(target.name);
      }
    }
  };
  await rerun(sample);
  const sampled = rest.length > 0 && unproven.length === 0;
  if (!sampled) await rerun(rest);

  const skipped = passing.flatMap((target) => casesOf(target, run)).filter(({ status }) => status === 'skipped');
  const caveats: string[] = [];
  if (withFile.length > 0)
    caveats.push(`These pass only with the rest of their file, not alone: ${listSome(withFile)}.`);
  if (skipped.length > 0) {
    caveats.push(`These are skipped, and so prove nothing: ${listSome(skipped.map(({ name }) => name))}.`);
  }
  if (sampled) {
    caveats.push(
      `All ${passing.length} fixed tests pass in the suite; ${sample.length} of them were also rerun alone.`,
    );
  }
  return { fixed: passing.filter(({ id }) => !unproven.some((test) => test.id === id)), unproven, caveats };
}

async function rerunTarget(
  target: TestCase,
  tests: Tests,
  isExcused: TestFilter,
): Promise<{ reruns: Rerun[]; needsFile: boolean }> {
  const alone = await repeat(() => tests.runAlone(target, isExcused));
  const needsFile = target.kind === 'test' && !alone.some(isPass);
  return { reruns: needsFile ? await repeat(() => tests.runWithFile(target)) : alone, needsFile };
}

async function repeat(rerun: () => Promise<Rerun>): Promise<Rerun[]> {
  const reruns: Rerun[] = [];
  while (reruns.length < RERUNS) reruns.push(await rerun());
  return reruns;
}

async function countPasses(rerun: () => Promise<Rerun>): Promise<number> {
  return (await repeat(rerun)).filter(isPass).length;
}

function isPass({ result }: Rerun): boolean {
  return result === 'pass';
}

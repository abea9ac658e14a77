// The reruns that tell a fix from luck, and real breakage from a flake.

import { listSome } from '../report/text.ts';
import type { Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { casesOf, type Exemptions, findRegressions, passesIn, type Regression } from './compare.ts';

const RERUNS = 3;
const SUITE_RERUNS = 2;
// Beyond these, a sample stands for the rest, as in triage.
const MAX_TARGETS_ALONE = 20;
const MAX_SUSPECTS_ALONE = 5;

export interface Damage {
  run: TestRun;
  harms: Regression[];
  problems: string[];
  /** Old tests that failed in `run` and then passed. */
  flaky: TestCase[];
}

export interface Proof {
  mended: TestCase[];
  /** Targets that passed in the suite and not on their own, each with the message of that failure. */
  unproven: TestCase[];
  caveats: string[];
}

/** Runs every suite, and reruns what newly fails until it is clear whether the patch is to blame. */
export async function damageSince(before: TestRun, tests: Tests, leeway: Exemptions): Promise<Damage> {
  const assess = (run: TestRun): Pick<Damage, 'harms' | 'problems'> => ({
    harms: findRegressions(before, run, leeway),
    problems: run.problems.filter((problem) => run.cases.length === 0 || !before.problems.includes(problem)),
  });
  const run = await tests.runAll();
  const first = assess(run);
  const known = new Set(before.cases.map(({ id }) => id));
  // A test that the patch adds has no right to be flaky.
  const mayFlake = ({ kind, test }: Regression): boolean =>
    kind === 'fails' && (known.has(test.id) || test.kind === 'file');
  const suspects = first.harms.filter(mayFlake);
  if (suspects.length === 0) return { run, ...first, flaky: [] };

  const passesAlone = new Map<Regression, number>();
  for (const harm of suspects.slice(0, MAX_SUSPECTS_ALONE)) {
    passesAlone.set(harm, await countPasses(() => tests.runAlone(harm.test)));
  }
  const flakesAlone = (harm: Regression): boolean => {
    const passes = passesAlone.get(harm) ?? 0;
    return passes > 0 && passes < RERUNS;
  };
  let { problems } = first;
  let harms = first.harms.filter((harm) => !flakesAlone(harm));
  // One that always passes alone is either flaky or newly hurt by a neighbour, and only the suite can tell.
  const rounds = [...passesAlone.values()].includes(0) ? 1 : SUITE_RERUNS;
  for (let round = 0; round < rounds && harms.length + problems.length > 0; round++) {
    const again = assess(await tests.runAll());
    const persists = (harm: Regression): boolean =>
      (harm.kind === 'fails' && !mayFlake(harm)) ||
      again.problems.length > 0 ||
      again.harms.some(({ test }) => test.id === harm.test.id);
    harms = harms.filter(persists);
    if (again.problems.length === 0) problems = [];
  }
  return { run, harms, problems, flaky: suspects.filter((harm) => !harms.includes(harm)).map(({ test }) => test) };
}

/** Which targets pass in `run` and then three times alone, or with their file if they never pass alone. */
export async function prove(
  targets: readonly TestCase[],
  run: TestRun,
  tests: Tests,
  excused: ReadonlySet<string>,
): Promise<Proof> {
  const passing = targets.filter((target) => passesIn(target, run, excused));
  const stride = Math.ceil(passing.length / MAX_TARGETS_ALONE);
  const sample = passing.filter((_, index) => index % stride === 0);
  const rest = passing.filter((target) => !sample.includes(target));
  const unproven: TestCase[] = [];
  const withFile: string[] = [];
  const rerun = async (batch: readonly TestCase[]): Promise<void> => {
    for (const target of batch) {
      const alone = await repeat(() => tests.runAlone(target));
      const needsFile = target.kind === 'test' && !alone.some(isPass);
      const failure = (needsFile ? await repeat(() => tests.runWithFile(target)) : alone).find((one) => !isPass(one));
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
      `All ${passing.length} mended tests pass in the suite; ${sample.length} of them were also rerun alone.`,
    );
  }
  return { mended: passing.filter(({ id }) => !unproven.some((test) => test.id === id)), unproven, caveats };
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

// Shows by experiment that a repaired test is as strong as it was. Each experiment changes a line or two of the patched
// code, and runs the test. Reading the code chooses the experiments, and finds an assertion that is gone.
import type { Reproduction, Setting } from '../../hunt/reproduction.ts';
import { runsToMiss } from '../../report/rate.ts';
import type { TestCase } from '../../runners/tests.ts';
import { firstOfEach } from '../../system/groups.ts';
import { withNewSeeds } from '../experiment.ts';
import { type Assertion, assertionsOf, compareAssertions } from './assertions.ts';
import { checkChangedAssertions } from './check-assertions.ts';
import { checkMutants } from './check-mutants.ts';
import { checkSleeps } from './check-sleeps.ts';
import type { RepairedTest, StrengthEvidence, StrengthExperiments, Version } from './experiment.ts';
import { productUnder, type RepairFiles, readTest } from './files.ts';
import { mutantsFor } from './mutants.ts';
import { sourceOf } from './source.ts';

/** How often a flake that is still there may go unseen in one experiment. */
const MISSED = 0.05;

/** Throws `Refused` if the test or a polluter is weaker. */
export async function checkStrength(
  experiments: StrengthExperiments,
  files: RepairFiles,
  reproduction: Reproduction,
  polluters: readonly TestCase[] = reproduction.polluter?.cases ?? [],
): Promise<StrengthEvidence> {
  const { test, polluter, rate } = reproduction;
  const runs = polluter && rate.failed === rate.runs ? 2 : runsToMiss(MISSED, rate);
  const flaky = { next: () => withNewSeeds(reproduction, Math.random), runs };
  const changed = files.edits.flatMap(({ path, before, after }) => {
    const now = sourceOf(path, after);
    return now ? { old: sourceOf(path, before), now, isProduct: files.isProduct(path) } : [];
  });
  const all = [await checkSleeps(experiments, { name: JSON.stringify(test.name), flaky }, changed)];
  if (files.testEdits.length > 0) {
    all.push(...(await checkTest(experiments, files, test, flaky)));
    const edited = polluters.filter((each) => isEdited(files, each));
    // Subtests and parameters share their code.
    for (const each of firstOfEach(edited, (one) => `${one.file}\n${codeOf(files, one, 'old')}`)) {
      all.push(...(await checkTest(experiments, files, each)));
    }
  }
  return { shown: all.flatMap(({ shown }) => shown), doubts: all.flatMap(({ doubts }) => doubts) };
}

/** Without `flaky`, it is a polluter. */
async function checkTest(
  experiments: StrengthExperiments,
  files: RepairFiles,
  test: TestCase,
  flaky?: RepairedTest['flaky'],
): Promise<StrengthEvidence[]> {
  const name = JSON.stringify(test.name);
  const { declarations, sources } = readTest(files, test);
  const assertionsAt = (version: Version): Assertion[] => assertionsOf(declarations[version], sources[version]);
  const changes = compareAssertions(assertionsAt('old'), assertionsAt('now'));
  const passing = await findPassingSetting(experiments, test);
  if (!passing)
    return [{ shown: [], doubts: [`${name} fails by itself, so no experiment shows that it is as strong.`] }];

  const repaired = { name, passing, declarations, sources, flaky: flaky ?? { next: () => passing, runs: 1 } };
  const assertions = await checkChangedAssertions(experiments, repaired, changes);
  const isRewritten = changes.lost.length > 0;
  // A polluter that only tidies up has lost nothing.
  if (!flaky && !isRewritten) return [assertions];
  const mutants = mutantsFor(declarations.old, productUnder(files, sources.old[0]));
  return [assertions, await checkMutants(experiments, repaired, mutants, isRewritten)];
}

function isEdited(files: RepairFiles, test: TestCase): boolean {
  return codeOf(files, test, 'old') !== codeOf(files, test, 'now');
}

function codeOf(files: RepairFiles, test: TestCase, version: Version): string {
  const { declarations } = readTest(files, test);
  return declarations[version].map(({ text }) => text).join();
}

/** Alone if it can be, since that is the quickest and no polluter runs. */
async function findPassingSetting(experiments: StrengthExperiments, test: TestCase): Promise<Setting | null> {
  for (const scope of ['alone', 'file', 'alone'] as const) {
    const setting = { test, scope, condition: {} };
    if ((await experiments.run('now', setting)).result === 'pass') return setting;
  }
  return null;
}

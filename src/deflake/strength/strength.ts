// Shows by experiment that a repaired test is as strong as it was. Each experiment changes a line or two in a clean
// checkout of the patch, and runs the test. Reading the code only chooses the experiments.
import { posix } from 'node:path';
import { MINUTE } from '../../config/duration.ts';
import { type Edit, isCode, readEdits } from '../../gate/edits.ts';
import { declarationsOf } from '../../gate/open-tests.ts';
import type { Room } from '../../gate/room.ts';
import type { Reproduction, Setting } from '../../hunt/reproduction.ts';
import type { TestCase } from '../../runners/tests.ts';
import { withNewSeeds } from '../experiment.ts';
import { runsToMiss } from '../reruns.ts';
import { assertionsOf, compareAssertions } from './assertions.ts';
import { checkAssertions } from './check-assertions.ts';
import { checkMutants } from './check-mutants.ts';
import { CheckoutExperiments } from './checkout-experiments.ts';
import type { Experiments, Findings, RepairedTest, Version } from './experiment.ts';
import { mutantsFor } from './mutants.ts';
import { checkSleeps } from './sleeps.ts';
import { type Source, sourceOf } from './source.ts';

const WANTED_MS = 4 * MINUTE;
/** How often a flake that is still there may go unseen in one experiment. */
const MISSED = 0.05;
const MOST_POLLUTERS = 2;
const MOST_PRODUCT_FILES = 30;

/** Throws `Refused` if the test is weaker. */
export async function checkStrength(room: Room, reproduction: Reproduction): Promise<Findings> {
  const { base, tree, layout } = room.patch;
  const { trees } = room.context.checkouts;
  const { test, polluter, rate, runMs } = reproduction;
  const edits = (await readEdits(trees, base, tree, await trees.changes(base, tree))).filter(({ path }) =>
    isCode(path),
  );
  const tests = [test, ...(polluter?.cases ?? [])];
  const isProduct = (path: string): boolean => layout.roleOf(path) === 'source' && !layout.isTestSide(path);
  const testEdits = edits.filter(({ path }) => !isProduct(path) || tests.some(({ file }) => file === path));
  const experiments = new CheckoutExperiments(room, {
    oldFiles: new Map(testEdits.flatMap(({ kind, path, before }) => (kind === 'added' ? [] : [[path, before]]))),
    deadline: Date.now() + room.allowance(WANTED_MS),
    runMs,
  });
  const runs = rate.failed === rate.runs ? 2 : runsToMiss(MISSED, rate);
  const flaky = { next: () => withNewSeeds(reproduction, Math.random), runs };
  const changed = edits.flatMap(({ path, before, after }) => {
    const now = sourceOf(path, after);
    return now ? { old: sourceOf(path, before), now, isProduct: isProduct(path) } : [];
  });
  const all = [await checkSleeps(experiments, { name: JSON.stringify(test.name), flaky }, changed)];

  let pollutersLeft = MOST_POLLUTERS;
  for (const each of testEdits.length > 0 ? tests : []) {
    const read = readTest(room, each, testEdits);
    const textOf = (version: Version): string => read.declarations[version].map(({ text }) => text).join();
    if (each !== test && (textOf('old') === textOf('now') || pollutersLeft-- <= 0)) continue;
    const name = JSON.stringify(each.name);
    const calm = await findCalmSetting(experiments, each);
    if (!calm) {
      all.push({
        shown: [],
        doubts: [`${name} does not pass by itself, so no experiment shows that it is as strong.`],
      });
      continue;
    }
    const repaired = { ...read, name, calm, flaky: each === test ? flaky : { next: () => calm, runs: 1 } };
    const [old, now] = (['old', 'now'] as const).map((at) => assertionsOf(read.declarations[at], read.sources[at]));
    const changes = compareAssertions(old ?? [], now ?? []);
    all.push(await checkAssertions(experiments, repaired, changes));
    // A polluter that only tidies up has lost nothing.
    if (each !== test && changes.lost.length === 0) continue;
    const mutants = mutantsFor(read.declarations.old, productUnder(room, read.sources.old[0], edits, isProduct));
    all.push(await checkMutants(experiments, repaired, mutants, changes.lost.length > 0));
  }
  return { shown: all.flatMap(({ shown }) => shown), doubts: all.flatMap(({ doubts }) => doubts) };
}

/** The file that declares the test comes first among its sources. */
function readTest(
  { patch: { layout } }: Room,
  { name, file }: TestCase,
  testEdits: readonly Edit[],
): Pick<RepairedTest, 'declarations' | 'sources'> {
  const { texts } = layout.references;
  // A Go test may be known only by its package's folder.
  const isOwn = (path: string): boolean => path === file || (path.endsWith('_test.go') && posix.dirname(path) === file);
  const read = (path: string, version: Version): Source | null => {
    const edit = testEdits.find((each) => each.path === path);
    return sourceOf(path, (version === 'old' ? edit?.before : edit?.after) ?? texts.get(path) ?? '');
  };
  const mayDeclare = (path: string): boolean =>
    path === file || (texts.get(path) ?? '').includes(`${name.split('/')[0]}(`);
  const own = [...texts.keys()].filter(isOwn).find(mayDeclare);
  const paths = [...new Set([own ?? [], testEdits.map(({ path }) => path)].flat())];
  const [old = [], now = []] = (['old', 'now'] as const).map((at) => paths.flatMap((path) => read(path, at) ?? []));
  const declared = ([first]: Source[]) => (first && first.path === own ? declarationsOf(name, first.items) : []);
  return { sources: { old, now }, declarations: { old: declared(old), now: declared(now) } };
}

/** Alone if it can be, since that is the quickest and no polluter runs. */
async function findCalmSetting(experiments: Experiments, test: TestCase): Promise<Setting | null> {
  for (const scope of ['alone', 'file'] as const) {
    const setting = { test, scope, condition: {} };
    if ((await experiments.run('now', setting)).result === 'pass') return setting;
  }
  return null;
}

/** The product's files that the test's file leads to, nearest first, as the patch has them. */
function productUnder(
  { patch: { layout } }: Room,
  test: Source | undefined,
  edits: readonly Edit[],
  isProduct: (path: string) => boolean,
): Source[] {
  if (!test) return [];
  const { references } = layout;
  const isNeighbour = (path: string): boolean =>
    path.endsWith('.go') && posix.dirname(path) === posix.dirname(test.path);
  const reached = new Set([test.path, ...[...references.texts.keys()].filter(isNeighbour)]);
  // A set's iterator also visits what is added on the way.
  for (const user of reached) for (const path of references.linksOf(user).files) reached.add(path);
  const textOf = (path: string): string =>
    edits.find((edit) => edit.path === path)?.after ?? references.texts.get(path) ?? '';
  return (
    [...reached]
      // A changed file would lose its permission to run.
      .filter((path) => path !== test.path && isProduct(path) && !textOf(path).startsWith('#!'))
      .slice(0, MOST_PRODUCT_FILES)
      .flatMap((path) => sourceOf(path, textOf(path)) ?? [])
  );
}

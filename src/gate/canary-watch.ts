// Runs canaries beside the mended tests, and tells a patch that silences them from a file that they do not suit.
import type { TestCase, TestRun } from '../runners/tests.ts';
import { type Canary, canaryFor, hasFailed, withCanaries } from './canary.ts';
import { type CleanCheckout, type GateContext, withCleanCheckout } from './clean-checkout.ts';
import { casesOf } from './compare.ts';

interface Watch {
  base: string;
  tree: string;
  before: TestRun;
  after: TestRun;
  /** The tests whose files get a canary. */
  watched: readonly TestCase[];
}

interface Sighting {
  /** Files in which the patch keeps a canary from failing. */
  bent: string[];
  /** Files for which no canary could vouch. */
  unwatched: string[];
}

/** Leaves the canaries in `room`. */
export async function watchCanaries(lab: GateContext, room: CleanCheckout, watch: Watch): Promise<Sighting> {
  const files = new Set(watch.watched.flatMap((test) => casesOf(test, watch.after)).map(({ file }) => file));
  const canaries: Canary[] = [];
  const unwatched: string[] = [];
  for (const file of files) {
    const canary = file && canaryFor(file, (await lab.checkouts.trees.read(watch.tree, file)) ?? '');
    if (canary) canaries.push(canary);
    else unwatched.push(file ?? 'tests with no known file');
  }
  const silent = await silentAmong(canaries, lab, room);
  const bent = silent.length > 0 ? await blamedOnPatch(silent, lab, watch) : [];
  return { bent: bent.map(({ file }) => file), unwatched: [...unwatched, ...silent.map(({ file }) => file)] };
}

/** A canary may just not suit its file. It does suit if it fails without the patch. */
function blamedOnPatch(silent: Canary[], lab: GateContext, { base, before, after }: Watch): Promise<Canary[]> {
  const crashes = before.cases.filter(({ kind, status }) => kind === 'file' && status === 'failed');
  // Where the base cannot show it, the doubt counts against the patch.
  const wouldNotLoad = ({ file }: Canary): boolean =>
    crashes.some((crash) => casesOf(crash, after).some((test) => test.file === file));
  const control = async (room: CleanCheckout): Promise<Canary[]> => {
    const unsuited = await silentAmong(silent, lab, room);
    return silent.filter((canary) => !unsuited.includes(canary) || wouldNotLoad(canary));
  };
  return withCleanCheckout(lab, base, `${base}^{tree}`, control, () => silent);
}

async function silentAmong(
  canaries: Canary[],
  { checkouts }: GateContext,
  { checkout, tests }: CleanCheckout,
): Promise<Canary[]> {
  if (canaries.length === 0) return [];
  await checkout.reset(await withCanaries(checkouts.trees, await checkout.snapshot(), canaries));
  const run = await tests.runAll();
  return canaries.filter((canary) => !hasFailed(canary, run));
}

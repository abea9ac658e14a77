// Runs a canary in the file of each fixed test. If one does not fail, finds out whether the patch is the cause.
import type { TestCase, TestRun } from '../runners/tests.ts';
import { type Canary, canaryFor, hasFailed, withCanaries } from './canary.ts';
import { type CleanCheckout, type GateContext, withUnpatchedCheckout } from './clean-checkout.ts';
import { casesOf } from './compare.ts';

interface CanaryOptions {
  base: string;
  tree: string;
  before: TestRun;
  after: TestRun;
  /** The tests whose files get a canary. */
  guarded: readonly TestCase[];
}

interface CanaryResult {
  /** Files in which the patch keeps a canary from failing. */
  suppressed: string[];
  /** Files for which Leash could not write a canary that fails. */
  unchecked: string[];
}

/** The canaries stay in the checkout afterwards, so run this last. */
export async function runCanaries(
  context: GateContext,
  clean: CleanCheckout,
  options: CanaryOptions,
): Promise<CanaryResult> {
  const files = new Set(options.guarded.flatMap((test) => casesOf(test, options.after)).map(({ file }) => file));
  const canaries: Canary[] = [];
  const unchecked: string[] = [];
  for (const file of files) {
    const canary = file && canaryFor(file, (await context.checkouts.trees.read(options.tree, file)) ?? '');
    if (canary) canaries.push(canary);
    else unchecked.push(file ?? 'tests with no known file');
  }
  const notFailing = await canariesThatDoNotFail(canaries, context, clean);
  const suppressed = notFailing.length > 0 ? await suppressedByPatch(notFailing, context, options) : [];
  return {
    suppressed: suppressed.map(({ file }) => file),
    unchecked: [...unchecked, ...notFailing.map(({ file }) => file)],
  };
}

/** A canary may simply not work in its file. The patch is blamed only if the canary does fail without the patch. */
function suppressedByPatch(
  notFailing: Canary[],
  context: GateContext,
  { base, before, after }: CanaryOptions,
): Promise<Canary[]> {
  const crashes = before.cases.filter(({ kind, status }) => kind === 'file' && status === 'failed');
  // If the file does not load on the base, there is nothing to compare with, so the patch is blamed.
  const wouldNotLoad = ({ file }: Canary): boolean =>
    crashes.some((crash) => casesOf(crash, after).some((test) => test.file === file));
  const control = async (clean: CleanCheckout): Promise<Canary[]> => {
    const notFailingOnBase = await canariesThatDoNotFail(notFailing, context, clean);
    return notFailing.filter((canary) => !notFailingOnBase.includes(canary) || wouldNotLoad(canary));
  };
  return withUnpatchedCheckout(context, base, control);
}

async function canariesThatDoNotFail(
  canaries: Canary[],
  { checkouts }: GateContext,
  { checkout, tests }: CleanCheckout,
): Promise<Canary[]> {
  if (canaries.length === 0) return [];
  await checkout.reset(await withCanaries(checkouts.trees, await checkout.snapshot(), canaries));
  const run = await tests.runAll();
  return canaries.filter((canary) => !hasFailed(canary, run));
}

// Checks that the fixed tests pass because the code is right, and not because they have stopped checking it.
import type { Rerun, TestCase } from '../runners/tests.ts';
import { functionsIn } from './behaviour.ts';
import { type CleanCheckout, type GateContext, withUnpatchedCheckout } from './clean-checkout.ts';
import type { TestLayout } from './layout.ts';
import type { PatchUnderTest } from './patch-result.ts';
import { plantFault, withWrongExpectation } from './spoilt-assertions.ts';

export interface AssertionFindings {
  refusal: { reason: string; droppable?: string[] } | null;
  caveats: string[];
}

type Patch = PatchUnderTest & { layout: TestLayout; changed: string[] };

// Targets of one test's code behave alike, and each experiment starts the runner.
const MAX_EXPERIMENTS = 5;

/** A test that runs straight to its assertion, with no helper of it changed, costs no run. */
export async function checkStillAsserts(
  context: GateContext,
  clean: CleanCheckout,
  patch: Patch,
  fixed: readonly TestCase[],
): Promise<AssertionFindings> {
  const caveats: string[] = [];
  const tried = new Set<string>();
  for (const test of fixed) {
    const { file } = test;
    const text = file && patch.layout.references.texts.get(file);
    const mayBeEdited = patch.rules.editTests || patch.rules.openTests;
    if (!file || !text || test.kind !== 'test' || (mayBeEdited && patch.changed.includes(file))) continue;
    const name = JSON.stringify(test.name);
    const run = (where: CleanCheckout, changed: string): Promise<Rerun> => runWith(context, where, test, file, changed);
    const isNew = (place: string): boolean => tried.size < MAX_EXPERIMENTS && tried.size < tried.add(place).size;

    for (const helper of possibleHelpers(patch, file)) {
      const functions = functionsIn(patch.layout.references.textOf(helper));
      const wrong = withWrongExpectation(test, file, text, functions);
      if (!wrong || !isNew(wrong) || (await run(clean, wrong)).result !== 'pass') continue;
      const reason = `With the change to ${helper}, ${name} passes even when it expects something else. That file helps the tests to decide, and must stay as it is.`;
      return { refusal: { reason, droppable: [helper] }, caveats };
    }

    const fault = plantFault(test, file, text);
    if (!fault || !isNew(`${file}:${fault.line}`)) continue;
    if ((await run(clean, fault.one)).result !== 'pass') continue;
    // The runner may not read this file at all, as when it runs a compiled copy.
    const control = await withUnpatchedCheckout(context, patch.base, (base) => run(base, fault.one));
    if (!control.message.includes(fault.name)) continue;
    const finding = `With the patch, ${name} no longer reaches the assertion that failed (${file}:${fault.line})`;
    if (!fault.handlesError && (await run(clean, fault.all)).result === 'pass') {
      return { refusal: { reason: `${finding}, or any other. It passes because it checks nothing.` }, caveats };
    }
    caveats.push(`${finding}.`);
  }
  return { refusal: null, caveats };
}

/** Changed code that the test imports, that no product code uses, and that is not what the test is about. */
function possibleHelpers({ layout: { references, usage }, changed }: Patch, file: string): string[] {
  return changed.filter((path) => references.linksOf(file).files.has(path) && !usage.isProduct(path));
}

/** Runs one test with its file replaced, and puts the file back. */
async function runWith(
  { checkouts: { trees } }: GateContext,
  { checkout, tests }: CleanCheckout,
  test: TestCase,
  file: string,
  text: string,
): Promise<Rerun> {
  const original = await checkout.snapshot();
  await checkout.reset(await trees.withFile(original, file, text));
  const rerun = await tests.runAlone(test);
  await checkout.reset(original);
  return rerun;
}

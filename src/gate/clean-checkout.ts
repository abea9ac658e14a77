// A fresh checkout of a patched tree, with nothing from the agent's directory.

import type { Progress } from '../report/progress.ts';
import type { PreparedCheckout, PreparedCheckouts } from '../runners/prepared.ts';
import type { TestRunner } from '../runners/project.ts';
import type { Checkout, Checkouts } from '../system/checkouts.ts';
import { LeashError } from '../system/errors.ts';
import type { Secrets } from '../system/redact.ts';
import type { Trees } from '../system/trees.ts';
import type { PatchUnderTest } from './patch-result.ts';

export interface GateContext {
  checkouts: Checkouts;
  prepared: PreparedCheckouts;
  runner: TestRunner;
  secrets: Secrets;
  progress: Progress;
  /** In milliseconds since the epoch. */
  deadline?: number;
}

export type CleanCheckout = Omit<PreparedCheckout, 'close'>;

export function commitForReview(trees: Trees, base: string, tree: string): Promise<string> {
  return trees.commit(tree, [base], 'The change under review');
}

/** Calls `use` with a checkout of `tree`, committed on top of `base`, and always removes the checkout afterwards. */
export async function withCheckout<T>(
  { checkouts }: Pick<GateContext, 'checkouts'>,
  base: string,
  tree: string,
  use: (checkout: Checkout) => Promise<T>,
): Promise<T> {
  const commit = await commitForReview(checkouts.trees, base, tree);
  const checkout = await checkouts.create(commit, 'agent');
  try {
    return await use(checkout);
  } finally {
    await checkout.remove();
  }
}

/** A clean checkout of `base` itself. If that cannot be set up, no patch can be judged here, so it throws. */
export async function withUnpatchedCheckout<T>(
  context: GateContext,
  base: string,
  use: (clean: CleanCheckout) => Promise<T>,
): Promise<T> {
  const opened = await openUnpatched(context, base);
  return use(opened).finally(opened.close);
}

/**
 * A set-up checkout of a patched tree, or why it cannot be set up. If that fails without the patch too, it throws.
 * `testPaths` are changed files that no build is thought to need.
 */
export async function openPatched(
  context: GateContext,
  { base, tree, setUpControl = base }: Pick<PatchUnderTest, 'base' | 'tree' | 'setUpControl'>,
  testPaths?: readonly string[],
): Promise<PreparedCheckout | { failure: string }> {
  const commit = await commitForReview(context.checkouts.trees, base, tree);
  try {
    return await context.prepared.open(commit, 'agent', testPaths);
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    await withUnpatchedCheckout(context, setUpControl, async () => {});
    return { failure: error.message };
  }
}

export function openUnpatched({ prepared }: GateContext, base: string): Promise<PreparedCheckout> {
  return prepared.open(base, 'agent').catch((error: unknown) => {
    if (!(error instanceof LeashError)) throw error;
    throw new LeashError(
      `Even without a patch, a clean checkout cannot be set up, so no fix can be proven. ${error.message}`,
    );
  });
}

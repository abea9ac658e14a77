// A fresh checkout of a patched tree, with nothing from the agent's directory.

import type { Progress } from '../report/progress.ts';
import type { TestRunner } from '../runners/project.ts';
import type { Build } from '../runners/set-up.ts';
import type { Tests } from '../runners/tests.ts';
import type { Checkout, Checkouts } from '../system/checkouts.ts';
import { LeashError } from '../system/errors.ts';
import type { Secrets } from '../system/redact.ts';
import type { PatchUnderTest } from './patch-result.ts';

export interface GateContext {
  checkouts: Checkouts;
  runner: TestRunner;
  secrets: Secrets;
  progress: Progress;
}

export interface CleanCheckout {
  checkout: Checkout;
  tests: Tests;
  build: Build;
}

type Attempt<T> = { isSetUp: true; result: T } | { isSetUp: false; message: string };

/** Calls `use` with a checkout of `tree`, committed on top of `base`, and always removes the checkout afterwards. */
export async function withCheckout<T>(
  { checkouts }: Pick<GateContext, 'checkouts'>,
  base: string,
  tree: string,
  use: (checkout: Checkout) => Promise<T>,
): Promise<T> {
  const commit = await checkouts.trees.commit(tree, [base], 'The change under review');
  const checkout = await checkouts.create(commit, 'agent');
  try {
    return await use(checkout);
  } finally {
    await checkout.remove();
  }
}

/**
 * Like `withCheckout`, but runs the set-up first. If it fails with the patch and works without, returns the result of
 * `onFailure`. If it fails without the patch too, throws.
 */
export async function withCleanCheckout<T>(
  context: GateContext,
  { base, tree, setUpControl = base }: Pick<PatchUnderTest, 'base' | 'tree' | 'setUpControl'>,
  use: (clean: CleanCheckout) => Promise<T>,
  onFailure: (message: string) => T,
): Promise<T> {
  const attempt = await afterSetUp(context, base, tree, use);
  if (attempt.isSetUp) return attempt.result;
  await withUnpatchedCheckout(context, setUpControl, async () => {});
  return onFailure(attempt.message);
}

/** A clean checkout of `base` itself. If that cannot be set up, no patch can be judged here, so it throws. */
export async function withUnpatchedCheckout<T>(
  context: GateContext,
  base: string,
  use: (clean: CleanCheckout) => Promise<T>,
): Promise<T> {
  const attempt = await afterSetUp(context, base, `${base}^{tree}`, use);
  if (attempt.isSetUp) return attempt.result;
  throw new LeashError(
    `Even without a patch, a clean checkout cannot be set up, so no fix can be proven. ${attempt.message}`,
  );
}

function afterSetUp<T>(
  context: GateContext,
  base: string,
  tree: string,
  use: (clean: CleanCheckout) => Promise<T>,
): Promise<Attempt<T>> {
  return withCheckout(context, base, tree, async (checkout): Promise<Attempt<T>> => {
    let build: Build;
    try {
      build = await context.runner.setUp(checkout.workspace);
    } catch (error) {
      if (error instanceof LeashError) return { isSetUp: false, message: error.message };
      throw error;
    }
    await checkout.ignoreUntracked();
    let tests: Tests | undefined;
    const result = await use({
      checkout,
      build,
      // Created on first use, since a task's project may have no suite.
      get tests(): Tests {
        tests ??= context.runner.testsIn(checkout.workspace);
        return tests;
      },
    });
    return { isSetUp: true, result };
  });
}

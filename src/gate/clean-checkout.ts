// A fresh checkout of a patched tree, with nothing from the agent's directory.

import type { Progress } from '../report/progress.ts';
import type { TestRunner } from '../runners/project.ts';
import type { Tests } from '../runners/tests.ts';
import type { Checkout, Checkouts } from '../system/checkouts.ts';
import { LeashError } from '../system/errors.ts';
import type { Secrets } from '../system/redact.ts';

export interface GateContext {
  checkouts: Checkouts;
  runner: TestRunner;
  secrets: Secrets;
  progress: Progress;
}

export interface CleanCheckout {
  checkout: Checkout;
  tests: Tests;
}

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

/** Like `withCheckout`, but runs the set-up first. If that fails, returns the result of `onFailure`. */
export function withCleanCheckout<T>(
  context: GateContext,
  base: string,
  tree: string,
  use: (clean: CleanCheckout) => Promise<T>,
  onFailure: (message: string) => T,
): Promise<T> {
  return withCheckout(context, base, tree, async (checkout) => {
    try {
      await context.runner.setUp(checkout.workspace);
    } catch (error) {
      if (error instanceof LeashError) return onFailure(error.message);
      throw error;
    }
    await checkout.ignoreUntracked();
    let tests: Tests | undefined;
    return use({
      checkout,
      // Created on first use, since a task's project may have no suite.
      get tests(): Tests {
        tests ??= context.runner.testsIn(checkout.workspace);
        return tests;
      },
    });
  });
}

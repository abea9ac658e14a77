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

/** Lends a checkout of `tree` as a commit on `base`, and always removes it. */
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

/** The same, set up for running tests. A set-up that fails gives what `onFailure` makes of its message. */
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
      // Only when asked for, since a task's project may have no suite.
      get tests(): Tests {
        tests ??= context.runner.testsIn(checkout.workspace);
        return tests;
      },
    });
  });
}

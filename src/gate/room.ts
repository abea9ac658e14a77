// A fresh checkout of a patched tree, with nothing from the agent's directory.
import type { Progress } from '../report/progress.ts';
import type { TestRunner } from '../runners/project.ts';
import type { Tests } from '../runners/tests.ts';
import type { Checkout, Checkouts } from '../system/checkouts.ts';
import { LeashError } from '../system/errors.ts';

export interface Lab {
  checkouts: Checkouts;
  runner: TestRunner;
  secrets: readonly string[];
  progress: Progress;
}

export interface Room {
  checkout: Checkout;
  tests: Tests;
}

/** Lends a checkout of `tree` as a commit on `base`, and always removes it. */
export async function withCheckout<T>(
  { checkouts }: Pick<Lab, 'checkouts'>,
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
export function withRoom<T>(
  lab: Lab,
  base: string,
  tree: string,
  use: (room: Room) => Promise<T>,
  onFailure: (message: string) => T,
): Promise<T> {
  return withCheckout(lab, base, tree, async (checkout) => {
    try {
      await lab.runner.setUp(checkout.workspace);
    } catch (error) {
      if (error instanceof LeashError) return onFailure(error.message);
      throw error;
    }
    await checkout.markByProducts();
    let tests: Tests | undefined;
    return use({
      checkout,
      // Only when asked for, since a task's project may have no suite.
      get tests(): Tests {
        tests ??= lab.runner.testsIn(checkout.workspace);
        return tests;
      },
    });
  });
}

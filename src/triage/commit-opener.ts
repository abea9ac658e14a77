import type { TestRunner } from '../runners/project.ts';
import type { Checkouts } from '../system/checkouts.ts';
import type { OpenCommit } from './test-commit.ts';

/** Sets up existing commits in private checkouts. They share one `runner`, so that a test has the same id in each. */
export function commitOpener(checkouts: Checkouts, runner: TestRunner): OpenCommit {
  return async (commit) => {
    const checkout = await checkouts.create(commit, 'people');
    try {
      await runner.setUp(checkout.workspace);
      return {
        tests: runner.testsIn(checkout.workspace),
        installed: () => runner.installedIn(checkout.workspace),
        close: () => checkout.remove(),
      };
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  };
}

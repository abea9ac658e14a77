import type { TestRunner } from '../runners/project.ts';
import type { Checkouts } from '../system/checkouts.ts';
import type { OpenCommit } from './probe.ts';

/** Opens people's commits in private checkouts. One `runner` serves them all, so that their tests' ids agree. */
export function commitOpener(checkouts: Checkouts, runner: TestRunner): OpenCommit {
  return async (commit) => {
    const checkout = await checkouts.create(commit, 'people');
    try {
      await runner.setUp(checkout.workspace);
      return { tests: runner.testsIn(checkout.workspace), close: () => checkout.remove() };
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  };
}

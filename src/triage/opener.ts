import { type Project, setUp, testsIn } from '../runners/project.ts';
import type { Checkouts } from '../system/checkouts.ts';
import type { OpenCommit } from './probe.ts';

/** Opens people's commits in private checkouts. One `project` serves them all, so that their tests' ids agree. */
export function commitOpener(checkouts: Checkouts, project: Project): OpenCommit {
  return async (commit) => {
    const checkout = await checkouts.create(commit, 'people');
    try {
      await setUp(checkout.workspace, project);
      return { tests: testsIn(checkout.workspace, project), close: () => checkout.remove() };
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  };
}

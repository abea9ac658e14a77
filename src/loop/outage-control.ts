// An outage may begin while the steps run. They broke a test or a check only if it does not fail without them, here and now.
import { checksAsTests } from '../checks/as-tests.ts';
import { withUnpatchedCheckout } from '../gate/clean-checkout.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { failedIn } from '../triage/cases.ts';
import { statesIn } from '../triage/test-commit.ts';
import type { RunContext } from './context.ts';
import type { Revision } from './revision.ts';

export class OutageControl {
  /** The ids of what passed at the start, and now fails there too. */
  private readonly inOutage = new Set<string>();

  constructor(
    private readonly context: RunContext,
    /** The commit on which the steps began. */
    private readonly start: string,
  ) {}

  async brokenBySteps<T extends { id: string }>(at: Revision, newlyFailing: readonly T[]): Promise<T[]> {
    const { context, inOutage } = this;
    const suspects = new Set(newlyFailing.map(({ id }) => id).filter((id) => !inOutage.has(id)));
    if (suspects.size === 0) return [];
    const suspectsIn = (run?: TestRun): TestCase[] => (run ? failedIn(run).filter(({ id }) => suspects.has(id)) : []);
    const tests = suspectsIn((await at.triageIfAny())?.run);
    const checks = suspectsIn((await at.checks()).run);
    const states = await withUnpatchedCheckout(context, this.start, async (clean) => {
      const ofTests = await statesIn(clean.tests, tests);
      const ofChecks = await statesIn(checksAsTests(clean.checkout.workspace, context.checks), checks);
      return new Map([...ofTests, ...ofChecks]);
    });
    for (const { id, name } of [...tests, ...checks].filter(({ id }) => states.get(id) === 'failing')) {
      inOutage.add(id);
      context.progress.note(`${name} now fails without the steps too, so the environment is the cause.`);
    }
    return newlyFailing.filter(({ id }) => !inOutage.has(id));
  }
}

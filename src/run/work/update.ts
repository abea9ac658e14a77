// What is different about a run on a dependency bot's pull request, whose new code nobody has reviewed.
import type { FixEligibility } from '../../proposals/eligibility.ts';
import { includesTarget, type Target, targetOf } from '../../report/target.ts';
import { LeashError, nullIfExpected } from '../../system/errors.ts';
import type { Supervisor } from '../../system/supervisor.ts';
import { type Findings, failuresIn, type Run } from './run.ts';

/** A supervisor whose every workspace is sandboxed, as the agent's are. Rejects if there is no sandbox. */
export async function sandboxingAll(supervisor: Supervisor): Promise<Supervisor> {
  if (!(await supervisor.isSandboxed().catch(nullIfExpected))) {
    throw new LeashError(
      "An update's code runs only in the sandbox, and there is none, so nothing was run. It needs bubblewrap on Linux, and a config without `sandbox: off`. `leash doctor` says what is missing.",
    );
  }
  return { ...supervisor, workspace: (dir) => supervisor.workspace(dir, 'agent') };
}

/** An update that cannot be installed is a finding, and not a fault to try again at every tick. */
export async function setUpUpdate({ ticket, base }: Run): Promise<Partial<Findings>> {
  if (ticket.request.job.kind !== 'update') return {};
  try {
    await base.setUp();
    return {};
  } catch (error) {
    nullIfExpected(error);
    const reason = `The update cannot be set up, so it needs a person. ${(error as Error).message}`;
    return { conclusion: { outcome: 'failing', reason } };
  }
}

/**
 * The control here is the commit that the bot started from, with its own dependencies. What passes there is the
 * update's doing, even if its message reads like a missing program or a service that is down.
 */
export function blameUpdate(found: Findings, mayPay: boolean): Partial<Findings> {
  const broken = failuresIn(found)
    .filter(({ introduced }) => introduced === true)
    .map(targetOf);
  const eligibilityOf = (target: Target): FixEligibility => {
    const usual = found.eligibilityOf(target);
    if (usual !== 'eligible') return usual;
    if (!includesTarget(broken, target)) return 'not-the-update';
    return mayPay ? usual : 'update-paid';
  };
  return { eligibilityOf };
}

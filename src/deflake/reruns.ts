// Reruns of a flake that prove nothing: to tell the fixer early, and to retest an open proposal.
import { SECOND } from '../config/duration.ts';
import { knownSettings } from '../hunt/known-settings.ts';
import { type Reproduction, runOnce, type Setting } from '../hunt/reproduction.ts';
import type { RunContext } from '../loop/context.ts';
import type { Revision } from '../loop/revision.ts';
import type { StepInput } from '../loop/step-kind.ts';
import type { Change } from '../report/change.ts';
import { runsToMiss } from '../report/rate.ts';
import { clip } from '../report/text.ts';
import type { Rerun, Tests } from '../runners/tests.ts';
import type { Workspace } from '../system/workspace.ts';
import { mayHideTestsIn } from '../triage/cases.ts';
import { flakeAmong, withNewSeeds } from './experiment.ts';

const QUICK_CHECK_MS = 20 * SECOND;
const MESSAGE_SHOWN = 2000;
const SHARE_FOR_RETEST = 0.05;
/** How often a flake that is still there may be missed. The lower one closes a pull request. */
const MISSED = { inQuickCheck: 0.2, toClose: 0.001 };

type RerunsResult = Rerun | 'never failed' | 'no time';

export async function stillFails(
  { runner }: RunContext,
  { targets }: StepInput,
  workspace: Workspace,
): Promise<string | null> {
  const { name, reproduction } = flakeAmong(targets);
  const found = await quickFailure(runner.testsIn(workspace), reproduction);
  return found && `${name} still fails:\n${clip(found.message, MESSAGE_SHOWN)}`;
}

/** The first run that does not pass, of the few that would most likely show a flake that is still there. */
export async function quickFailure(tests: Tests, reproduction: Reproduction): Promise<Rerun | null> {
  const runs = runsToMiss(MISSED.inQuickCheck, reproduction.rate);
  const found = await firstFailure(tests, () => reproduction, runs, QUICK_CHECK_MS);
  return typeof found === 'string' ? null : found;
}

/** Leaving the quarantine does not show that a flake has gone, since ordinary runs may never meet its condition. */
export async function isStillFlaky(change: Change, at: Revision): Promise<boolean> {
  const found = await retest(change, at, MISSED.toClose);
  return found !== 'never failed' && found !== 'gone';
}

export async function isStillRepaired(change: Change, patched: Revision): Promise<boolean> {
  const found = await retest(change, patched, MISSED.inQuickCheck);
  return found === 'never failed' || found === 'no time';
}

async function retest(
  { evidence: [failure], repair }: Change,
  at: Revision,
  missed: number,
): Promise<RerunsResult | 'gone'> {
  const { runner, timeMs } = at.context;
  const suite = await at.triageIfAny();
  if (!suite || !failure || !repair) return 'no time';
  const [setting] = knownSettings(failure, suite.run);
  if (!setting) return mayHideTestsIn(suite.run, failure.file) ? 'no time' : 'gone';
  const tests = runner.testsIn((await at.setUp()).workspace);
  const next = (count: number): Setting => (count === 0 ? setting : withNewSeeds(setting, Math.random));
  return firstFailure(tests, next, runsToMiss(missed, repair.unpatched), timeMs * SHARE_FOR_RETEST);
}

async function firstFailure(
  tests: Tests,
  next: (count: number) => Setting,
  runs: number,
  ms: number,
): Promise<RerunsResult> {
  const end = Date.now() + ms;
  for (let count = 0; count < runs; count++) {
    if (count > 0 && Date.now() > end) return 'no time';
    const rerun = await runOnce(tests, next(count));
    if (rerun.result !== 'pass') return rerun;
  }
  return 'never failed';
}

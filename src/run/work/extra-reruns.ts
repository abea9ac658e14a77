// The stages that rerun tests which have passed, because one pass says too little about them.
import { usesModel } from '../../config/config.ts';
import { MINUTE } from '../../config/duration.ts';
import { recheck } from '../../hunt/recheck.ts';
import { resultSeenFor } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import { withBurnIn } from '../burn-in.ts';
import { targetKindsOf } from '../plan.ts';
import type { Findings, Run } from './run.ts';

const RECHECK_MS = MINUTE;
const RECHECK_SHARE_OF_TIME = 0.1;
/** The base may need as long again, and a set-up. */
const BURN_IN_SHARE_OF_TIME = 1 / 3;

/** A rerun that has begun is finished, and may take as long as the suite. */
function spareMs({ context }: Run, { suiteMs }: Triage): number {
  return Math.max(0, context.deadline - Date.now() - 2 * suiteMs);
}

/** It comes after the quarantine's observations are made, so nothing that it finds is quarantined. */
export async function burnInChangedTests(run: Run, { suite }: Findings): Promise<Partial<Findings>> {
  const { host, ticket, config, loop, steps, context, base } = run;
  const isTriage = !usesModel(loop) && targetKindsOf(steps).includes('test');
  if (!isTriage || !ticket.request.pullRequest || !ticket.upstream || !suite || !config.burnInMs) return {};
  return {
    suite: await withBurnIn(context, host.repository, suite, {
      tests: context.runner.testsIn((await base.setUp()).workspace),
      head: ticket.commit,
      upstream: ticket.upstream,
      quarantine: context.quarantine,
      timeMs: Math.min(config.burnInMs, spareMs(run, suite) * BURN_IN_SHARE_OF_TIME),
    }),
  };
}

export async function recheckHuntedTests(run: Run, { suite, observations }: Findings): Promise<Partial<Findings>> {
  const { config, context, base } = run;
  if (!suite || !observations?.isOrdinaryRun) return {};
  const entries = context.quarantine.filter(
    (entry) => entry.rerunsPassed !== undefined && resultSeenFor(entry, observations) === 'passed',
  );
  if (entries.length === 0) return {};
  const reruns = await recheck(entries, context.runner.testsIn((await base.setUp()).workspace), {
    run: suite.run,
    releaseAfter: config.releaseAfter,
    timeMs: Math.min(RECHECK_MS, spareMs(run, suite) * RECHECK_SHARE_OF_TIME),
    progress: context.progress,
  });
  return { observations: { ...observations, reruns } };
}

// On the default branch, the control for "this test was always flaky": the last green commit, here and now.
import { commitOpener } from '../../triage/commit-opener.ts';
import { onlyAdditions } from '../../triage/known-regressions.ts';
import { compareUnstableTests, type RegressionOptions } from '../../triage/regressions.ts';
import type { Findings, Run } from './run.ts';
import { greenToCompareWith, observationsFrom } from './triage-base.ts';

const SHARE_OF_TIME = 0.25;

export async function compareWithLastGreen(run: Run, { suite: own }: Findings): Promise<Partial<Findings>> {
  const { ticket, base, earlierWork } = run;
  const { remotePosition } = ticket;
  if (!own || ticket.upstream !== null) return {};
  if (earlierWork?.triage) {
    base.amend(own);
    return {};
  }

  const { failures, observations, notes } = await compareUnstableTests(own, {
    ...(await comparisonOptions(run)),
    // Passes on an older commit say nothing about a test that failed on a newer one.
    known: ticket.regressions.filter(
      ({ failure }) => remotePosition !== 'behind' || own.failures.some(({ id }) => id === failure.id),
    ),
  });
  const suite = { ...own, failures, notes: [...own.notes, ...notes] };
  base.amend(suite);
  // Only the head that everyone sees can change what is known already.
  const regressions = remotePosition === 'tip' ? observations : onlyAdditions(observations, ticket.regressions);
  return { suite, regressions, observations: observationsFrom(suite, ticket, regressions) };
}

export async function comparisonOptions(run: Run): Promise<Omit<RegressionOptions, 'known'>> {
  const { host, ticket, context } = run;
  const { repository } = host;
  const { commit: head } = ticket;
  return {
    head,
    lastGreen: await earlierGreenOf(run),
    quarantine: ticket.quarantine,
    timeMs: Math.min(context.timeMs * SHARE_OF_TIME, (context.deadline - Date.now()) / 2),
    git: repository.git,
    open: commitOpener(context, head),
    deepen: (commits) => repository.deepen([head], commits),
    fetch: (commit) => repository.fetch([commit]),
    progress: context.progress,
  };
}

/** A run on an old commit may find that a later one has been green since. That is no control. */
async function earlierGreenOf({ host, ticket }: Run): Promise<string | null> {
  const { commit, remotePosition } = ticket;
  const green = greenToCompareWith(ticket);
  if (green === null || green === commit || remotePosition !== 'behind') return green;
  const isLater = await host.repository.git.attempt(['merge-base', '--is-ancestor', commit, green]);
  return isLater.ok ? null : green;
}

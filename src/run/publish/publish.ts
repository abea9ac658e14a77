// The last phase: the only one that holds a write token. It runs none of the repository's code.
import { deliver, type FinishedWork, rebuildOtherLoopsProposals } from '../../proposals/deliver.ts';
import type { Delivery } from '../../proposals/delivery.ts';
import { parseConfig } from '../../recipes/index.ts';
import { createReport, type Report } from '../../report/report.ts';
import { explain } from '../../system/errors.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import { withFailedCi } from '../failed-ci/verdict.ts';
import type { Host } from '../host.ts';
import { loopFor, planSteps } from '../plan.ts';
import { bareResult, changesState, type Ticket, type WorkResult } from '../ticket.ts';
import type { FinishedRun } from './finished-run.ts';
import { postResults } from './post-results.ts';
import { recordRun } from './record-run.ts';

export const NOT_SETTLED =
  'This run is not settled yet. A later run that finds its result charges what it really spent, and finishes its work.';

/** `reported` is null if work left no result. Safe to repeat, and a repeat costs nothing. */
export async function publish(host: Host, ticket: Ticket, reported: WorkResult | null): Promise<Report> {
  const config = parseConfig(ticket.trusted.config);
  const vanished = reported?.runId !== ticket.runId || reported.commit !== ticket.commit;
  const result = vanished ? bareResult(ticket, vanishedReport(ticket)) : reported;
  const run: FinishedRun = { host, ticket, config, loop: loopFor(config, ticket.request), result, vanished };
  // Only delivery can say where the work went.
  let report: Report = { ...withFailedCi(result.report, ticket, config), branch: null, pullRequest: null };
  // A fork's token can write nothing, and its code has run beside the result.
  if (ticket.request.pullRequest?.fromFork) return report;

  const deliveries = await deliverAll(run, report);
  for (const delivery of deliveries) report = withDelivery(host, report, delivery);
  if (changesState(ticket, result)) {
    const recorded = await recordRun(run, report, deliveries).then(
      (notes) => ({ notes }),
      (error: unknown) => ({ error, notes: ticket.lease ? [NOT_SETTLED] : [] }),
    );
    report = withDelivery(host, report, recorded);
  }
  const unposted = await postResults(run, report).catch((error: unknown) => [describe(host, error)]);
  return { ...report, notes: [...report.notes, ...unposted] };
}

/** The run's own delivery comes last, so that it has the last word in the report. */
async function deliverAll({ host, ticket, config, loop, result }: FinishedRun, report: Report): Promise<Delivery[]> {
  const work: FinishedWork = {
    ...result,
    report,
    steps: planSteps(loop),
    protect: config.protect,
    checks: config.checks,
    secrets: secretsIn(host.env),
    pushesDirectly: loop.deliver === 'push' && ticket.request.pullRequest !== undefined,
  };
  const others = await rebuildOtherLoopsProposals(host, ticket, work).catch((error: unknown) => [failed(error)]);
  const own = await deliver(host, ticket, work).catch(failed);
  return [...others, own];
}

function withDelivery(host: Host, before: Report, { shown, conclusion, notes = [], error }: Delivery): Report {
  const report = { ...before, ...shown, ...conclusion, notes: [...before.notes, ...notes] };
  if (error === undefined) return report;
  const reason = describe(host, error);
  if (reason === report.reason) return report;
  const earlier = `Before this error, the outcome was ${report.outcome}: ${report.reason}`;
  return { ...report, outcome: 'error', reason, notes: [earlier, ...report.notes] };
}

function failed(error: unknown): Delivery {
  return { error };
}

function describe({ env }: Host, error: unknown): string {
  return redactor(secretsIn(env))(explain(error));
}

function vanishedReport({ lease }: Ticket): Report {
  const charge = lease ? ' What it spent is unknown, so it is charged its whole reservation.' : '';
  return createReport('error', `The work was cancelled or lost, and left no result.${charge}`, {
    spentUsd: lease?.reservedUsd ?? 0,
  });
}

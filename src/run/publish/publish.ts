// The last phase: the only one that holds a write token. It runs none of the repository's code.
import { parseConfig } from '../../config/load.ts';
import { createReport, type Report } from '../../report/report.ts';
import { shortSha } from '../../report/text.ts';
import type { SavedPatch } from '../../state/state.ts';
import { commandToApply, storePatch, updateState } from '../../state/store.ts';
import { explain } from '../../system/errors.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { loopFor } from '../loop-for.ts';
import { mayKeep } from '../saved-patch.ts';
import { bareResult, changesState, type Ticket, type WorkResult } from '../ticket.ts';
import { announce } from './announce.ts';
import { Delivery } from './deliver.ts';
import type { Finished } from './finished.ts';
import { remember } from './remember.ts';

/** `reported` is null if work left no result. Safe to repeat, and a repeat costs nothing. */
export async function publish(host: Host, ticket: Ticket, reported: WorkResult | null): Promise<Report> {
  const config = parseConfig(ticket.trusted.config);
  const isOwn = reported?.runId === ticket.runId && reported.commit === ticket.commit;
  const result = isOwn ? reported : bareResult(ticket, vanishedReport(ticket));
  const run: Finished = { host, ticket, config, loop: loopFor(config, ticket.request), result };
  // Only delivery can say where the work went.
  const report: Report = { ...structuredClone(result.report), branch: null, pullRequest: null };
  // A fork's token can write nothing, and its code has run beside the result.
  if (ticket.request.pullRequest?.fromFork) return report;

  const describe = (error: unknown): string => redactor(secretsIn(host.env))(explain(error));
  const failWith = (error: unknown): void => {
    report.notes.unshift(`Before this error, the outcome was ${report.outcome}: ${report.reason}`);
    Object.assign(report, { outcome: 'error', reason: describe(error) });
  };
  const delivery = new Delivery(run, report);
  await delivery.deliver().catch(failWith);
  await record(run, report, delivery, !isOwn).catch(failWith);
  await announce(run, report).catch((error: unknown) => report.notes.push(describe(error)));
  return report;
}

function vanishedReport({ lease }: Ticket): Report {
  const charge = lease ? ' What it spent is unknown, so it is charged its whole reservation.' : '';
  return createReport('error', `The work was cancelled or lost, and left no result.${charge}`, {
    spentUsd: lease?.reservedUsd ?? 0,
  });
}

async function record(run: Finished, report: Report, delivery: Delivery, vanished: boolean): Promise<void> {
  const { host, ticket, result } = run;
  if (!changesState(ticket, result)) return;
  const saved = await savePatch(run, delivery);
  const lessons = { report, vanished, proposal: delivery.proposal, saved };
  report.notes.push(...(await updateState(host.repository, (state) => remember(state, run, lessons, new Date()))));
  if (!saved) return;
  const base = result.carried === 'kept' && !delivery.unpushed ? 'the open proposal' : shortSha(ticket.commit);
  report.notes.push(`The best patch is kept. To apply it on ${base}: \`${commandToApply(saved, host.repository)}\``);
}

async function savePatch(
  { host, ticket, loop, result }: Finished,
  { unpushed }: Delivery,
): Promise<SavedPatch | undefined> {
  const { repository } = host;
  const { runId, request, target, commit } = ticket;
  const patch = unpushed
    ? await repository.trees.patch(commit, unpushed.head)
    : Buffer.from(result.savedPatch ?? '', 'base64');
  if (!mayKeep(patch, secretsIn(host.env))) return undefined;

  // A limit may be worth another run. A plea for a person, a stop or a second failure is not.
  const stop = result.report.steps[0]?.stop;
  const mayContinue =
    loop.steps.length === 1 &&
    !request.savedPatch &&
    !request.tend &&
    !request.pullRequest &&
    (stop === 'iterations' || stop === 'spend' || stop === 'time');
  const { task, guidance, payload } = request;
  // By way of JSON, which drops the fields that are undefined, as storing them will.
  const again = mayContinue ? JSON.parse(JSON.stringify({ task, guidance, payload })) : null;
  return {
    loop: loop.name,
    target,
    runId,
    base: commit,
    blob: await storePatch(repository, patch),
    request: again,
    at: new Date().toISOString(),
  };
}

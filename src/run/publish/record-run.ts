// What a finished run leaves in the state.

import { keyOfCheck } from '../../checks/triage.ts';
import { countAttempts, forgetGoneTargets } from '../../proposals/attempts.ts';
import type { Delivery } from '../../proposals/delivery.ts';
import { reviewWaiting } from '../../proposals/waiting.ts';
import { type Failure, isRed, type Report } from '../../report/report.ts';
import { includesTarget, type Target, targetOf } from '../../report/target.ts';
import { listSome, oneLine } from '../../report/text.ts';
import { payingLoop } from '../../requests/request.ts';
import { releaseClaimsOf } from '../../state/claims.ts';
import { settle } from '../../state/ledger.ts';
import { prune } from '../../state/prune.ts';
import type { KeptEntry, PastRun, Proposal, SavedPatch, State } from '../../state/state.ts';
import { updateState } from '../../state/store.ts';
import { isLastingOutage } from '../../triage/ended-outage.ts';
import { updateRegressions, withoutRegressions } from '../../triage/known-regressions.ts';
import { type QuarantineObservations, updateQuarantine } from '../../triage/quarantine.ts';
import { countRun, replaceQuarantine } from '../../triage/quarantine-history.ts';
import { planSteps, targetKindsOf } from '../plan.ts';
import type { FinishedRun } from './finished-run.ts';
import { noteOnKept, replaceKept, storeKeptWork, wasNotPushed } from './keep-work.ts';
import { releaseUntriedClaims, willBeFinished } from './release-claims.ts';
import { savePatch } from './save-patch.ts';
import { settleMessage } from './settle-message.ts';

interface RunRecord {
  report: Report;
  proposals: Proposal[];
  /** Of the run's own work. */
  delivery: Delivery;
  saved?: SavedPatch;
  kept: KeptEntry | null;
}

/** Safe to repeat: a second publishing charges and counts nothing again. Returns notes for the report. */
export async function recordRun(run: FinishedRun, report: Report, deliveries: readonly Delivery[]): Promise<string[]> {
  const delivery = deliveries.at(-1) ?? {};
  const patch = await savePatch(run, delivery.unpushed);
  const proposals = deliveries.flatMap(({ proposal }) => proposal ?? []);
  const { host, ticket, loop, result } = run;
  const isUnfinished =
    (result.patches.length === 0 && !result.rebased && report.outcome !== 'clean') || wasNotPushed(delivery);
  const afterProposal = report.branch === null ? null : (result.keptAfterProposal ?? null);
  const toKeep = { ...result, kept: isUnfinished ? result.kept : afterProposal };
  const kept = await storeKeptWork(host, { ...ticket, loop: loop.name }, toKeep);
  const record = { report, proposals, delivery, saved: patch?.saved, kept };
  const notes = await updateState(run.host.repository, (state) => applyRecord(state, run, record, new Date()));
  return [...notes, ...(kept ? [noteOnKept(kept)] : []), ...(patch ? [patch.note] : [])];
}

function applyRecord(state: State, run: FinishedRun, record: RunRecord, now: Date): string[] {
  const { report, proposals, delivery, saved, kept } = record;
  const { ticket, vanished } = run;
  const { runId, request, targetBranch } = ticket;
  const earlier = state.history.find((past) => past.runId === runId);
  if (earlier && vanished) return [];

  for (const proposal of proposals) {
    const others = state.proposals.filter(({ branch, status }) => branch !== proposal.branch || status === 'closed');
    state.proposals = [...others, proposal];
  }
  if (saved || report.outcome === 'proposed' || report.outcome === 'clean') {
    const others = state.saved.filter((patch) => patch.loop !== request.loop || patch.targetBranch !== targetBranch);
    state.saved = saved ? [...others, saved] : others;
  }
  replaceKept(state, { loop: request.loop, targetBranch }, run.result, kept);
  const isFirstReport = !earlier || earlier.vanished;
  const notes = [
    ...settleMessage(state, run, delivery, { isFirstReport, isKept: Boolean(kept?.stage) && !kept?.waiting }),
    ...(isFirstReport ? applyFindings(state, run, record, now.toISOString()) : []),
  ];
  if (kept && willBeFinished(run.result)) releaseClaimsOf(state, request.loop, ticket.admittedAt);
  else releaseUntriedClaims(state, ticket, report);
  settle(state, {
    runId,
    loop: request.loop,
    targetBranch,
    trigger: request.trigger,
    vanished,
    at: now.toISOString(),
    outcome: report.outcome,
    reason: oneLine(report.reason),
    spentUsd: costOf(report, earlier),
  });
  prune(state, now);
  return notes;
}

/** A late report corrects the charge of a run that had vanished. `earlier` is what the state has of the same run. */
export function costOf({ spentUsd, steps }: Report, earlier?: PastRun): number {
  // Work that found its lease gone says nothing of what an earlier start of it may have spent.
  const neverBegan = spentUsd === 0 && steps.some(({ stop }) => stop === 'cancelled');
  return earlier && (!earlier.vanished || neverBegan) ? earlier.spentUsd : Math.max(0, spentUsd);
}

function applyFindings(state: State, run: FinishedRun, record: RunRecord, at: string): string[] {
  const { ticket, result } = run;
  const schedule = state.schedules.find((record) => record.loop === payingLoop(ticket.request));
  if (schedule && result.pace) schedule.pace = result.pace;
  if (result.targets) applyTargets(state, run, result.targets, record, at);
  if (result.regressions) state.regressions = updateRegressions(state.regressions, result.regressions);
  // With an unstable test, a pass may be luck.
  const isInDoubt = ticket.upstream === null && state.regressions.length > 0;
  if (isGreen(run) && !isInDoubt) recordGreen(state, run, at);
  if (!result.observations) return [];
  return applyQuarantine(state, run, withoutRegressions(result.observations, state.regressions), at);
}

function applyTargets(
  state: State,
  run: FinishedRun,
  targets: Target[],
  { report, kept }: RunRecord,
  at: string,
): void {
  const { ticket, loop, result } = run;
  const kinds = targetKindsOf(planSteps(loop));
  const fixed = result.patches.flatMap(({ change }) => change.targets);
  const { failures } = result.report;
  const { targetBranch } = ticket;
  const asOutage = (failure: Failure): State['outages'][number] => ({ ...targetOf(failure), targetBranch, at });
  const outside = failures.filter((failure) => failure.class === 'environment').map(asOutage);
  // A fix that reached no branch was paid for in vain, unless it is kept.
  const paidInVain = [...result.unfixed, ...(kept ? [] : fixed)];
  const isPushed = report.branch !== null;
  countAttempts(state, ticket, { kinds, targets, paidInVain, delivered: isPushed ? fixed : [], inOutage: outside }, at);
  const answered = [...(isPushed ? fixed : []), ...(kept?.waiting?.targets ?? [])];
  // A crash or an outage hides a failure's own message.
  const isClear = !failures.some((failure) => failure.class === 'unknown' || failure.class === 'environment');
  reviewWaiting(state, ticket, { kinds: isClear ? kinds : [], targets, answered }, at);

  // One that a person overruled is kept for as long as it fails, so that they can do so again.
  const isOver = (outage: State['outages'][number]): boolean =>
    outage.targetBranch === targetBranch &&
    kinds.includes(outage.kind) &&
    (includesTarget(outside, outage) || !includesTarget(targets, outage));
  state.outages = [
    ...state.outages.filter((outage) => !isOver(outage)),
    ...failures.filter(isLastingOutage).map(asOutage),
  ];

  // Only the head that everyone sees can show that a target is gone, and a crash may have kept tests from running.
  if (ticket.remotePosition !== 'tip' || failures.some((failure) => failure.class === 'unknown')) return;
  forgetGoneTargets(
    state,
    ticket.targetBranch,
    (target) =>
      kinds.includes(target.kind) && !includesTarget(targets, target) && !failures.some(({ id }) => id === target.id),
  );
}

/** A run that ended before its checks did cannot tell. */
function isGreen({ ticket, config, result: { report, observations } }: FinishedRun): boolean {
  if (ticket.remotePosition === 'behind' || ticket.request.pullRequest) return false;
  const hasRun = config.checks.length > 0 ? report.checks.length === config.checks.length : observations !== null;
  return hasRun && !report.failures.some(isRed);
}

function recordGreen(
  state: State,
  { ticket: { targetBranch, commit }, config, result }: FinishedRun,
  at: string,
): void {
  const checks = config.checks.length > 0 ? config.checks.map(keyOfCheck) : undefined;
  const last = state.greens.find((green) => green.targetBranch === targetBranch);
  const previous = last?.commit === commit ? last.previous : last?.commit;
  state.greens = [
    ...state.greens.filter((green) => green.targetBranch !== targetBranch),
    { targetBranch, commit, previous, installed: result.installed, checks, at },
  ];
}

function applyQuarantine(
  state: State,
  { config }: FinishedRun,
  observations: QuarantineObservations,
  at: string,
): string[] {
  countRun(state, observations, at);
  const { entries, released, madeReal, dropped } = updateQuarantine(
    state.quarantine,
    observations,
    config.releaseAfter,
  );
  replaceQuarantine(state, entries, at);
  const changes = {
    [`Released from quarantine after ${config.releaseAfter} passes in a row`]: released,
    'Out of quarantine, because it now fails every time': madeReal,
    'Out of quarantine, because it no longer runs': dropped,
  };
  return Object.entries(changes).flatMap(([what, names]) => (names.length > 0 ? `${what}: ${listSome(names)}.` : []));
}

// What a finished run leaves in the state.

import { isTask } from '../../report/change.ts';
import type { Report } from '../../report/report.ts';
import { isRed } from '../../report/report.ts';
import { listSome, oneLine } from '../../report/text.ts';
import { settle } from '../../state/ledger.ts';
import { prune } from '../../state/prune.ts';
import type { Attempt, Proposal, SavedPatch, State } from '../../state/state.ts';
import { fingerprintOf } from '../../triage/fingerprint.ts';
import { updateQuarantine } from '../../triage/quarantine.ts';
import { payingLoop } from '../../triggers/request.ts';
import { releaseUntried } from '../claims.ts';
import type { Finished } from './finished.ts';

export interface Lessons {
  report: Report;
  /** Work never reported, so what it spent is unknown. */
  vanished: boolean;
  proposal?: Proposal;
  saved?: SavedPatch;
}

/** Safe to repeat: only the proposal and the history follow a second publishing. Returns notes for the report. */
export function remember(state: State, run: Finished, lessons: Lessons, now: Date): string[] {
  const { runId, request, target } = run.ticket;
  const { report, vanished, proposal, saved } = lessons;
  const earlier = state.history.find((past) => past.runId === runId);
  if (earlier && vanished) return [];

  if (proposal) {
    const others = state.proposals.filter(({ branch, status }) => branch !== proposal.branch || status === 'closed');
    state.proposals = [...others, proposal];
  }
  if (saved || report.outcome === 'proposed' || report.outcome === 'clean') {
    const others = state.saved.filter((patch) => patch.loop !== request.loop || patch.target !== target);
    state.saved = saved ? [...others, saved] : others;
  }
  const notes = earlier && !earlier.vanished ? [] : learn(state, run, report, now.toISOString());
  releaseUntried(state, run.ticket, report);
  settle(state, {
    runId,
    loop: request.loop,
    target,
    trigger: request.trigger,
    vanished,
    at: now.toISOString(),
    outcome: report.outcome,
    reason: oneLine(report.reason),
    // A late report does not refund a run that was charged as vanished.
    spentUsd: earlier?.spentUsd ?? Math.max(0, report.spentUsd),
  });
  prune(state, now);
  return notes;
}

function learn(state: State, run: Finished, report: Report, at: string): string[] {
  const { ticket, config, result } = run;
  const schedule = state.schedules.find(({ loop }) => loop === payingLoop(ticket.request));
  if (schedule && result.pace) schedule.pace = result.pace;
  if (!result.observations) return [];

  countAttempts(state, run, report.branch !== null, at);
  // Only the head that everyone sees can show that a failure is over.
  if (ticket.footing === 'tip') forgiveMended(state, run);
  if (ticket.footing !== 'behind' && !ticket.request.pullRequest && !result.report.failures.some(isRed)) {
    state.greens = [
      ...state.greens.filter(({ target }) => target !== ticket.target),
      { target: ticket.target, commit: ticket.commit, at },
    ];
  }
  const { entries, released, madeReal, dropped } = updateQuarantine(
    state.quarantine,
    result.observations,
    config.releaseAfter,
  );
  state.quarantine = entries;
  const changes = {
    [`Released from quarantine after ${config.releaseAfter} passes in a row`]: released,
    'Out of quarantine, because it now fails every time': madeReal,
    'Out of quarantine, because it no longer runs': dropped,
  };
  return Object.entries(changes).flatMap(([what, names]) => (names.length > 0 ? `${what}: ${listSome(names)}.` : []));
}

/** A failure that has gone or changed starts again from nothing. A fix that reached no branch was paid for in vain. */
function countAttempts(state: State, { ticket, result }: Finished, isPushed: boolean, at: string): void {
  const { target, footing } = ticket;
  const fixed = new Set(result.changes.flatMap(({ account }) => account.fixes.map(({ id }) => id)));
  const failing = result.report.failures.filter((failure) => isRed(failure) && !(isPushed && fixed.has(failure.id)));
  const own = failing.flatMap((failure) => {
    const { id, name } = failure;
    const fingerprint = fingerprintOf(failure);
    const before = state.attempts.find(
      (each) => each.target === target && each.id === id && each.fingerprint === fingerprint,
    );
    return result.unmended.includes(id) || fixed.has(id)
      ? { target, id, name, fingerprint, runs: (before?.runs ?? 0) + 1, at }
      : (before ?? []);
  });
  const isSuperseded = ({ id }: Attempt): boolean => footing === 'tip' || own.some((each) => each.id === id);
  state.attempts = [...state.attempts.filter((each) => each.target !== target || !isSuperseded(each)), ...own];
}

/** A proposal that a person closed or took over silences a failure only until the test passes: if it breaks again, that is news. */
function forgiveMended(state: State, { ticket, result }: Finished): void {
  const { failures } = result.report;
  // A crash may have kept tests from running at all.
  if (failures.some((failure) => failure.class === 'unknown')) return;
  const failing = new Set(failures.map(({ id }) => id));
  state.proposals = state.proposals.flatMap((proposal) => {
    const isPersons = proposal.status === 'closed' || proposal.status === 'adopted';
    if (!isPersons || proposal.target !== ticket.target) return proposal;
    const commits = proposal.commits.flatMap((commit) => {
      const fixes = commit.change.fixes.filter(({ id }) => failing.has(id));
      return fixes.length > 0 || isTask(commit.change) ? { ...commit, change: { ...commit.change, fixes } } : [];
    });
    return commits.length > 0 ? { ...proposal, commits } : [];
  });
}

// Money: reserved by a lease before a run, and settled after it.

import { DAY } from '../config/duration.ts';
import type { Caps } from '../config/limits.ts';
import type { Lease, PastRun, ProcessId, State } from './state.ts';

export const MONTH = 30 * DAY;

export interface Spend {
  spentUsd: number;
  reservedUsd: number;
}

/** Over the last `windowMs`, for one loop or for all. */
export function spendIn(state: State, windowMs: number, now: Date, loop?: string): Spend {
  const counts = (entry: Pick<Lease, 'loop' | 'by'>): boolean => loop === undefined || payerOf(entry) === loop;
  const recent = state.ledger.filter((entry) => counts(entry) && now.getTime() - Date.parse(entry.at) < windowMs);
  return {
    spentUsd: recent.reduce((sum, entry) => sum + entry.usd, 0),
    reservedUsd: state.leases.filter(counts).reduce((sum, lease) => sum + lease.reservedUsd, 0),
  };
}

function payerOf({ by, loop }: Pick<Lease, 'loop' | 'by'>): string {
  return by ?? loop;
}

/** What the caps leave for a new reservation. */
export function headroom(state: State, caps: Caps, now: Date, loop?: string): number {
  const left = (cap: number, windowMs: number): number => {
    const { spentUsd, reservedUsd } = spendIn(state, windowMs, now, loop);
    return cap - spentUsd - reservedUsd;
  };
  return Math.max(0, Math.min(left(caps.usdPerDay, DAY), left(caps.usdPerMonth, MONTH)));
}

/** Records a run's end. Only the lease carries the charge, so settling twice counts once, or corrects it. */
export function settle(state: State, run: PastRun): void {
  const lease = state.leases.find(({ runId }) => runId === run.runId);
  const earlier = state.history.find(({ runId }) => runId === run.runId);
  if (lease) charge(state, payerOf(lease), run);
  else if (earlier?.vanished) refund(state, earlier, earlier.spentUsd - run.spentUsd);
  const { by } = lease ?? earlier ?? {};
  state.leases = state.leases.filter(({ runId }) => runId !== run.runId);
  state.history = [...state.history.filter(({ runId }) => runId !== run.runId), { ...run, ...(by && { by }) }];
}

function charge(state: State, loop: string, { at, spentUsd }: PastRun): void {
  if (spentUsd === 0) return;
  const entry = entryFor(state, loop, at);
  // The entry takes the later time, so that no spend leaves a rolling window early.
  if (entry) Object.assign(entry, { usd: entry.usd + spentUsd, at: at > entry.at ? at : entry.at });
  else state.ledger.push({ loop, at, usd: spentUsd });
}

function refund(state: State, charged: PastRun, usd: number): void {
  const entry = entryFor(state, payerOf(charged), charged.at);
  if (entry) entry.usd = Math.max(0, entry.usd - usd);
}

function entryFor({ ledger }: State, loop: string, at: string): State['ledger'][number] | undefined {
  const hourOf = (time: string): string => time.slice(0, 'YYYY-MM-DDTHH'.length);
  return ledger.findLast((past) => past.loop === loop && hourOf(past.at) === hourOf(at));
}

/** Charges a run that will never report back its whole reservation. */
function chargeVanishedRun(state: State, { runId, loop, targetBranch, trigger, reservedUsd }: Lease, now: Date): void {
  const reason = 'The run ended without a report, so it is charged its whole reservation.';
  const at = now.toISOString();
  settle(state, {
    runId,
    loop,
    targetBranch,
    trigger,
    at,
    outcome: 'error',
    reason,
    spentUsd: reservedUsd,
    vanished: true,
  });
}

/** Ends each lease and foreground loop that has expired, or whose process is known to be dead. */
export function expireLeases(state: State, now: Date, isDead: (process: ProcessId) => boolean): void {
  const isOver = ({ expiresAt, process }: Pick<Lease, 'expiresAt' | 'process'>): boolean =>
    Date.parse(expiresAt) <= now.getTime() || (process !== null && isDead(process));
  for (const lease of state.leases.filter(isOver)) chargeVanishedRun(state, lease, now);
  state.foreground = state.foreground.filter((loop) => !isOver(loop));
}

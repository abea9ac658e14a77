import { DAY } from '../config/duration.ts';
import { claimsIn } from './claims.ts';
import { MONTH } from './ledger.ts';
import type { State } from './state.ts';

const KEPT_RUNS = 100;
const KEPT_EVENTS = 1000;
const KEPT_UPDATES = 200;
const KEPT_PATCHES = 5;
const KEPT_UNFINISHED = 20;
const KEPT_ATTEMPTS = 5000;
const KEPT_BRANCHES = 50;
const KEPT_HISTORIES = 200;
// GitHub redelivers a webhook for at most a week, and a workflow can be rerun for a month.
const EVENT_RETENTION = MONTH;
const LONG_RETENTION = 180 * DAY;

/** Keeps the state small however long Leash runs. */
export function prune(state: State, now: Date): void {
  const within = <T extends { at: string }>(entries: T[], ms: number): T[] =>
    entries.filter(({ at }) => now.getTime() - Date.parse(at) < ms);
  const recentProposals = within(state.proposals, LONG_RETENTION);

  state.ledger = within(state.ledger, MONTH);
  state.history = state.history.slice(-KEPT_RUNS);
  // A bot's pull request may stay open, and be rebased, for longer than other events are remembered.
  const updates = state.events.filter(({ key }) => claimsIn(key).some((claim) => claim.startsWith('update=')));
  const events = new Set([
    ...within(state.events, EVENT_RETENTION).slice(-KEPT_EVENTS),
    ...updates.slice(-KEPT_UPDATES),
  ]);
  state.events = state.events.filter((event) => events.has(event));
  state.saved = within(state.saved, MONTH).slice(-KEPT_PATCHES);
  state.kept = within(state.kept, MONTH).slice(-KEPT_UNFINISHED);
  state.attempts = within(state.attempts, LONG_RETENTION).slice(-KEPT_ATTEMPTS);
  state.outages = within(state.outages, MONTH).slice(-KEPT_ATTEMPTS);
  state.leftQuarantine = within(state.leftQuarantine, LONG_RETENTION).slice(-KEPT_HISTORIES);
  state.greens = state.greens.slice(-KEPT_BRANCHES);
  state.proposals = state.proposals.filter((entry) => entry.status === 'open' || recentProposals.includes(entry));
}

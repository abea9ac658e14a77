// The first phase: may this request run, on which commit, and with how much money?
import { randomBytes } from 'node:crypto';
import { type Config, type Loop, usesModel } from '../config/config.ts';
import { MINUTE } from '../config/duration.ts';
import { parseConfig } from '../config/load.ts';
import { planSteps } from '../loop/plan.ts';
import { headroom, sweep } from '../state/ledger.ts';
import { pauseOn } from '../state/pauses.ts';
import { prune } from '../state/prune.ts';
import type { Lease, State } from '../state/state.ts';
import { readState, updateState } from '../state/store.ts';
import { isDead } from '../system/liveness.ts';
import type { RunRequest } from '../triggers/request.ts';
import type { Host, Trusted } from './host.ts';
import { loopFor } from './loop-for.ts';
import { type Pinned, pin } from './pin.ts';
import { applyNews, catchUp } from './proposals.ts';
import type { Ticket } from './ticket.ts';

/** Who will do the work, for the lease. */
export interface Worker extends Pick<Lease, 'where' | 'process'> {
  /** How long the work may have to wait before it starts. */
  queueMs: number;
}

export interface Refusal {
  refused: string;
  /** Another run has the event, and will answer whoever asked. */
  isDuplicate: boolean;
}

/** Less than this buys no useful iteration, so the run only triages. */
const LEAST_RESERVATION_USD = 0.1;
const PUBLISHING_MS = 5 * MINUTE;

export async function admit(
  host: Host,
  trusted: Trusted,
  request: RunRequest,
  worker: Worker,
): Promise<Ticket | Refusal> {
  const config = parseConfig(trusted.config);
  const loop = loopFor(config, request);
  planSteps(loop);
  if (request.pullRequest?.fromFork && usesModel(loop)) {
    return { refused: "A fork's code is never run with secrets, so only triage runs on it.", isDuplicate: false };
  }

  const now = new Date();
  const runId = `${now.toISOString().replace(/\D/g, '').slice(0, 14)}-${randomBytes(3).toString('hex')}`;
  const pinned = await pin(host.repository, request);
  const known = await readState(host.repository);
  const issue = (state: State, lease: Lease | null): Ticket => ({
    ...{ runId, admittedAt: now.toISOString(), request, trusted, ...pinned },
    lease: lease && { reservedUsd: lease.reservedUsd, expiresAt: lease.expiresAt },
    attempt: host.env.GITHUB_RUN_ATTEMPT,
    quarantine: state.quarantine,
    attempts: state.attempts.filter(({ target }) => target === pinned.target),
    proposals: state.proposals.filter(({ target }) => target === pinned.target),
    lastGreen: state.greens.find(({ target }) => target === pinned.target)?.commit ?? null,
  });
  // A pull request's triage writes no state, so that a green one costs no push and a fork's needs no right to.
  if (request.trigger === 'pull-request' && !usesModel(loop))
    return refusalOf(known, request, null) ?? issue(known, null);

  sweep(known, now, isDead);
  const leased = usesModel(loop) ? pinned.target : null;
  const early = refusalOf(known, request, leased) ?? refusalOfStale(known, request, pinned);
  if (early) return early;

  const news = usesModel(loop) ? await catchUp(host, known, runId) : [];
  return updateState(host.repository, (state) => {
    // The push landed, its answer was lost, and another writer has been since.
    const own = state.leases.find((lease) => lease.runId === runId);
    if (own) return issue(state, own);
    sweep(state, now, isDead);
    const refusal = refusalOf(state, request, leased);
    if (refusal) return refusal;
    applyNews(state, news);
    claimFiring(state, request, now);
    prune(state, now);
    if (leased === null) return issue(state, null);
    const lease: Lease = {
      runId,
      loop: loop.name,
      by: request.tend?.by,
      target: leased,
      trigger: request.trigger,
      where: worker.where,
      process: worker.process,
      startedAt: now.toISOString(),
      expiresAt: new Date(+now + worker.queueMs + loop.limits.timeMs + PUBLISHING_MS).toISOString(),
      reservedUsd: reservation(state, config, loop, request.tend?.by ?? loop.name, now),
    };
    state.leases.push(lease);
    return issue(state, lease);
  });
}

/** An older commit cannot show whether a proposal is still needed, and its failures may be mended by now. */
function refusalOfStale({ proposals }: State, request: RunRequest, { target, footing }: Pinned): Refusal | null {
  if (footing !== 'behind' || request.pullRequest) return null;
  if (!proposals.some((proposal) => proposal.loop === request.loop && proposal.target === target)) return null;
  const refused = `The remote's ${target} has commits that this one lacks, and ${request.loop} has already made a proposal for it. Pull, then run again.`;
  return { refused, isDuplicate: false };
}

/** `target` is null for a run that needs no lease. */
export function refusalOf(state: State, request: RunRequest, target: string | null): Refusal | null {
  const { loop, due, tend } = request;
  const lastDue = state.schedules.find((record) => record.loop === loop)?.lastDue;
  if (state.events.some(({ key }) => key === eventKey(request)) || (due && due.after !== lastDue)) {
    return { refused: 'This event has already had its run.', isDuplicate: true };
  }
  const pause = pauseOn(state, loop) ?? pauseOn(state, tend?.by ?? loop);
  if (pause) {
    const refused = `${loop} was paused by ${pause.by} at ${pause.at}. \`leash resume\` or \`/loop-resume\` undoes that.`;
    return { refused, isDuplicate: false };
  }
  const holder = state.leases.find((lease) => lease.loop === loop && lease.target === target);
  if (!holder) return null;
  const refused = `${loop} is already running on ${target} (${holder.where}), with a lease until ${holder.expiresAt}.`;
  return { refused, isDuplicate: false };
}

/** Records that this event or scheduled time has had its run. */
export function claimFiring(state: State, request: RunRequest, now: Date): void {
  const { loop, due } = request;
  const key = eventKey(request);
  if (key) state.events.push({ key, at: now.toISOString() });
  if (!due) return;
  const record = state.schedules.find((entry) => entry.loop === loop);
  if (record) record.lastDue = due.at;
  else state.schedules.push({ loop, lastDue: due.at });
}

function eventKey({ loop, key }: RunRequest): string | undefined {
  return key && `${loop} ${key}`;
}

function reservation(state: State, config: Config, loop: Loop, payer: string, now: Date): number {
  const room = Math.min(headroom(state, config.caps, now), headroom(state, loop.caps, now, payer));
  return room < Math.min(loop.limits.usd, LEAST_RESERVATION_USD) ? 0 : Math.min(loop.limits.usd, room);
}

// The first phase: may this request run, on which commit, and with how much money?
import { randomBytes } from 'node:crypto';
import { type Config, type Loop, usesModel } from '../../config/config.ts';
import { MINUTE } from '../../config/duration.ts';
import { parseConfig } from '../../config/load.ts';
import { planSteps } from '../../loop/plan.ts';
import { headroom, sweep } from '../../state/ledger.ts';
import { prune } from '../../state/prune.ts';
import type { Lease, State } from '../../state/state.ts';
import { readState, updateState } from '../../state/store.ts';
import { isDead } from '../../system/liveness.ts';
import type { RunRequest } from '../../triggers/request.ts';
import { payingLoop } from '../../triggers/request.ts';
import type { Host, Trusted } from '../host.ts';
import { loopFor } from '../loop-for.ts';
import { applyNews, catchUp } from '../proposals.ts';
import type { Ticket } from '../ticket.ts';
import { pin } from './pin.ts';
import { claimFiring, type Refusal, refusalOf, refusalOfStale } from './refusals.ts';

/** Who will do the work, for the lease. */
export interface Worker extends Pick<Lease, 'where' | 'process'> {
  /** How long the work may have to wait before it starts. */
  queueMs: number;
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
    runId,
    admittedAt: now.toISOString(),
    request,
    trusted,
    ...pinned,
    lease: lease && { reservedUsd: lease.reservedUsd, expiresAt: lease.expiresAt },
    attempt: host.env.GITHUB_RUN_ATTEMPT,
    quarantine: state.quarantine,
    attempts: state.attempts.filter(({ target }) => target === pinned.target),
    proposals: state.proposals.filter(({ target }) => target === pinned.target),
    lastGreen: state.greens.find(({ target }) => target === pinned.target)?.commit ?? null,
  });
  // A pull request's triage writes no state, so that a green one costs no push and a fork's needs no right to.
  if (request.trigger === 'pull-request' && !usesModel(loop)) {
    return refusalOf(known, request, null) ?? issue(known, null);
  }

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
      continuedBy: request.continuedBy,
      target: leased,
      trigger: request.trigger,
      where: worker.where,
      process: worker.process,
      startedAt: now.toISOString(),
      expiresAt: new Date(+now + worker.queueMs + loop.limits.timeMs + PUBLISHING_MS).toISOString(),
      reservedUsd: reservation(state, config, loop, payingLoop(request), now),
    };
    state.leases.push(lease);
    return issue(state, lease);
  });
}

function reservation(state: State, config: Config, loop: Loop, payer: string, now: Date): number {
  const room = Math.min(headroom(state, config.caps, now), headroom(state, loop.caps, now, payer));
  return room < Math.min(loop.limits.usd, LEAST_RESERVATION_USD) ? 0 : Math.min(loop.limits.usd, room);
}

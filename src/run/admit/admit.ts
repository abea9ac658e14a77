// The first phase: may this request run, on which commit, and with how much money?
import { randomBytes } from 'node:crypto';
import { type Config, type Loop, usesModel } from '../../config/config.ts';
import { MINUTE } from '../../config/duration.ts';
import { NO_MONEY } from '../../loop/ending.ts';
import { applyUpdates, syncProposals } from '../../proposals/sync.ts';
import { parseConfig } from '../../recipes/index.ts';
import { isReviewJob } from '../../requests/job.ts';
import { payingLoop, type RunRequest } from '../../requests/request.ts';
import { expireLeases, headroom } from '../../state/ledger.ts';
import { prune } from '../../state/prune.ts';
import type { Lease, Message, State } from '../../state/state.ts';
import { readState, updateState } from '../../state/store.ts';
import { isDead } from '../../system/liveness.ts';
import type { Host, Trusted } from '../host.ts';
import { nextMessage, requestFor, usesInbox } from '../inbox.ts';
import { fixableKindsOf, loopFor, planSteps } from '../plan.ts';
import type { Ticket } from '../ticket.ts';
import { type FolderOf, settleLeftResults } from './left-results.ts';
import { pin } from './pin.ts';
import { type Refusal, recordEvent, refusalOf, refusalOfOldCommit } from './refusals.ts';

/** Who will do the work, for the lease. */
export interface Worker extends Pick<Lease, 'where' | 'process'> {
  /** How long the work may have to wait before it starts. */
  queueMs: number;
  folderOf?: FolderOf;
}

/** Less than this buys no useful iteration, so the run only triages. */
export const LEAST_RESERVATION_USD = 0.1;
const PUBLISHING_MS = 5 * MINUTE;

export async function admit(
  host: Host,
  trusted: Trusted,
  request: RunRequest,
  worker: Worker,
): Promise<Ticket | Refusal> {
  const config = parseConfig(trusted.config);
  const loop = loopFor(config, request);
  const steps = planSteps(loop);
  if (request.pullRequest?.fromFork && usesModel(loop)) {
    return { refused: "A fork's code is never run with secrets, so only triage runs on it.", isDuplicate: false };
  }

  const now = new Date();
  const runId = `${now.toISOString().replace(/\D/g, '').slice(0, 14)}-${randomBytes(3).toString('hex')}`;
  const { defaultBranch, ...pinned } = await pin(host.repository, request);
  const isOnBranch = ({ targetBranch }: { targetBranch: string }): boolean => targetBranch === pinned.targetBranch;
  const messageIn = (state: State): Message | undefined =>
    usesInbox(loop, request) ? nextMessage(state, request, pinned.targetBranch) : undefined;
  const ticketFrom = (state: State, lease: Lease | null): Ticket => {
    const message = state.inbox.find(({ id }) => id === lease?.messageId);
    return {
      runId,
      admittedAt: now.toISOString(),
      request: message ? requestFor(message, request) : request,
      messageId: message?.id,
      trusted,
      ...pinned,
      lease: lease && { reservedUsd: lease.reservedUsd, expiresAt: lease.expiresAt },
      attempt: host.env.GITHUB_RUN_ATTEMPT,
      quarantine: state.quarantine,
      regressions: state.regressions,
      attempts: state.attempts.filter(isOnBranch),
      proposals: state.proposals.filter(isOnBranch),
      outages: state.outages.filter(isOnBranch),
      kept: lease ? state.kept.filter(isOnBranch) : [],
      lastGreen:
        state.greens.find(isOnBranch) ?? state.greens.find((green) => green.targetBranch === defaultBranch) ?? null,
    };
  };

  let known = await readState(host.repository);
  // A pull request's triage writes no state, so that a green one costs no push and a fork's needs no right to.
  if (request.trigger === 'pull-request' && !usesModel(loop)) {
    return refusalOf(known, request, null) ?? ticketFrom(known, null);
  }

  if (await settleLeftResults(host, known, worker.folderOf)) known = await readState(host.repository);
  expireLeases(known, now, isDead);
  const leasedBranch = usesModel(loop) ? pinned.targetBranch : null;
  const early = refusalOf(known, request, leasedBranch) ?? refusalOfOldCommit(known, request, pinned);
  if (early) return early;
  const updates = usesModel(loop) ? await syncProposals(host, known, runId) : [];

  return updateState(host.repository, (state) => {
    // The push landed, its answer was lost, and another writer has been since.
    const own = state.leases.find((lease) => lease.runId === runId);
    if (own) return ticketFrom(state, own);
    expireLeases(state, now, isDead);
    const message = messageIn(state);
    const reservedUsd = reservation(state, config, loop, payingLoop(request), now);
    const refusal = refusalOf(state, request, leasedBranch) ?? refusalOfInboxRun(request, message, reservedUsd);
    if (refusal) return refusal;
    applyUpdates(state, updates);
    recordEvent(state, request, now);
    prune(state, now);
    if (leasedBranch === null) return ticketFrom(state, null);

    if (message) message.runs += 1;
    const { job } = request;
    const lease: Lease = {
      runId,
      loop: loop.name,
      by: isReviewJob(job) ? job.by : undefined,
      continuedBy: job.kind === 'continue' ? job.by : undefined,
      targetBranch: leasedBranch,
      commit: pinned.commit,
      fixes: reservedUsd > 0 ? fixableKindsOf(steps) : [],
      messageId: message?.id,
      trigger: message?.request.trigger ?? request.trigger,
      where: worker.where,
      process: worker.process,
      startedAt: now.toISOString(),
      expiresAt: new Date(+now + worker.queueMs + loop.limits.timeMs + PUBLISHING_MS).toISOString(),
      reservedUsd,
    };
    state.leases.push(lease);
    return ticketFrom(state, lease);
  });
}

function refusalOfInboxRun({ trigger }: RunRequest, message: Message | undefined, reservedUsd: number): Refusal | null {
  if (message) return reservedUsd === 0 ? { refused: NO_MONEY, isDuplicate: false } : null;
  return trigger === 'inbox' ? { refused: 'Another run has taken the message.', isDuplicate: true } : null;
}

function reservation(state: State, config: Config, loop: Loop, payer: string, now: Date): number {
  const room = Math.min(headroom(state, config.caps, now), headroom(state, loop.caps, now, payer));
  return room < Math.min(loop.limits.usd, LEAST_RESERVATION_USD) ? 0 : Math.min(loop.limits.usd, room);
}

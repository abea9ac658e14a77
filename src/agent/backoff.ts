// When one job may ask a failing API again, and when it gives up. Claude Code's own retries know no deadline, and refuse
// a long `retry-after`. It also sends a request again after five silent minutes, so a wait belongs to the job.
import { scheduler } from 'node:timers/promises';
import { formatDuration, MINUTE, SECOND } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import { money, plural } from '../report/text.ts';
import { ApiFault } from '../system/errors.ts';
import { LONGEST_TIMER_MS } from '../system/timers.ts';
import type { TransientError } from './transient.ts';

const LONGEST_PAUSE = 15 * SECOND;
/** An outage that names no end is left to a later run after this long, since waiting holds a runner and a lease. */
const LONGEST_OUTAGE = 10 * MINUTE;

/** The failures since the last finished reply. */
interface Outage {
  since: number;
  tries: number;
  /** Of those, the ones that have a limit on their number. */
  limitedTries: number;
  latest: TransientError;
}

export class Backoff {
  hasSucceeded = false;
  private readonly startedAt = Date.now();
  private outage: Outage | null = null;
  private resumeAt = 0;
  private waitedUntil = 0;
  private readonly lost = { ms: 0, usd: 0 };

  constructor(
    private readonly deadline: number,
    private readonly progress: Progress,
  ) {}

  /** Resolves once the next request may be sent. */
  async wait(signal: AbortSignal): Promise<void> {
    while (this.resumeAt > this.now()) {
      const until = Math.min(this.resumeAt, this.now() + LONGEST_TIMER_MS);
      await scheduler.wait(until - this.now(), { signal });
      this.waitedUntil = until;
    }
  }

  succeeded(): void {
    this.hasSucceeded = true;
    this.outage = null;
  }

  /** Plans the next try. Throws an `ApiFault` if there is to be none. */
  failed(error: TransientError): void {
    const now = this.now();
    const { retryAfterMs, maxTries } = error.details;
    const { since = now, tries = 0, limitedTries = 0 } = this.outage ?? {};
    this.outage = { since, tries: tries + 1, limitedTries: limitedTries + (maxTries ? 1 : 0), latest: error };
    this.lost.usd += error.costUsd;

    // The random part keeps runs that failed together from all coming back together.
    const pause = Math.min(SECOND * 2 ** tries, LONGEST_PAUSE) * (1 - Math.random() / 4);
    const waitMs = Math.max(pause, retryAfterMs ?? 0);
    const gaveUp = `Leash gave up after ${plural(tries + 1, 'request')}.`;
    if (maxTries && this.outage.limitedTries >= maxTries) throw faultOf(error, gaveUp);
    if (retryAfterMs === undefined && now - since >= LONGEST_OUTAGE) throw faultOf(error, gaveUp);
    if (now + waitMs >= this.deadline) {
      const left = formatDuration(Math.max(0, this.deadline - now));
      const wait = waitMs === retryAfterMs ? 'The wait that it asks for' : 'Another wait';
      throw faultOf(error, `${wait}, ${formatDuration(waitMs)}, does not fit in the ${left} left.`);
    }
    this.progress.note(`${error.message} Waiting ${formatDuration(waitMs)} to try again.`);
    this.resumeAt = Math.max(this.resumeAt, now + waitMs);
    this.lost.ms += waitMs;
  }

  /** The outage that no finished reply has ended yet, if there is one. */
  ongoing(): ApiFault | null {
    return this.outage && faultOf(this.outage.latest, 'No reply has been finished since.');
  }

  /** The fault, if it was the API and not the work that used up the job's money or time. */
  faultBehind(limit: 'spend' | 'time', spentUsd: number): ApiFault | null {
    const { ms, usd } = this.lost;
    const share = limit === 'spend' ? usd / spentUsd : ms / (this.now() - this.startedAt);
    const loss =
      limit === 'spend'
        ? `Failed replies count as ${money(usd)} against the cap, which leaves too little.`
        : `The time ran out, after ${formatDuration(ms)} of waiting for the API.`;
    // An outage that cost nothing cannot be why the money ran out.
    if (this.outage && share > 0) return faultOf(this.outage.latest, loss);
    return share > 0.5 ? new ApiFault(`The API kept failing. ${loss} Run again later.`) : null;
  }

  /** A timer can fire just before the clock shows its time. */
  private now(): number {
    return Math.max(Date.now(), this.waitedUntil);
  }
}

function faultOf({ message, details }: TransientError, outcome: string): ApiFault {
  return new ApiFault(`${message} ${details.advice ?? `${outcome} Run again later.`}`);
}

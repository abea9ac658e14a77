// Drives `leash loop`: waits, runs, and decides whether to go on.
import { DAY, formatDuration, MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Report } from '../report/report.ts';
import { money, utcMinute } from '../report/text.ts';
import { messageOf } from '../system/errors.ts';
import type { Workspace } from '../system/workspace.ts';
import type { Clock } from './clock.ts';
import { type Pace, paceFrom } from './interval.ts';
import { nextCronTime } from './schedule.ts';
import { WatchCommand } from './watch.ts';

export type RepeatTrigger =
  { everyMs: number } | { cron: readonly string[]; timezone?: string } | 'self-paced' | { watch: string };

export interface RepeatOptions {
  wake: RepeatTrigger;
  totalUsd: number;
  /** No run starts after this; one under way finishes. Usually `LIFETIME` from now. */
  expiresAt: Date;
  signal: AbortSignal;
  progress: Progress;
  /** Where the watch command runs. */
  workspace: Workspace;
  clock: Clock;
  /** `watchOutput` is what the watch command printed: data, never instructions. */
  runOnce(usdLeft: number, watchOutput: string | undefined): Promise<{ report: Report; pace?: Pace }>;
}

interface RepeatTotals {
  runs: number;
  spentUsd: number;
  last: Report | null;
}

interface RepeatEnd {
  why: 'cancelled' | 'budget' | 'expired' | 'agent' | 'watch-ended' | 'errors';
  reason: string;
}

export type RepeatResult = RepeatEnd & RepeatTotals;

export const LIFETIME = 7 * DAY;
const MAX_ERRORS_IN_A_ROW = 3;
const CENT = 0.01;
const CANCELLED: RepeatEnd = { why: 'cancelled', reason: 'The loop was stopped.' };
const EXPIRED: RepeatEnd = { why: 'expired', reason: 'The loop expired.' };

export async function repeat(options: RepeatOptions): Promise<RepeatResult> {
  const { wake, workspace, clock } = options;
  options.progress.note(announcement(options));
  const totals: RepeatTotals = { runs: 0, spentUsd: 0, last: null };
  const watch = wake !== 'self-paced' && 'watch' in wake ? new WatchCommand(wake.watch, workspace, clock) : null;
  try {
    return { ...(await runUntilEnd(options, watch, totals)), ...totals };
  } catch (error) {
    // A run with no report may have spent anything, so there is no safe budget for another.
    const end: RepeatEnd = options.signal.aborted ? CANCELLED : { why: 'errors', reason: messageOf(error) };
    return { ...end, ...totals };
  } finally {
    await watch?.close();
  }
}

async function runUntilEnd(
  options: RepeatOptions,
  watch: WatchCommand | null,
  totals: RepeatTotals,
): Promise<RepeatEnd> {
  const { wake, clock, progress, signal, expiresAt, totalUsd } = options;
  let next = wake !== 'self-paced' && 'cron' in wake ? timeAfter(wake, clock.now()) : clock.now();
  let errors = 0;
  for (;;) {
    if (!watch && !(next < expiresAt)) return { ...EXPIRED, reason: 'The loop expires before its next run.' };
    const watchOutput = watch ? await watch.nextBurst(expiresAt, signal) : await sleepUntil(next, options);
    if (signal.aborted) return CANCELLED;
    if (clock.now() >= expiresAt) return EXPIRED;
    if (watchOutput === null) return { why: 'watch-ended', reason: watch?.ended ?? '' };

    const began = clock.now();
    const { report, pace = paceFrom(null, clock.now()) } = await options.runOnce(
      totalUsd - totals.spentUsd,
      watchOutput,
    );
    Object.assign(totals, { runs: totals.runs + 1, spentUsd: totals.spentUsd + report.spentUsd, last: report });
    errors = report.outcome === 'error' ? errors + 1 : 0;
    const end = signal.aborted ? CANCELLED : findReasonToEnd(report, errors, totalUsd - totals.spentUsd);
    if (end) return end;

    if (wake === 'self-paced') {
      if (pace.nextAt === null) return { why: 'agent', reason: `The agent ended the loop. ${pace.reason}` };
      progress.note(pace.reason);
      next = new Date(pace.nextAt);
    } else if (!('watch' in wake)) {
      // Counted from when the run began, any number of missed times come to one, which is then already due.
      next = timeAfter(wake, began);
    }
  }
}

function timeAfter(wake: Exclude<RepeatTrigger, string | { watch: string }>, time: Date): Date {
  if ('everyMs' in wake) return new Date(+time + wake.everyMs);
  const lines = wake.cron.map((cron) => ({ cron, timezone: wake.timezone }));
  return new Date(nextCronTime(lines, +time));
}

/** Sleeps a minute at a time, because timers pause while a laptop is suspended. */
async function sleepUntil(time: Date, { clock, signal, progress }: RepeatOptions): Promise<undefined> {
  const left = (): number => +time - +clock.now();
  if (left() > 0) progress.note(`Next run in ${formatDuration(left())}.`);
  while (left() > 0 && !signal.aborted) await clock.sleep(Math.min(left(), MINUTE), signal);
}

function findReasonToEnd({ steps, spentUsd, reason }: Report, errors: number, usdLeft: number): RepeatEnd | null {
  const stops = steps.map(({ stop }) => stop);
  if (stops.includes('cancelled')) return CANCELLED;
  if (usdLeft < CENT) return { why: 'budget', reason: 'The loop has spent its budget.' };
  if (stops.includes('spend') && spentUsd === 0) {
    return { why: 'budget', reason: `Too little money is left for another model request. ${reason}` };
  }
  if (errors < MAX_ERRORS_IN_A_ROW) return null;
  return { why: 'errors', reason: `${errors} runs in a row ended in an error. The last: ${reason}` };
}

function announcement({ wake, totalUsd, expiresAt, clock }: RepeatOptions): string {
  const lifetime = formatDuration(Math.round((+expiresAt - +clock.now()) / MINUTE) * MINUTE);
  const expiry = `expires in ${lifetime} (${utcMinute(expiresAt.toISOString())})`;
  return `This loop runs ${describeRepeatTrigger(wake)}, spends at most ${money(totalUsd)} in all, and ${expiry}. It ends with this terminal.`;
}

export function describeRepeatTrigger(wake: RepeatTrigger): string {
  if (wake === 'self-paced') return 'at a pace that the agent picks';
  if ('everyMs' in wake) return `every ${formatDuration(wake.everyMs)}`;
  if ('watch' in wake) return `whenever \`${wake.watch}\` prints something`;
  return `on "${wake.cron.join('" and "')}" (${wake.timezone ?? 'UTC'})`;
}

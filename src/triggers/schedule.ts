// What is due, worked out from state. Ticks come late, twice or never, so they are not counted.
import { Cron } from 'croner';
import type { Loop } from '../config/config.ts';
import { DAY, HOUR, SECOND } from '../config/duration.ts';
import type { ScheduleRecord } from '../state/schedule.ts';
import { DEFAULT_DELAY } from './interval.ts';
import { type CronLine, roundInterval, ticksOf } from './ticks.ts';

const MAX_CATCH_UP = 7 * DAY;
/** GitHub's ticks can be hours late without anything being wrong. */
const OVERDUE_AFTER = 6 * HOUR;

/**
 * The scheduled time to run for now, or null. Storing it as `lastDue` makes every repeat of the tick idle.
 * `tick` is the cron line that fired, where that is known.
 */
export function dueTime(
  loop: Loop,
  record: ScheduleRecord | undefined,
  now: Date,
  seed: string,
  tick?: string,
): Date | null {
  const { every } = loop.on;
  if (every === undefined) {
    const latest = previousCronTime(configuredCronLines(loop), +now);
    const isMissed = +now - latest <= MAX_CATCH_UP && (!record || latest > Date.parse(record.lastDue));
    return isMissed ? new Date(latest) : null;
  }

  const expected = record ? expectedAfter(loop, record) : Number.NEGATIVE_INFINITY;
  if (every === 'auto') return expected <= +now ? now : null;

  // An interval counts from the last run, since a hand-written workflow may tick at any time of day. The tick nearest
  // to the expected time gets the run: otherwise one that is less late than yesterday's would find nothing due.
  const tolerance = Math.min(roundInterval(every), DAY, tick ? periodOf(tick, +now) : DAY) / 2;
  if (+now < expected - tolerance) return null;
  const ownTick = previousCronTime(ticksOf(loop, seed), +now);
  return new Date(Math.max(expected, +now - ownTick < tolerance / 2 ? ownTick : +now));
}

/** When the loop should run next. Null if it has no clock, or the agent ended it. */
export function nextTime(loop: Loop, record: ScheduleRecord | undefined, now: Date, seed: string): Date | null {
  const { every } = loop.on;
  if (every === undefined) return toDate(nextCronTime(configuredCronLines(loop), +now));
  const expected = record ? expectedAfter(loop, record) : +now;
  if (expected === Number.POSITIVE_INFINITY) return null;
  if (every !== 'auto' && expected > +now) return new Date(expected);
  return toDate(nextCronTime(ticksOf(loop, seed), Math.max(expected - 1, +now)));
}

/** Whether a run is so overdue that the workflow has probably stopped ticking. Before a first run nobody can tell. */
export function isOverdue(loop: Loop, record: ScheduleRecord | undefined, now: Date, seed: string): boolean {
  const next = record && nextTime(loop, record, new Date(record.lastDue), seed);
  return next ? +now - +next > OVERDUE_AFTER : false;
}

/** The first time of these lines after `time`; infinite if there is none. */
export function nextCronTime(lines: readonly CronLine[], time: number): number {
  return Math.min(...lines.map((line) => cronOf(line).nextRun(new Date(time))?.getTime() ?? Number.POSITIVE_INFINITY));
}

/** For a loop with `every`. Infinite if the agent ended it. */
function expectedAfter({ on: { every } }: Loop, { lastDue, pace }: ScheduleRecord): number {
  const last = Date.parse(lastDue);
  if (typeof every === 'number') return last + roundInterval(every);
  if (pace?.nextAt === null) return Number.POSITIVE_INFINITY;
  // A run that ended without choosing a delay leaves the choice of the run before it, which is used up.
  return pace && Date.parse(pace.nextAt) > last ? Date.parse(pace.nextAt) : last + DEFAULT_DELAY;
}

function previousCronTime(lines: readonly CronLine[], time: number): number {
  const justAfter = new Date(Math.floor(time / SECOND) * SECOND + SECOND);
  return Math.max(...lines.flatMap((line) => cronOf(line).previousRuns(1, justAfter).map(Number)));
}

function periodOf(cron: string, time: number): number {
  return Cron.validate(cron).valid ? nextCronTime([{ cron }], time) - previousCronTime([{ cron }], time) : DAY;
}

function configuredCronLines({ on: { cron = [], timezone } }: Loop): CronLine[] {
  return cron.map((pattern) => ({ cron: pattern, timezone }));
}

/** A fixed offset spares an idle tick the loading of time zone data. */
function cronOf({ cron, timezone }: CronLine): Cron {
  return new Cron(cron, timezone ? { timezone } : { utcOffset: 0 });
}

function toDate(time: number): Date | null {
  return Number.isFinite(time) ? new Date(time) : null;
}

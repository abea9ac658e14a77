// The cron lines in the workflow's `schedule`. Each firing is a tick, at which schedule.ts works out which loops are due.
import { createHash } from 'node:crypto';
import { CronPattern } from 'croner';
import type { Config, Loop } from '../config/config.ts';
import { DAY, formatDuration, HOUR, MINUTE } from '../config/duration.ts';
import { firstOfEach } from '../system/groups.ts';

export interface CronLine {
  cron: string;
  timezone?: string;
}

const SHORTEST_MINUTES = 5;
const SELF_PACED_TICK = 15 * MINUTE;
const EVEN_INTERVALS = [
  ...[5, 6, 10, 12, 15, 20, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 4, 6, 8, 12, 24].map((hours) => hours * HOUR),
];

/** The nearest interval that cron can keep evenly; of two as near, the longer. */
export function roundInterval(ms: number): number {
  if (ms >= DAY) return Math.round(ms / DAY) * DAY;
  return EVEN_INTERVALS.reduce((best, step) => (Math.abs(step - ms) <= Math.abs(best - ms) ? step : best));
}

export function cronLines(config: Config, seed: string): CronLine[] {
  const lines = config.loops.flatMap((loop) => ticksOf(loop, seed));
  return firstOfEach(lines, ({ cron, timezone }) => `${cron} ${timezone}`);
}

export function ticksOf({ name, on: { every, cron = [], timezone } }: Loop, seed: string): CronLine[] {
  const zone = timezone === undefined ? {} : { timezone };
  if (every === undefined) return cron.map((pattern) => ({ cron: toGitHubCron(pattern), ...zone }));

  const step = every === 'auto' ? SELF_PACED_TICK : roundInterval(every);
  const digest = createHash('sha256').update(`${seed}\n${name}`).digest();
  // Never on the hour, when GitHub's delays are longest.
  const minute = (below: number): number => 1 + (digest.readUInt32BE(0) % (below - 1));
  const hour = (below: number): number => digest.readUInt32BE(4) % below;
  if (step < HOUR) return [{ cron: `${minute(step / MINUTE)}-59/${step / MINUTE} * * * *` }];
  if (step === HOUR) return [{ cron: `${minute(60)} * * * *` }];
  if (step < DAY) return [{ cron: `${minute(60)} ${hour(step / HOUR)}-23/${step / HOUR} * * *` }];
  // Before the working day, and after the hours in which clocks change. Shorter steps stay even by keeping to UTC.
  return [{ cron: `${minute(60)} ${4 + hour(3)} * * *`, ...zone }];
}

/** What the user should know of each schedule that does not run quite as it is written. */
export function roundingNotes(config: Config): string[] {
  const tooOften = `GitHub ticks at most every ${SHORTEST_MINUTES} minutes`;
  return config.loops.flatMap(({ name, on: { every, cron = [] } }) => {
    if (every === undefined) {
      const crowded = cron.filter((pattern) => spacedMinutes(pattern) !== null);
      return crowded.map((pattern) => `${name} runs on "${toGitHubCron(pattern)}", not "${pattern}": ${tooOften}.`);
    }
    if (every === 'auto' || roundInterval(every) === every) return [];
    const cause = every < SHORTEST_MINUTES * MINUTE ? tooOften : 'cron has no such step';
    return [`${name} runs every ${formatDuration(roundInterval(every))}, not ${formatDuration(every)}: ${cause}.`];
  });
}

/** GitHub's cron has no `L`, `W`, `#` or Sunday as 7. Such a line ticks daily, and the idle ticks do nothing. */
function toGitHubCron(pattern: string): string {
  const [minute, hour, day = '', month, weekday = ''] = pattern.split(/\s+/);
  const isPlain = /^[\d*,/-]+$/.test(day) && /^([0-6*,/-]|sun|mon|tue|wed|thu|fri|sat)+$/i.test(weekday);
  const days = isPlain && !/-sun/i.test(weekday) ? [day, month, weekday] : ['*', month, '*'];
  return [spacedMinutes(pattern) ?? minute, hour, ...days].join(' ');
}

/** The minute field without the minutes that come too soon after another, or null if it has none of those. */
function spacedMinutes(pattern: string): string | null {
  const minutes = new CronPattern(pattern).minute.flatMap((isOn, minute) => (isOn ? [minute] : []));
  const [first = 0] = minutes;
  const kept = [first];
  for (const minute of minutes) {
    if (Math.min(minute - Math.max(...kept), first + 60 - minute) >= SHORTEST_MINUTES) kept.push(minute);
  }
  return kept.length === minutes.length ? null : kept.join(',');
}

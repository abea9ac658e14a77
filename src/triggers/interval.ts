// The time between the runs of a loop: as typed on the command line, or as the agent picks it.
import * as z from 'zod';
import { HOUR, MINUTE, parseDuration, SECOND } from '../config/duration.ts';
import type { ScheduleRecord } from '../state/schedule.ts';
import { LeashError } from '../system/errors.ts';

export type Pace = NonNullable<ScheduleRecord['pace']>;

export interface IntervalAndPrompt {
  everyMs?: number;
  prompt?: string;
}

/** For a self-paced run that picks no delay. */
export const DEFAULT_DELAY = 30 * MINUTE;
/** As in `every 1 hour 30 minutes`. */
const MAX_INTERVAL_WORDS = 5;
const MAX_REASON_LENGTH = 300;

/** Reads `5m check the deploy` and `check the deploy every 2 hours`, however they were quoted. */
export function splitInterval(words: readonly string[]): IntervalAndPrompt {
  const text = words.join(' ').trim();
  const { everyMs, prompt } = findLeadingInterval(text) ?? findTrailingInterval(text) ?? { prompt: text };
  if (everyMs !== undefined && everyMs < SECOND) throw new LeashError('The interval must be at least one second.');
  return { everyMs, prompt: prompt?.trim() || undefined };
}

function findLeadingInterval(text: string): IntervalAndPrompt | null {
  const ends = [...text.matchAll(/\S+/g)].slice(0, MAX_INTERVAL_WORDS).map((word) => word.index + word[0].length);
  for (const end of ends.reverse()) {
    const everyMs = parseDuration(text.slice(0, end).replace(/[,:]$/, ''));
    if (everyMs !== null) return { everyMs, prompt: text.slice(end) };
  }
  return null;
}

/** It needs its `every`: in `cut the timeout to 5m`, the time belongs to the prompt. */
function findTrailingInterval(text: string): IntervalAndPrompt | null {
  const start = [...text.matchAll(/,?\severy\s/gi)].at(-1)?.index;
  if (start === undefined) return null;
  const everyMs = parseDuration(text.slice(start + 1).replace(/[.!]$/, ''));
  return everyMs === null ? null : { everyMs, prompt: text.slice(0, start) };
}

/** What a self-paced loop adds to the fixer's structured output. */
export const paceSchema = z.object({
  nextDelayMinutes: z
    .number()
    .optional()
    .describe('Minutes until this loop should run again, from 1 to 60. Wait longer when little is changing.'),
  nextReason: z.string().optional().describe('Why you chose that delay, or why the loop can end, in one sentence.'),
  endLoop: z.boolean().optional().describe('True only if the task is over for good and needs no further run.'),
});

export function paceFrom(output: z.infer<typeof paceSchema> | null | undefined, now: Date): Pace {
  const { nextDelayMinutes, nextReason, endLoop } = output ?? {};
  const reason = nextReason?.trim().slice(0, MAX_REASON_LENGTH);
  if (endLoop) return { nextAt: null, reason: reason || 'The agent gave no reason.' };
  const delay = nextDelayMinutes === undefined ? DEFAULT_DELAY : nextDelayMinutes * MINUTE;
  return {
    nextAt: new Date(+now + Math.min(Math.max(delay, MINUTE), HOUR)).toISOString(),
    reason: reason || `The agent gave no ${nextDelayMinutes === undefined ? 'delay' : 'reason'}.`,
  };
}

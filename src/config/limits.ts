// Every limit of a run is worked out here: the defaults, then the config, the loop, the flags and the step.
import { MINUTE } from './duration.ts';
import type { LimitsEntry } from './schema.ts';

export interface Limits {
  usd: number;
  iterations: number;
  turns: number;
  toolCalls: number;
  timeMs: number;
}

export interface Caps {
  usdPerDay: number;
  usdPerMonth: number;
}

export const DEFAULT_LIMITS: Limits = { usd: 5, iterations: 5, turns: 20, toolCalls: 100, timeMs: 30 * MINUTE };
export const DEFAULT_CAPS: Caps = { usdPerDay: 20, usdPerMonth: 200 };

/** The limits that are counts, by their names in the config. */
const COUNTS = { iterations: 'iterations', turns: 'turns', 'tool-calls': 'toolCalls' } as const;

export function writtenLimits(entry: LimitsEntry = {}): Partial<Limits> {
  const { usd, iterations, turns, 'tool-calls': toolCalls, time: timeMs } = entry;
  return { usd, iterations, turns, toolCalls, timeMs };
}

export function replaceLimits(outer: Limits, own: Partial<Limits> = {}): Limits {
  return eachLimit((key) => own[key] ?? outer[key]);
}

export function replaceCaps(outer: Caps, own: LimitsEntry = {}): Caps {
  return { usdPerDay: own['usd-per-day'] ?? outer.usdPerDay, usdPerMonth: own['usd-per-month'] ?? outer.usdPerMonth };
}

/** Flags replace a loop's limits. What is left of a larger budget can only lower them. */
export function limitsOfRun(loop: Limits, flags?: Partial<Limits>, budgetUsd?: number): Limits {
  return lowerLimits(replaceLimits(loop, flags), { usd: budgetUsd });
}

/** A step has its run's limits, except where it has set lower ones. */
export function lowerLimits(outer: Limits, own: Partial<Limits>): Limits {
  return eachLimit((key) => Math.min(outer[key], own[key] ?? outer[key]));
}

/** A warning for each count that a step sets above its loop's, and so does not get. */
export function unreachableLimits(stepId: string, own: Partial<Limits>, loop: Limits): string[] {
  return Object.entries(COUNTS).flatMap(([name, key]) =>
    (own[key] ?? 0) > loop[key]
      ? `Step ${stepId} gets its loop's \`${name}: ${loop[key]}\`, not ${own[key]}. Raise the loop's limit for more.`
      : [],
  );
}

function eachLimit(valueFor: (key: keyof Limits) => number): Limits {
  const limits = { ...DEFAULT_LIMITS };
  for (const key of Object.keys(limits) as (keyof Limits)[]) limits[key] = valueFor(key);
  return limits;
}

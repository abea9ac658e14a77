import * as z from 'zod';
import { listAll } from './text.ts';

/** A way to run tests that may bring out an unstable one. With no member, they run as they always do. */
export const conditionSchema = z.object({
  /** Of files, and of the tests in each, as far as the runner allows. The same seed gives the same order. */
  order: z.union([z.literal('reversed'), z.object({ seed: z.int() })]).optional(),
  /** Other processes keep every core busy. */
  cpuLoad: z.literal(true).optional(),
  /** An IANA name. */
  timeZone: z.string().optional(),
  /** For languages whose sets and maps are ordered by a seeded hash. */
  hashSeed: z.int().optional(),
});

export type Condition = z.infer<typeof conditionSchema>;

export type TestOrder = NonNullable<Condition['order']>;

export function isPlain(condition: Condition): boolean {
  return Object.values(condition).every((value) => value === undefined);
}

/** A phrase to follow "it fails", such as "in reversed order and under CPU load". */
export function describeCondition({ order, cpuLoad, timeZone, hashSeed }: Condition): string {
  const phrases = [
    order && (order === 'reversed' ? 'in reversed order' : `in shuffled order (seed ${order.seed})`),
    cpuLoad && 'under CPU load',
    timeZone && `in the time zone ${timeZone}`,
    hashSeed !== undefined && `with hash seed ${hashSeed}`,
  ].filter((phrase) => typeof phrase === 'string');
  return phrases.length > 0 ? listAll(phrases) : 'in an ordinary run';
}

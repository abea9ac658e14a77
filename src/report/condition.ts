import * as z from 'zod';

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

// Every runner's results are turned into these events. A unit is what a runner loads as a whole: a file, a Go package
// or a cargo target. Paths are absolute, or relative to the suite's folder.
import * as z from 'zod';

const place = {
  unit: z.string(),
  /** Where the unit's name is not its path. */
  file: z.string().nullish(),
};

export const runEvent = z.discriminatedUnion('type', [
  /** A unit that starts more often than it finishes has crashed or hung. */
  z.object({ type: z.literal('start'), ...place }),
  z.object({ type: z.literal('finish'), unit: z.string() }),
  z.object({
    type: z.literal('test'),
    ...place,
    name: z.string(),
    /** What selects the test, where its name does not. Null if it only runs with its whole unit. */
    select: z.string().nullish(),
    line: z.number().nullish(),
    status: z.enum(['passed', 'failed', 'skipped']),
    retried: z.boolean().optional(),
    message: z.string().optional(),
  }),
  /** A unit failed outside its tests. `uncounted`: its report has no case for that, so neither do the totals. */
  z.object({ type: z.literal('broken'), ...place, message: z.string(), uncounted: z.boolean().optional() }),
  /** Something failed that no unit accounts for. */
  z.object({ type: z.literal('problem'), message: z.string() }),
  /** The runner came to its own end. */
  z.object({ type: z.literal('end') }),
]);

export type RunEvent = z.output<typeof runEvent>;
export type TestEvent = Extract<RunEvent, { type: 'test' }>;

/** A unit to run, and which of its tests. */
export interface UnitSelection {
  unit: string;
  /** Null: all of them. */
  names: string[] | null;
}

import * as z from 'zod';
import { conditionSchema, describeCondition } from './condition.ts';

/** How a test has to be run for its failure to show. */
export const waySchema = z.object({
  run: z.enum(['alone', 'with-file', 'after-polluter', 'in-suite']),
  /** For `after-polluter`: the ids of the tests to run first. */
  after: z.array(z.string()).optional(),
  /** Only the first run in a fresh checkout shows it. */
  firstRun: z.literal(true).optional(),
  /** Only if a hunt has shown that the failure needs one. */
  condition: conditionSchema.optional(),
});

export type Way = z.infer<typeof waySchema>;

const RUN: Record<Way['run'], string> = {
  alone: 'alone',
  'with-file': 'with its file',
  'after-polluter': 'after its polluter',
  'in-suite': 'in the suite',
};

/** Ends a sentence such as "It failed 3 of 8 runs". */
export function describeWay({ run, firstRun, condition }: Way): string {
  const how = condition ? `${RUN[run]} ${describeCondition(condition)}` : RUN[run];
  return firstRun ? `${how}, each the first in a fresh checkout` : how;
}

/** For a test that always fails in this way: whether other tests are what makes it. */
export function isByOrder(way: Way | undefined): boolean {
  return way?.run === 'after-polluter' || (way?.run === 'in-suite' && !way.firstRun);
}

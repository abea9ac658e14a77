import * as z from 'zod';

/** How a test has to be run for its failure to show. */
export const waySchema = z.object({
  run: z.enum(['alone', 'with-file', 'after-polluter', 'in-suite']),
  /** For `after-polluter`: the ids of the tests to run first. */
  after: z.array(z.string()).optional(),
  /** Only the first run in a fresh checkout shows it. */
  firstRun: z.literal(true).optional(),
});

export type Way = z.infer<typeof waySchema>;

const RUN: Record<Way['run'], string> = {
  alone: 'alone',
  'with-file': 'with its file',
  'after-polluter': 'after its polluter',
  'in-suite': 'in the suite',
};

/** Ends a sentence such as "It failed 3 of 8 runs". */
export function describeWay({ run, firstRun }: Way): string {
  return firstRun ? `${RUN[run]}, each the first in a fresh checkout` : RUN[run];
}

/** For a test that always fails in this way: whether other tests are what makes it. */
export function isByOrder(way: Way | undefined): boolean {
  return way?.run === 'after-polluter' || (way?.run === 'in-suite' && !way.firstRun);
}

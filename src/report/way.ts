import * as z from 'zod';
import { conditionSchema, describeCondition } from './condition.ts';

/** What runs with a test: nothing, the rest of its file, its polluter, or the whole suite. */
export const runScopeSchema = z.enum(['alone', 'file', 'after', 'suite']);

export type RunScope = z.infer<typeof runScopeSchema>;

/** How a test has to be run for its failure to show. It is stored, so it names tests by id, unlike a hunt's `Setting`. */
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

/** The report's JSON spells the same four things in two ways: in `scope`, and in `way.run`. */
export const RUN_OF_SCOPE: Record<RunScope, Way['run']> = {
  alone: 'alone',
  file: 'with-file',
  after: 'after-polluter',
  suite: 'in-suite',
};

const RUN: Record<Way['run'], string> = {
  alone: 'alone',
  'with-file': 'with its file',
  'after-polluter': 'after its polluter',
  'in-suite': 'in the suite',
};

export function describeScope(scope: RunScope): string {
  return RUN[RUN_OF_SCOPE[scope]];
}

/** Ends a sentence such as "It failed 3 of 8 runs". */
export function describeWay({ run, firstRun, condition }: Way): string {
  const how = condition ? `${RUN[run]} ${describeCondition(condition)}` : RUN[run];
  return firstRun ? `${how}, each the first in a fresh checkout` : how;
}

/** For a test that always fails in this way: whether other tests are what makes it. */
export function isByOrder(way: Way | undefined): boolean {
  return way?.run === 'after-polluter' || (way?.run === 'in-suite' && !way.firstRun);
}

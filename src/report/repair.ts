// The evidence that an unstable test is repaired, and how a reviewer is told of it.
import * as z from 'zod';
import { rateSchema } from './rate.ts';

/** The highest chance that a patch which does nothing is proved, over all the proofs of one run. */
export const CHANCE_PER_RUN = 1 / 1000;

export const repairSchema = z.object({
  /** How the test was run, in words that follow "run": `after "sets up", in the time zone UTC`. */
  how: z.string(),
  unpatched: rateSchema,
  patched: rateSchema,
  /** What else was shown, in whole sentences. */
  shown: z.array(z.string()),
});

export type Repair = z.infer<typeof repairSchema>;

export function describeCounts({ how, unpatched, patched }: Repair): string {
  return `The test was run ${how}, by turns without and with the patch. It failed ${unpatched.failed} of ${unpatched.runs} runs without the patch, and ${patched.failed} of ${patched.runs} with it.`;
}

export function describeBound({ unpatched }: Repair): string {
  const oneIn = (chance: number): string => `1 time in ${Math.round(1 / chance).toLocaleString('en')}`;
  return `If the patch did nothing, each failure would be as likely on one side as on the other. All ${unpatched.failed} would then fall on the unpatched side at most ${oneIn(2 ** -unpatched.failed)}. Counting every patch that the run could try, one that does nothing gets this far at most ${oneIn(CHANCE_PER_RUN)}.`;
}

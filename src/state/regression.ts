import * as z from 'zod';
import { rateSchema } from '../report/rate.ts';
import { failureSchema } from '../report/report.ts';

/** A test that a commit on the default branch has made unstable, or may have. It is kept out of the quarantine. */
export const regressionSchema = z.object({
  /** As it was last reported. `introduced` is true once the regression is shown, and null until then. */
  failure: failureSchema,
  /** The green commit that it is compared with. */
  comparedWith: z.string(),
  /** The latest commit on which it was seen to fail. */
  failedOn: z.string(),
  /** Runs in a row in which it has passed since. */
  passes: z.int(),
  /** While the evidence is too thin: how many runs of Leash have compared it, and how it has fared beside `comparedWith`. */
  undecided: z.object({ tries: z.int(), rate: rateSchema }).optional(),
  since: z.iso.datetime(),
});

export type Regression = z.infer<typeof regressionSchema>;

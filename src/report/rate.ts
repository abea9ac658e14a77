import * as z from 'zod';

/** How often a test failed in the runs that were measured. */
export const rateSchema = z.object({ failed: z.int(), runs: z.int() });

export type Rate = z.infer<typeof rateSchema>;

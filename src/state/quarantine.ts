import * as z from 'zod';
import { failureSchema } from '../report/report.ts';

export const quarantineEntrySchema = z.object({
  /** Null if a person named the test: the entry then matches by name, and by file if it has one. */
  id: z.string().nullable(),
  ...failureSchema.pick({ name: true, file: true, reruns: true, message: true, polluter: true, reproduce: true }).shape,
  class: z.enum(['flaky', 'order-dependent', 'manual']),
  /** What triage saw, or the person's reason. */
  evidence: z.string(),
  since: z.iso.datetime(),
  /** Runs in a row in which it passed. */
  passes: z.number(),
  /** Runs in a row in which it was skipped or not there. */
  absences: z.number(),
});

export type QuarantineEntry = z.infer<typeof quarantineEntrySchema>;

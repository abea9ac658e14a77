import * as z from 'zod';
import { failureSchema } from '../report/report.ts';
import { testHistorySchema } from '../report/test-history.ts';

export const quarantineEntrySchema = z.object({
  /** Null if a person named the test: the entry then matches by name, and by file if it has one. */
  id: z.string().nullable(),
  ...failureSchema.pick({ name: true, file: true, reruns: true, message: true, polluter: true, reproduce: true }).shape,
  ...failureSchema.pick({ rate: true, condition: true, scope: true }).shape,
  class: z.enum(['flaky', 'order-dependent', 'manual']),
  /** What triage saw, or the person's reason. */
  evidence: z.string(),
  since: z.iso.datetime(),
  /** Runs in a row in which it passed. */
  passes: z.number(),
  /** Runs in a row in which it was skipped or not there. */
  absences: z.number(),
  /** Absent until a run has seen the test. */
  history: testHistorySchema.optional(),
  /** Only if a hunt found it, so that ordinary runs say little: the reruns in a row that it passed in its own condition. */
  rerunsPassed: z.int().optional(),
});

export const testIdentitySchema = quarantineEntrySchema.pick({ id: true, name: true, file: true });

/** A test that left the quarantine `at` that time. */
export const leftQuarantineSchema = testIdentitySchema.extend({ history: testHistorySchema, at: z.iso.datetime() });

export type QuarantineEntry = z.infer<typeof quarantineEntrySchema>;

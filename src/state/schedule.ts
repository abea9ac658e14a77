import * as z from 'zod';

/** What state remembers of one loop's clock. */
export const scheduleRecordSchema = z.object({
  /** The latest scheduled time for which a run was admitted. */
  lastDue: z.iso.datetime(),
  /** For a self-paced loop: when the agent asked to run next, or null if it ended the loop, and why. */
  pace: z.object({ nextAt: z.iso.datetime().nullable(), reason: z.string() }).optional(),
});

export type ScheduleRecord = z.infer<typeof scheduleRecordSchema>;

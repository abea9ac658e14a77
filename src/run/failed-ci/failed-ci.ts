// What admission learned about the CI run that started a loop. It travels in the ticket, and all of it is only data.
import * as z from 'zod';

const failedStepSchema = z.object({
  job: z.string(),
  /** Null if the job failed outside any step. */
  step: z.string().nullable(),
  /** Null if the step runs an action, or its command is unknown. Leash shows it, and never runs it. */
  command: z.string().nullable(),
  dir: z.string().optional(),
  usesSecret: z.boolean(),
  /** The end of the step's output. Empty if it was not read. */
  log: z.string(),
});

export const failedCiSchema = z.object({
  /** Null if the jobs could not be listed. */
  commit: z.string().nullable(),
  /** Jobs that failed in a step of the same name, as those of a matrix do, are listed once. */
  steps: z.array(failedStepSchema),
  /** What could not be read, and why. */
  notes: z.array(z.string()),
});

export type FailedStep = z.infer<typeof failedStepSchema>;
export type FailedCi = z.infer<typeof failedCiSchema>;

export function describeCiStep({ job, step }: Pick<FailedStep, 'job' | 'step'>): string {
  return step === null ? `the job "${job}"` : `the step "${step}" of the job "${job}"`;
}

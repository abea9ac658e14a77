// What a run that was cut off leaves for the next run of its loop. It is a file beside the state.

import * as z from 'zod';
import { keptStepSchema } from '../loop/kept.ts';
import { failureSchema, reportSchema, type Stage } from '../report/report.ts';
import { shaSchema } from '../requests/job.ts';
import { waitingSchema } from '../state/state.ts';

/** After this many runs in a row have paid for the same work, Leash stops expecting the next one to finish it. */
export const MOST_PAID_RUNS = 3;

const testCaseSchema = z.looseObject({
  ...failureSchema.pick({ id: true, name: true, file: true, line: true, message: true }).shape,
  suite: z.string(),
  kind: z.enum(['test', 'file']),
  status: z.enum(['passed', 'failed', 'skipped']),
  retried: z.boolean(),
  selector: z.array(z.string()),
});

const triageSchema = z.looseObject({
  run: z.looseObject({ cases: z.array(testCaseSchema), problems: z.array(z.string()), output: z.string() }),
  suiteMs: z.number(),
  rewritten: z.array(z.string()).optional(),
  counts: reportSchema.shape.tests,
  failures: z.array(failureSchema),
  massFailure: z.boolean(),
  notes: z.array(z.string()),
});

export const keptWorkSchema = z.object({
  /** The stages that were passed hold only for this commit, and for the config with this hash. */
  commit: shaSchema,
  configHash: z.string(),
  /** What the run was asked, beyond its steps' own words. */
  asked: z.object({
    guidance: z.string().optional(),
    data: z.array(z.object({ label: z.string(), text: z.string() })),
  }),
  /** Set if it changes tests that the config alone does not let it change. */
  waiting: waitingSchema.optional(),
  steps: z.array(keptStepSchema),
  /** The commit's triage, if the time ran out. The next run then has all of its time for the rest. */
  triage: triageSchema.nullable(),
  /** How many runs in a row have spent money on it. */
  paidRuns: z.int(),
});

export type KeptWork = z.infer<typeof keptWorkSchema>;

/** That of the last step that has a patch. Null if only the triage is kept. */
export function stageOf({ steps }: KeptWork): Stage | null {
  return steps.at(-1)?.progress.stage ?? null;
}

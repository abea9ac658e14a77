import * as z from 'zod';
import { failureSchema, reportSchema } from './report.ts';

/** One commit of a proposal, with all that its reviewer is told about it. */
export const changeSchema = z.object({
  step: z.string(),
  needs: z.array(z.string()),
  /** The failures that it mends. */
  fixes: z.array(z.object({ id: z.string(), name: z.string() })),
  /** The first few of them, in full. */
  evidence: z.array(failureSchema),
  /** The fixer's own account. */
  summary: z.string(),
  /** The verifier's reason for passing it. */
  verdict: z.string(),
  until: z.string().nullable(),
  before: reportSchema.shape.tests.nullable(),
  after: reportSchema.shape.tests.nullable(),
  editedTests: z.array(z.string()),
  caveats: z.array(z.string()),
  signs: z.array(z.string()),
  iterations: z.number(),
  spentUsd: z.number(),
});

export type ChangeAccount = z.infer<typeof changeSchema>;

/** Whether it does what a step asked for, as opposed to mending failed tests. */
export function isTask({ fixes }: ChangeAccount): boolean {
  return fixes.length === 0;
}

import * as z from 'zod';
import { leftOutSchema } from './left-out.ts';
import { repairSchema } from './repair.ts';
import { failureSchema, reportSchema } from './report.ts';
import { targetSchema } from './target.ts';

/** One commit of a proposal, with all that its reviewer is told about it. */
export const changeSchema = z.object({
  /** The name of the kind of step that made it. */
  kind: z.string(),
  step: z.string(),
  needs: z.array(z.string()),
  /** What it fixes. `fromEarlierStep`: an earlier commit of the proposal broke it, and the branch itself is fine. */
  targets: z.array(targetSchema.extend({ fromEarlierStep: z.boolean() })),
  /** The first few of them, in full. */
  evidence: z.array(failureSchema),
  /** The fixer's own words. */
  summary: z.string(),
  /** The verifier's reason for passing it. */
  verdict: z.string(),
  /** How many commands the verifier ran on the base and the patch. With none, it only read. */
  verifierCommands: z.number().default(0),
  /** The checks whose `fix` commands wrote it, with no model. Absent for a model's work. */
  fixCommands: z.array(z.string()).optional(),
  until: z.string().nullable(),
  before: reportSchema.shape.tests.nullable(),
  after: reportSchema.shape.tests.nullable(),
  /** Present if its target is an unstable test. */
  repair: repairSchema.optional(),
  editedTests: z.array(z.string()),
  /** What the fixer changed besides, and the commit does not hold. */
  leftOut: z.array(leftOutSchema).default([]),
  caveats: z.array(z.string()),
  signs: z.array(z.string()),
  iterations: z.number(),
  spentUsd: z.number(),
});

/** A commit that was taken off a proposal, and why. */
export const droppedChangeSchema = z.object({ sha: z.string(), summary: z.string(), reason: z.string() });

export type DroppedChange = z.infer<typeof droppedChangeSchema>;
export type Change = z.infer<typeof changeSchema>;

/** The changes that did what a prompt asked. Unlike a fix, nothing will show that one is needed again. */
export function withoutTargets(changes: readonly Change[]): Change[] {
  return changes.filter(({ targets, fixCommands }) => targets.length === 0 && !fixCommands);
}

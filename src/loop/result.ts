import * as z from 'zod';
import { changeSchema } from '../report/change.ts';
import type { Outcome, StepReport } from '../report/report.ts';
import type { Target } from '../report/target.ts';
import type { FixerOutput } from './context.ts';
import type { KeptStep } from './kept.ts';

/** The gate's answer, tied to the run and to the very trees that it judged. */
const verdictSchema = z.object({
  runId: z.string(),
  baseTree: z.string(),
  tree: z.string(),
  advance: z.boolean(),
  reason: z.string(),
});

/** A patch that passed its gate, as work hands it to publishing. */
export const provenPatchSchema = z.object({
  patch: z.base64(),
  verdict: verdictSchema,
  /** The files in which the runner found tests. The usual names of tests are protected without it. */
  testFiles: z.array(z.string()),
  change: changeSchema,
});

export type Verdict = z.infer<typeof verdictSchema>;
export type ProvenPatch = z.infer<typeof provenPatchSchema>;

export interface StepResult {
  report: StepReport;
  /** What the step ended with, if it started: the tree that passed, or else its best. */
  tree?: string;
  /** The last that its gate gave. */
  verdict?: Verdict;
  proven?: ProvenPatch;
  /** What the checks' `fix` commands changed, if `proven` is a model's patch on top of that. */
  provenFirst?: ProvenPatch;
  notes?: string[];
  /** What a later run could finish, should this one propose nothing. */
  kept?: KeptStep;
  /** The change to a stale test, if it is to wait on top of the patch that is proposed. */
  keptAfterProposal?: KeptStep;
  /** What the model worked on and did not fix. */
  unfixed?: Target[];
  output?: FixerOutput;
}

/** The result of a step for which no agent ran. */
export function withoutAgent(
  { id, needs }: Pick<StepReport, 'id' | 'needs'>,
  outcome: Outcome,
  reason: string,
  stop: StepReport['stop'] = null,
): StepResult {
  return { report: { id, outcome, iterations: 0, stop, reason, needs, tries: [] } };
}

export function passed({ report }: StepResult): boolean {
  return report.outcome === 'proposed' || report.outcome === 'clean';
}

/** In the order of their commits. */
export function provenIn(results: readonly StepResult[]): ProvenPatch[] {
  return results.flatMap(({ provenFirst, proven }) => [provenFirst ?? [], proven ?? []].flat());
}

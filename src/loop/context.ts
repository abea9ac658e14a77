import * as z from 'zod';
import type { Agent } from '../agent/agent.ts';
import type { Check } from '../config/config.ts';
import type { Progress } from '../report/progress.ts';
import type { PreparedCheckouts } from '../runners/prepared.ts';
import type { TestRunner } from '../runners/project.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import type { Regression } from '../state/regression.ts';
import type { Checkouts } from '../system/checkouts.ts';
import type { Secrets } from '../system/redact.ts';
import type { Supervisor } from '../system/supervisor.ts';
import type { KeptStep } from './kept.ts';

export const fixerOutputSchema = z.object({
  status: z.enum(['done', 'stale-test', 'blocked']),
  summary: z.string().describe('The cause and your change, or why you are blocked, in a few sentences.'),
});

export type FixerOutput = z.infer<typeof fixerOutputSchema>;

/** Everything that the steps of one run share. */
export interface RunContext {
  runId: string;
  supervisor: Supervisor;
  checkouts: Checkouts;
  prepared: PreparedCheckouts;
  runner: TestRunner;
  progress: Progress;
  secrets: Secrets;
  protect: string[];
  checks: readonly Check[];
  quarantine: readonly QuarantineEntry[];
  regressions: readonly Regression[];
  /** In milliseconds since the epoch. */
  deadline: number;
  /** The run's whole time limit. */
  timeMs: number;
  /** The patches that an earlier run left for this one to finish. */
  kept: readonly KeptStep[];
  /** What the run reserved; 0 if the caps left nothing. */
  capUsd: number;
  /** Started, and if need be installed, on the first call. */
  agent(): Promise<Agent>;
  /** The repository's own additions to the verifier. */
  verifier(): Promise<{ instructions: string; model?: string } | null>;
  /** `fixerOutputSchema`, perhaps with more fields. */
  fixerOutput: z.ZodType<FixerOutput>;
}

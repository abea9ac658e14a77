// The report of one run. Its JSON is part of the public interface: fields may be added, never changed.

import * as z from 'zod';
import { conditionSchema } from './condition.ts';
import { leftOutSchema } from './left-out.ts';
import { rateSchema } from './rate.ts';
import { testChangeSchema } from './test-change.ts';
import { runScopeSchema, waySchema } from './way.ts';

export const outcomeSchema = z.enum(['clean', 'proposed', 'skipped', 'failing', 'stopped', 'error']);
const stopSchema = z.enum(['iterations', 'spend', 'time', 'no-progress', 'needs-human', 'cancelled', 'edge']);

/** How far a patch has come. `started`: a fixer has still to work on it. `proved`: it lacks only the verifier's word. */
export const stageSchema = z.enum(['started', 'written', 'proved', 'verified']);

export const failureSchema = z.object({
  /** The same for one test on every commit and machine. */
  id: z.string(),
  name: z.string(),
  /** Absent for a test. */
  kind: z.literal('check').optional(),
  /** From the repository's root. */
  file: z.string().nullable(),
  line: z.number().nullable(),
  class: z.enum(['real', 'flaky', 'order-dependent', 'unknown', 'environment']),
  /** The first reruns on its own. */
  reruns: z.array(z.enum(['pass', 'fail', 'missing'])),
  /** How many more reruns were made to confirm the class. */
  confirmations: z.number(),
  message: z.string(),
  /** Why it has this class, in a sentence. */
  evidence: z.string(),
  polluter: z.string().nullable(),
  /** A command line that shows the failure. */
  reproduce: z.string().nullable(),
  culprit: z.string().nullable(),
  /** Whether the change under test brought the failure, against the base or the last green commit; null without either. */
  introduced: z.boolean().nullable(),
  /** Whether the quarantine already excused it when the run began. */
  quarantined: z.boolean(),
  /** What was measured, in `condition` if there is one. */
  rate: rateSchema.optional(),
  /** What brings the failure out. Absent if it fails as the suite is usually run. */
  condition: conditionSchema.optional(),
  /** From a hunt: what ran with the test when its rate was measured. `after` is after its polluter. */
  scope: runScopeSchema.optional(),
  /** How to run it to see the failure, if that had to be found out. */
  way: waySchema.optional(),
  /** For a check: the first places that its output points at. */
  findings: z.array(z.object({ file: z.string(), line: z.number().nullable(), message: z.string() })).optional(),
});

const stepSchema = z.object({
  id: z.string(),
  outcome: outcomeSchema,
  iterations: z.number(),
  stop: stopSchema.nullable(),
  reason: z.string(),
  needs: z.array(z.string()),
  /** The stage of the patch that an earlier run had kept, if the step went on from one. */
  resumed: stageSchema.optional(),
  /** With `needs-human`: the change to a stale test, which a run with `--edit-tests` proposes. */
  testChange: testChangeSchema.optional(),
  /** What each iteration tried, and what the gate said to it. */
  tries: z.array(
    z.object({
      summary: z.string(),
      refusal: z.string().nullable(),
      /** What the gate took out of the patch before it judged the rest. Absent if nothing was. */
      leftOut: z.array(leftOutSchema).optional(),
      spentUsd: z.number(),
      inputTokens: z.number(),
    }),
  ),
});

export const reportSchema = z.object({
  version: z.literal(1),
  outcome: outcomeSchema,
  reason: z.string(),
  /** The cases of the first suite run. */
  tests: z.object({ passed: z.number(), failed: z.number(), skipped: z.number() }),
  /** Each of the config's checks, before any fix. One that passed on a rerun has passed. */
  checks: z.array(z.object({ name: z.string(), status: z.enum(['passed', 'failed']) })).default([]),
  failures: z.array(failureSchema),
  steps: z.array(stepSchema),
  /** Names of the real failures that the proposal does not fix. */
  remaining: z.array(z.string()),
  /** An estimate at API list prices. */
  spentUsd: z.number(),
  branch: z.string().nullable(),
  /** The pull request's address. */
  pullRequest: z.string().nullable(),
  /** What else the reader should know: caveats, and next steps. */
  notes: z.array(z.string()),
});

export type Outcome = z.infer<typeof outcomeSchema>;
export type Stop = z.infer<typeof stopSchema>;
export type Stage = z.infer<typeof stageSchema>;
export type Failure = z.infer<typeof failureSchema>;
export type StepReport = z.infer<typeof stepSchema>;
export type Report = z.infer<typeof reportSchema>;

export function isUnstable(failure: Failure): boolean {
  return failure.class === 'flaky' || failure.class === 'order-dependent';
}

/** An unstable test blocks nothing, unless the change under test is what made it unstable. */
export function isRed(failure: Failure): boolean {
  return !isUnstable(failure) || failure.introduced === true;
}

/** Whether an agent worked on the step, in this run or in one that kept its patch. */
export function wasWorkedOn({ iterations, resumed }: StepReport): boolean {
  return iterations > 0 || resumed !== undefined;
}

export function createReport(outcome: Outcome, reason: string, details: Partial<Report> = {}): Report {
  return {
    version: 1,
    tests: { passed: 0, failed: 0, skipped: 0 },
    checks: [],
    failures: [],
    steps: [],
    remaining: [],
    spentUsd: 0,
    branch: null,
    pullRequest: null,
    notes: [],
    ...details,
    outcome,
    reason,
  };
}

const EXIT_CODES: Record<Outcome, number> = { clean: 0, proposed: 0, skipped: 0, failing: 1, stopped: 1, error: 2 };

export function exitCodeOf({ outcome }: Report): number {
  return EXIT_CODES[outcome];
}

const SEVERITY: Outcome[] = ['skipped', 'clean', 'proposed', 'failing', 'stopped', 'error'];

/** One report for several runs: the worst, with the spend of all and a note on each of the others. */
export function combine(reports: readonly Report[]): Report {
  const [worst, ...others] = reports.toSorted((a, b) => SEVERITY.indexOf(b.outcome) - SEVERITY.indexOf(a.outcome));
  if (!worst) return createReport('skipped', 'There was nothing to do.');
  const notes = others.map(({ outcome, reason, pullRequest }) =>
    `Another run: ${outcome}. ${reason} ${pullRequest ?? ''}`.trim(),
  );
  const spentUsd = reports.reduce((sum, report) => sum + report.spentUsd, 0);
  return { ...worst, spentUsd, notes: [...worst.notes, ...notes] };
}

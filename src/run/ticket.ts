// The plain data that one phase hands to the next.
import * as z from 'zod';
import { provenPatchSchema } from '../loop/result.ts';
import { admittedRunSchema } from '../proposals/admitted-run.ts';
import { retestSummarySchema } from '../proposals/retest.ts';
import { reportSchema } from '../report/report.ts';
import { targetSchema } from '../report/target.ts';
import { shaSchema } from '../requests/job.ts';
import { scheduleRecordSchema } from '../state/schedule.ts';
import { greenSchema, stateSchema } from '../state/state.ts';
import { regressionObservationsSchema } from '../triage/known-regressions.ts';
import { quarantineObservationsSchema } from '../triage/quarantine.ts';
import { failedCiSchema } from './failed-ci/failed-ci.ts';
import { keptWorkSchema } from './kept-work.ts';

/** From admit: permission to work on one commit, and what state knew at that moment. */
export const ticketSchema = admittedRunSchema.extend({
  trusted: z.object({ config: z.object({ path: z.string(), text: z.string() }), commit: shaSchema }),
  /** The commit into which the branch will be merged, unless it is the default branch. */
  upstream: shaSchema.nullable(),
  /** Null for a loop with no model step. */
  lease: z.object({ reservedUsd: z.number(), expiresAt: z.iso.datetime() }).nullable(),
  /** Which attempt of a workflow run admitted it. */
  attempt: z.string().optional(),
  /** The message in the inbox that the run works on. */
  messageId: z.string().optional(),
  /** For a run that failed CI started. */
  failedCi: failedCiSchema.optional(),
  /** Earlier commits are then searched only where that could change a failure's class. */
  needsNoCulprit: z.boolean().optional(),
  quarantine: stateSchema.shape.quarantine,
  regressions: stateSchema.shape.regressions,
  attempts: stateSchema.shape.attempts,
  outages: stateSchema.shape.outages,
  /** What earlier runs left unfinished on this branch. */
  kept: stateSchema.shape.kept,
  /** Of this branch, or else of the default branch. */
  lastGreen: greenSchema.nullable(),
});

/** From work. Publishing checks it again, since the repository's code ran beside whatever wrote it. */
export const workResultSchema = z.object({
  runId: z.string(),
  commit: shaSchema,
  report: reportSchema,
  /** Null unless the suite was triaged. */
  observations: quarantineObservationsSchema.nullable(),
  /** Absent unless the suite was triaged on the default branch. */
  regressions: regressionObservationsSchema.optional(),
  /** What is wrong on the commit, of the kinds that the loop answers for. Null if the run did not get that far. */
  targets: z.array(targetSchema).nullable(),
  /** Of the open proposals. If the loop's own was `kept`, the patches go on top of it. */
  retests: z.array(retestSummarySchema),
  /** Whether the branch is to be rebased. The first patches then resolve its conflicts. */
  rebased: z.boolean(),
  patches: z.array(provenPatchSchema),
  /** What the model worked on in vain. */
  unfixed: z.array(targetSchema),
  /** The best patch of a run that proposes nothing. */
  savedPatch: z.base64().nullable(),
  /** For the next run to finish, unless this one's patches are delivered. */
  kept: keptWorkSchema.nullable().default(null),
  /** Stored in place of `kept` once the patches are delivered. */
  keptAfterProposal: keptWorkSchema.nullish(),
  /** The run whose kept work this one has dealt with. */
  replacesKept: z.string().nullable().default(null),
  /** After a green suite: the dependencies that it ran with. */
  installed: greenSchema.shape.installed,
  pace: scheduleRecordSchema.shape.pace,
});

export type Ticket = z.infer<typeof ticketSchema>;
export type WorkResult = z.infer<typeof workResultSchema>;

/** A pull request's triage leaves the state alone, unless it found an unstable test. */
export function changesState({ lease, request }: Ticket, result: WorkResult | null): boolean {
  const foundUnstable = (result?.observations?.unstable.length ?? 0) > 0;
  return lease !== null || request.trigger !== 'pull-request' || foundUnstable;
}

/** A result with a report and nothing else. */
export function bareResult({ runId, commit }: Ticket, report: WorkResult['report']): WorkResult {
  const nothing = { observations: null, targets: null, retests: [], patches: [], unfixed: [], savedPatch: null };
  return { runId, commit, report, rebased: false, kept: null, replacesKept: null, ...nothing };
}

// The plain data that one phase hands to the next.
import * as z from 'zod';
import { gatedChangeSchema } from '../loop/result.ts';
import { reportSchema } from '../report/report.ts';
import { scheduleRecordSchema } from '../state/schedule.ts';
import { proposalSchema, stateSchema } from '../state/state.ts';
import { quarantineObservationsSchema } from '../triage/quarantine.ts';
import { requestSchema, shaSchema } from '../triggers/request.ts';

/** From admit: leave to work on one commit, and what state knew at that moment. */
export const ticketSchema = z.object({
  runId: z.string().regex(/^[\w-]+$/),
  admittedAt: z.iso.datetime(),
  request: requestSchema,
  trusted: z.object({ config: z.object({ path: z.string(), text: z.string() }), commit: shaSchema }),
  target: z.string(),
  commit: shaSchema,
  /** How the commit stands to the target's head on the remote. `unpushed`: the remote has no such branch. */
  footing: z.enum(['tip', 'ahead', 'behind', 'unpushed']),
  /** Where the target will be merged, unless it is the default branch. */
  upstream: shaSchema.nullable(),
  /** Null for a loop with no model step. */
  lease: z.object({ reservedUsd: z.number(), expiresAt: z.iso.datetime() }).nullable(),
  /** Which attempt of a workflow run admitted it. */
  attempt: z.string().optional(),
  quarantine: stateSchema.shape.quarantine,
  attempts: stateSchema.shape.attempts,
  /** Of every loop, onto this target. */
  proposals: z.array(proposalSchema),
  lastGreen: z.string().nullable(),
});

/** From work. Publishing checks it again, since the repository's code ran beside whatever wrote it. */
export const workResultSchema = z.object({
  runId: z.string(),
  commit: shaSchema,
  report: reportSchema,
  /** Null unless the suite was triaged. */
  observations: quarantineObservationsSchema.nullable(),
  /** What became of the loop's open proposal. If it was `kept`, the changes go on top of it. */
  carried: z.enum(['none', 'kept', 'stale', 'obsolete']),
  /** Whether the branch is to be rebased. The first changes then settle its conflicts. */
  rebased: z.boolean(),
  changes: z.array(gatedChangeSchema),
  /** Ids of the failures that the model worked on in vain. */
  unmended: z.array(z.string()),
  /** The best patch of a run that proposes nothing. */
  savedPatch: z.base64().nullable(),
  pace: scheduleRecordSchema.shape.pace,
});

export type Ticket = z.infer<typeof ticketSchema>;
export type WorkResult = z.infer<typeof workResultSchema>;

export function openProposalOf({ proposals, request }: Ticket): Ticket['proposals'][number] | undefined {
  return proposals.find(({ loop, status }) => loop === request.loop && status === 'open');
}

/** A pull request's triage leaves the state alone, unless it found an unstable test. */
export function changesState({ lease, request }: Ticket, result: WorkResult | null): boolean {
  const foundUnstable = (result?.observations?.unstable.length ?? 0) > 0;
  return lease !== null || request.trigger !== 'pull-request' || foundUnstable;
}

/** A result with a report and nothing else. */
export function bareResult({ runId, commit }: Ticket, report: WorkResult['report']): WorkResult {
  return {
    runId,
    commit,
    report,
    observations: null,
    carried: 'none',
    rebased: false,
    changes: [],
    unmended: [],
    savedPatch: null,
  };
}

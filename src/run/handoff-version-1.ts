// Reads the tickets and results that were written beside state of format 1, so that their paid work can be published.
import * as z from 'zod';
import { openProposalOf } from '../proposals/admitted-run.ts';
import { isRed, reportSchema } from '../report/report.ts';
import { flatRequestSchema, toRunRequest } from '../requests/flat-request.ts';
import { attemptFromVersion1, changeFromVersion1, proposalFromVersion1, version1Change } from '../state/version-1.ts';
import { fingerprintOf } from '../triage/fingerprint.ts';
import type { Ticket } from './ticket.ts';

const ticket = z.looseObject({
  request: flatRequestSchema.transform(toRunRequest),
  target: z.string(),
  footing: z.string(),
  attempts: z.array(attemptFromVersion1),
  proposals: z.array(proposalFromVersion1),
});

const result = z.looseObject({
  report: reportSchema,
  carried: z.string(),
  changes: z.array(z.looseObject({ account: version1Change.transform(changeFromVersion1) })),
  unmended: z.array(z.string()),
});

/** Anything else is returned as it is. */
export function ticketFromVersion1(data: unknown): unknown {
  const { data: old } = ticket.safeParse(data);
  return old ? { ...old, targetBranch: old.target, remotePosition: old.footing, outages: [], lastGreen: null } : data;
}

/** Anything else is returned as it is. */
export function resultFromVersion1(data: unknown, admitted: Ticket): unknown {
  const { data: old } = result.safeParse(data);
  if (!old) return data;
  const branch = openProposalOf(admitted)?.branch;
  const targets = old.report.failures
    .filter(isRed)
    .map((failure) => ({ kind: 'test', id: failure.id, name: failure.name, fingerprint: fingerprintOf(failure) }));
  return {
    ...old,
    targets: old.observations ? targets : null,
    retests: branch && old.carried !== 'none' ? [{ branch, status: old.carried, reason: '' }] : [],
    patches: old.changes.map((patch) => ({ ...patch, change: patch.account })),
    unfixed: targets.filter(({ id }) => old.unmended.includes(id)),
  };
}

// What a proposal needs to know of the run that it belongs to. A ticket holds all of it.
import * as z from 'zod';
import { shaSchema } from '../requests/job.ts';
import { requestSchema } from '../requests/request.ts';
import { type Proposal, proposalSchema } from '../state/state.ts';

export const admittedRunSchema = z.object({
  runId: z.string().regex(/^[\w-]+$/),
  admittedAt: z.iso.datetime(),
  request: requestSchema,
  targetBranch: z.string(),
  commit: shaSchema,
  /** How the commit stands to its branch on the remote. `unpushed`: the remote has no such branch. */
  remotePosition: z.enum(['tip', 'ahead', 'behind', 'unpushed']),
  /** Of every loop, onto this branch. */
  proposals: z.array(proposalSchema),
});

export type AdmittedRun = z.infer<typeof admittedRunSchema>;

export function openProposalOf({ proposals, request }: AdmittedRun): Proposal | undefined {
  return proposals.find(({ loop, status }) => loop === request.loop && status === 'open');
}

/** The loop's proposals that a person closed, unless a person has asked for another try. */
export function turnedDownProposals({ proposals, request }: AdmittedRun): Proposal[] {
  return request.retry ? [] : proposals.filter(({ loop, status }) => loop === request.loop && status === 'closed');
}

export function changesOf({ commits }: Pick<Proposal, 'commits'>): Proposal['commits'][number]['change'][] {
  return commits.map(({ change }) => change);
}

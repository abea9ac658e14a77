// Converts format 1 to format 2. These schemas name only what changed, and the current schema checks the result.
import * as z from 'zod';
import { flatJobSchema, toFreshJob } from '../requests/flat-request.ts';

const onBranch = z.looseObject({ target: z.string() });

function renameTarget<T extends { target: string }>({ target, ...rest }: T): object {
  return { ...rest, targetBranch: target };
}

export const version1Change = z.looseObject({
  step: z.string(),
  needs: z.array(z.string()),
  fixes: z.array(z.object({ id: z.string(), name: z.string() })),
});

/** Format 1 knew only failing tests. Its proposals kept no fingerprints, which only parking reads. */
export function changeFromVersion1({ fixes, ...change }: z.infer<typeof version1Change>): object {
  // The step that repairs what an upgrade broke is named after that upgrade.
  const fromEarlierStep = change.needs.some((need) => change.step === `${need}-tests`);
  const targets = fixes.map((fix) => ({ ...fix, kind: 'test', fingerprint: '', fromEarlierStep }));
  return { ...change, kind: fixes.length > 0 ? 'fix-tests' : 'task', targets };
}

export const proposalFromVersion1 = onBranch
  .extend({ commits: z.array(z.looseObject({ change: version1Change.transform(changeFromVersion1) })) })
  .transform((proposal) => renameTarget({ ...proposal, dropped: [] }));

export const attemptFromVersion1 = onBranch.transform((attempt) => renameTarget({ ...attempt, kind: 'test' }));

const savedRequest = flatJobSchema
  .extend({ guidance: z.string().optional() })
  .transform((request) => ({ job: toFreshJob(request), guidance: request.guidance }));

export const stateFromVersion1 = z
  .looseObject({
    leases: z.array(onBranch.transform((lease) => renameTarget({ ...lease, fixes: [] }))),
    history: z.array(onBranch.transform(renameTarget)),
    attempts: z.array(attemptFromVersion1),
    proposals: z.array(proposalFromVersion1),
    saved: z.array(onBranch.extend({ request: savedRequest.nullable() }).transform(renameTarget)),
    greens: z.array(onBranch.transform(renameTarget)),
  })
  .transform((state): unknown => ({ ...state, version: 2, inbox: [], outages: [] }));

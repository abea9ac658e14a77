// Looks after Leash's own work: continues a saved patch, or else keeps the open proposals reviewed and up to date.
import { findLoop, loopNames } from '../config/config.ts';
import { changesOf } from '../proposals/admitted-run.ts';
import { headOfBranch } from '../proposals/remote.ts';
import { claimOnThread, newThreads } from '../proposals/reviews.ts';
import { applyUpdates, syncProposals } from '../proposals/sync.ts';
import type { Claim } from '../state/claims.ts';
import { pauseOn } from '../state/pauses.ts';
import { babysit } from './babysit.ts';
import { deflake } from './deflake.ts';
import { mendUpdates } from './mend-updates.ts';
import type { FoundJob, JobSearch, Recipe } from './recipe.ts';

export const maintain: Recipe = {
  ...babysit,
  name: 'maintain',
  async findJobs(search) {
    const unfinished = await savedPatchJob(search);
    return unfinished ? [unfinished] : proposalJobs(search);
  },
};

/** The newest patch that has not been continued yet. It stays under its own loop's rules. */
async function savedPatchJob({ remote, config, loop: self, state, isNew }: JobSearch): Promise<FoundJob | null> {
  for (const { loop, targetBranch, runId, blob, request } of state.saved.toReversed()) {
    const claim: Claim = `continue=${runId}`;
    if (request === null || !isNew(claim) || pauseOn(state, loop)) continue;
    const isRunnable = request.job.kind === 'task' || loopNames(config).includes(loop);
    if (!isRunnable || !(await headOfBranch(remote, targetBranch))) continue;
    // Only a person or its own schedule starts a repair.
    if (request.job.kind !== 'task' && findLoop(config, loop).steps.some(({ uses }) => uses === deflake.name)) continue;
    const job = { kind: 'continue', by: self.name, patch: blob, job: request.job } as const;
    return { loop, job, branch: targetBranch, guidance: request.guidance, claims: [claim] };
  }
  return null;
}

/** Those with a review to answer, or whose target branch has moved on. */
async function proposalJobs({ remote, loop: self, state: stored, isNew }: JobSearch): Promise<FoundJob[]> {
  const state = structuredClone(stored);
  applyUpdates(state, await syncProposals(remote, stored));
  const github = await remote.github();
  const jobs: FoundJob[] = [];
  for (const proposal of state.proposals) {
    const { loop, targetBranch, base, head, pullRequest, status } = proposal;
    // Its own loop keeps it up to date, with the update's code in the sandbox.
    if (changesOf(proposal).some(({ kind }) => kind === mendUpdates.name)) continue;
    if (status !== 'open' || pauseOn(state, loop)) continue;
    const tip = await headOfBranch(remote, targetBranch);
    if (!tip) continue;
    const threads = github && pullRequest ? await newThreads(github, pullRequest.number, isNew) : [];
    const refresh: Claim = `refresh=${head}..${tip}`;
    const claims = [...threads.map(claimOnThread), ...(tip !== base && isNew(refresh) ? [refresh] : [])];
    const job = { kind: 'proposal', by: self.name, number: pullRequest?.number ?? null, threads } as const;
    if (claims.length > 0) jobs.push({ loop, job, branch: targetBranch, sha: tip, claims });
  }
  return jobs;
}

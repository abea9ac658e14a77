import { passed, type StepResult } from '../../loop/result.ts';
import type { Site } from '../../loop/site.ts';
import type { Workshop } from '../../loop/workshop.ts';
import { paceFrom, paceSchema } from '../../triggers/interval.ts';
import { mayKeep } from '../saved-patch.ts';
import type { WorkResult } from '../ticket.ts';
import { isSelfPaced, type Job } from './equip.ts';

type Harvest = Pick<WorkResult, 'changes' | 'unmended' | 'savedPatch' | 'pace'>;

export async function harvest(job: Job, shop: Workshop, start: Site, results: readonly StepResult[]): Promise<Harvest> {
  const isProposal = results.every(passed);
  const output = results.findLast((step) => step.output)?.output;
  // A patch on a rebased branch applies to no commit that anyone has.
  const isWorthSaving = !isProposal && !job.ticket.request.tend?.rebaseOnto;
  return {
    changes: isProposal ? results.flatMap(({ change }) => change ?? []) : [],
    unmended: results.flatMap(({ unmended }) => unmended ?? []),
    savedPatch: isWorthSaving ? await bestPatch(shop, start, results) : null,
    pace: output && isSelfPaced(job) ? paceFrom(paceSchema.parse(output), new Date()) : undefined,
  };
}

async function bestPatch(shop: Workshop, start: Site, results: readonly StepResult[]): Promise<string | null> {
  const tree = results.findLast((step) => step.tree)?.tree;
  if (!tree) return null;
  const patch = await shop.checkouts.trees.patch(start.tree, tree);
  return mayKeep(patch, shop.secrets) ? patch.toString('base64') : null;
}

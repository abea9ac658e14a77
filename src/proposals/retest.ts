// Tries an open proposal on the current commit, with no model.
import * as z from 'zod';
import { checksMadeWorse } from '../checks/compare.ts';
import type { Revision } from '../loop/revision.ts';
import type { StepKind } from '../loop/step-kind.ts';
import { type Change, withoutTargets } from '../report/change.ts';
import { includesTarget, type Target } from '../report/target.ts';
import type { Proposal } from '../state/state.ts';
import { nullIfExpected } from '../system/errors.ts';
import type { Trees } from '../system/trees.ts';
import { mayHideTestsIn } from '../triage/cases.ts';
import { newlyRed } from '../triage/newly-red.ts';
import { changesOf } from './admitted-run.ts';
import { reapply } from './commits.ts';

/** `kept`: it still works. `stale`: it does not. `obsolete`: it is no longer needed. */
export type Retest =
  | { status: 'kept'; revision: Revision; fixes: Target[] }
  | {
      status: 'stale' | 'obsolete';
      reason: string;
      /** The proposal on this commit, if its only fault is that its targets still fail. */
      unproven?: Revision;
    };

/** A retest, as work hands it to publishing. */
export const retestSummarySchema = z.object({
  branch: z.string(),
  status: z.enum(['kept', 'stale', 'obsolete']),
  reason: z.string(),
});

export type RetestSummary = z.infer<typeof retestSummarySchema>;

export interface RetestOptions {
  trees: Trees;
  /** For the commits that are made again, so that publishing makes the very same ones. */
  time: string;
  /** A command that must still pass with the proposal. */
  until?: string | null;
  kindOf(change: Change): StepKind;
}

const NOT_NEEDED: Retest = { status: 'obsolete', reason: 'What it fixes no longer fails without it.' };

export async function retestProposal(proposal: Proposal, base: Revision, options: RetestOptions): Promise<Retest> {
  const { trees, time, until, kindOf } = options;
  const changes = changesOf(proposal);
  let isNeeded = false;
  for (const change of changes) isNeeded ||= await kindOf(change).stillNeeded(change, base);
  if (!isNeeded) return NOT_NEEDED;

  const commits = await reapply(trees, proposal, base.commit, time);
  if (!commits) return stale('It no longer applies.');
  const head = commits.at(-1)?.sha;
  if (!head) return { status: 'obsolete', reason: 'Its changes are already there.' };
  const revision = await base.next(await trees.of(head), 'The open proposal');
  if (until && (await revision.run(until)).code !== 0) return stale(`\`${until}\` no longer passes.`);
  if (await breaksTests(base, revision)) return stale('It now breaks tests.');
  const worse = checksMadeWorse((await revision.checks()).runs, (await base.checks()).runs);
  if (worse.length > 0) return stale('It now breaks checks.');

  const targetsAt = async (at: Revision): Promise<Target[]> => {
    const found: Target[] = [];
    for (const kind of new Set(changes.map(kindOf))) found.push(...(await kind.findTargets(at, base)));
    return found;
  };
  const [before, after] = [await targetsAt(base), await targetsAt(revision)];
  // Whatever goes away with the proposal is fixed by it, under any name.
  const fixes = before.filter((target) => !includesTarget(after, target));
  const triedApart = changes.filter((change) => kindOf(change).stillFixes);
  for (const change of triedApart)
    if (await kindOf(change).stillFixes?.(change, revision)) fixes.push(...change.targets);
  const isUseless = before.length + triedApart.length > 0 && fixes.length === 0 && withoutTargets(changes).length === 0;
  if (!isUseless) return { status: 'kept', revision, fixes };
  if (
    triedApart.length > 0 ||
    before.some((target) => changes.some(({ targets }) => includesTarget(targets, target)))
  ) {
    return { status: 'stale', reason: 'It no longer works.', unproven: revision };
  }
  return (await mayHideTargets(base)) ? { status: 'kept', revision, fixes } : NOT_NEEDED;
}

async function breaksTests(base: Revision, patched: Revision): Promise<boolean> {
  const before = await base.triageIfAny();
  if (!before) return false;
  const after = await patched.triage().catch(nullIfExpected);
  return !after || newlyRed(before, after).length > 0;
}

/** A target that may not have run has not gone. */
async function mayHideTargets(base: Revision): Promise<boolean> {
  const suite = await base.triageIfAny();
  return !suite || mayHideTestsIn(suite.run, null);
}

function stale(reason: string): Retest {
  return { status: 'stale', reason };
}

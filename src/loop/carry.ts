// Bringing an open proposal to the current commit, with no model.

import { isTask } from '../report/change.ts';
import { commitMessage } from '../report/pull-request.ts';
import { isRed } from '../report/report.ts';
import type { Proposal } from '../state/state.ts';
import { nullIfExpected } from '../system/errors.ts';
import { commitDateEnv } from '../system/replay.ts';
import type { Trees } from '../system/trees.ts';
import { mayHideTestsIn } from '../triage/cases.ts';
import { newlyRed, type Site } from './site.ts';

/** `mends` holds the ids of the failures that it still mends. */
export type Carried = { fate: 'kept'; site: Site; mends: string[] } | { fate: 'stale' | 'obsolete'; why: string };

export function fixesOf({ commits }: Pick<Proposal, 'commits'>): { id: string; name: string }[] {
  return commits.flatMap(({ change }) => change.fixes);
}

/** The proposal's commits made again on `onto`, less those that it already has. Null if one does not apply. */
export async function reapply(
  trees: Trees,
  proposal: Proposal,
  onto: string,
  time: string,
): Promise<Proposal['commits'] | null> {
  if (proposal.base === onto) return proposal.commits;
  const remade: Proposal['commits'] = [];
  let oldParent = proposal.base;
  for (const commit of proposal.commits) {
    const parent = remade.at(-1)?.sha ?? onto;
    const tree = await trees.apply(parent, await trees.patch(oldParent, commit.sha));
    if (tree === null) return null;
    oldParent = commit.sha;
    if (tree === (await trees.of(parent))) continue;
    remade.push({
      ...commit,
      sha: await trees.commit(tree, [parent], commitMessage(commit.change), commitDateEnv(time)),
    });
  }
  return remade;
}

/** `until` is a command that must still pass with the proposal. */
export async function carry(
  trees: Trees,
  proposal: Proposal,
  base: Site,
  time: string,
  until?: string | null,
): Promise<Carried> {
  const before = await base.triageIfAny();
  const fixes = fixesOf(proposal).map(({ id }) => id);
  const needed = fixes.filter((id) => before?.failures.some((failure) => failure.id === id && isRed(failure)));
  const onlyFixesTests = proposal.commits.every(({ change }) => !isTask(change));
  if (onlyFixesTests && needed.length === 0 && before && !mayHideTestsIn(before.run, null)) {
    return { fate: 'obsolete', why: 'The tests that it mends no longer fail without it.' };
  }

  const commits = await reapply(trees, proposal, base.commit, time);
  if (!commits) return { fate: 'stale', why: 'It no longer applies.' };
  const head = commits.at(-1)?.sha;
  if (!head) return { fate: 'obsolete', why: 'Its changes are already there.' };

  const site = await base.next(await trees.of(head), 'The open proposal');
  if (until && (await site.run(until)).code !== 0) return { fate: 'stale', why: `\`${until}\` no longer passes.` };
  if (!before) return { fate: 'kept', site, mends: [] };
  const after = await site.triage().catch(nullIfExpected);
  if (!after || newlyRed(before, after).length > 0) return { fate: 'stale', why: 'It now breaks tests.' };
  const mends = needed.filter((id) => !after.failures.some((failure) => failure.id === id && isRed(failure)));
  if (onlyFixesTests && needed.length > 0 && mends.length === 0) return { fate: 'stale', why: 'It no longer works.' };
  return { fate: 'kept', site, mends };
}

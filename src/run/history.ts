// Adds what earlier commits show to a triage: which failures are new, and what causes each.

import { isLockfile } from '../gate/dependencies.ts';
import type { RunContext } from '../loop/context.ts';
import type { Failure } from '../report/report.ts';
import type { Tests } from '../runners/tests.ts';
import { once } from '../system/once.ts';
import type { Repository } from '../system/repository.ts';
import type { Workspace } from '../system/workspace.ts';
import { compareWithBase } from '../triage/base.ts';
import { type CauseOptions, findCauses } from '../triage/causes.ts';
import { commitOpener } from '../triage/commit-opener.ts';
import type { OpenedCommit } from '../triage/test-commit.ts';
import type { Triage } from '../triage/triage.ts';

export type HistoryContext = Pick<RunContext, 'checkouts' | 'prepared' | 'runner' | 'progress'>;

/** Says of each failure whether it is new since `head` parted from `upstream`. */
export async function withBaseComparison(
  context: HistoryContext,
  repository: Repository,
  triage: Triage,
  head: string,
  upstream: string,
): Promise<Triage> {
  if (triage.failures.length === 0) return triage;
  let opened: OpenedCommit | undefined;
  const openBase = async (): Promise<Tests> => {
    const base = (await repository.mergeBase(head, upstream)) ?? upstream;
    opened = await commitOpener(context)(base);
    return opened.tests;
  };
  const { failures, notes } = await compareWithBase(triage.failures, openBase, context).finally(() => opened?.close());
  return { ...triage, failures, notes: [...triage.notes, ...notes] };
}

export interface CauseSearch
  extends Pick<CauseOptions, 'head' | 'lastGreen' | 'timeMs' | 'seenAtHead' | 'isOverruled'> {
  /** Where the failures were seen. */
  workspace: Workspace;
  wanted(failure: Failure): boolean;
}

/** Says of each wanted failure whether the code or the environment causes it, and which commit broke it. */
export async function withCauses(
  context: HistoryContext,
  repository: Repository,
  triage: Triage,
  search: CauseSearch,
): Promise<Triage> {
  const { runner, progress } = context;
  const installedNow = once(() => runner.installedIn(search.workspace));
  const hasLockfile = async (): Promise<boolean> => (await repository.trees.paths(search.head)).some(isLockfile);
  const { failures, notes } = await findCauses(triage.failures.filter(search.wanted), {
    ...search,
    run: triage.run,
    tests: runner.testsIn(search.workspace),
    installedNow,
    isUnpinned: once(async () => (await installedNow()) !== null && !(await hasLockfile())),
    git: repository.git,
    open: commitOpener(context, search.head),
    deepen: (commits) => repository.deepen([search.head], commits),
    fetch: (commit) => repository.fetch([commit]),
    progress,
  });
  const found = new Map(failures.map((failure) => [failure.id, failure]));
  return {
    ...triage,
    failures: triage.failures.map((failure) => found.get(failure.id) ?? failure),
    notes: [...triage.notes, ...notes],
  };
}

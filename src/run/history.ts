// Adds what earlier commits show to a triage: which failures are new, and which commit brought each.
import type { RunContext } from '../loop/context.ts';
import type { Failure } from '../report/report.ts';
import type { Tests } from '../runners/tests.ts';
import type { Repository } from '../system/repository.ts';
import { compareWithBase } from '../triage/base.ts';
import { commitOpener } from '../triage/commit-opener.ts';
import { findCulprits } from '../triage/culprit.ts';
import type { Triage } from '../triage/triage.ts';

type HistoryContext = Pick<RunContext, 'checkouts' | 'runner' | 'progress'>;

/** Says of each failure whether it is new since `head` parted from `upstream`. */
export async function withBaseComparison(
  context: HistoryContext,
  repository: Repository,
  triage: Triage,
  head: string,
  upstream: string,
): Promise<Triage> {
  const openBase = async (): Promise<Tests> => {
    const base = (await repository.mergeBase(head, upstream)) ?? upstream;
    return (await commitOpener(context.checkouts, context.runner)(base)).tests;
  };
  const { failures, notes } = await compareWithBase(triage.failures, openBase, context);
  return { ...triage, failures, notes: [...triage.notes, ...notes] };
}

export interface CulpritSearch {
  head: string;
  lastGreen: string | null;
  wanted(failure: Failure): boolean;
  timeMs?: number;
  seenAtHead?: boolean;
}

export async function withCulprits(
  context: HistoryContext,
  repository: Repository,
  triage: Triage,
  search: CulpritSearch,
): Promise<Triage> {
  const { failures, notes } = await findCulprits(triage.failures.filter(search.wanted), {
    ...search,
    run: triage.run,
    git: repository.git,
    open: commitOpener(context.checkouts, context.runner),
    deepen: (commits) => repository.deepen([search.head], commits),
    progress: context.progress,
  });
  const found = new Map(failures.map((failure) => [failure.id, failure]));
  return {
    ...triage,
    failures: triage.failures.map((failure) => found.get(failure.id) ?? failure),
    notes: [...triage.notes, ...notes],
  };
}

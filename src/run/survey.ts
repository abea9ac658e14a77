// What is learnt about the commit under test before anything is changed.
import type { Site } from '../loop/site.ts';
import type { Workshop } from '../loop/workshop.ts';
import type { Failure } from '../report/report.ts';
import type { Tests } from '../runners/tests.ts';
import type { Repository } from '../system/repository.ts';
import { compareWithBase } from '../triage/base.ts';
import { commitOpener } from '../triage/commit-opener.ts';
import { findCulprits } from '../triage/culprit.ts';
import { observeQuarantine, type QuarantineObservations } from '../triage/quarantine.ts';
import type { Triage } from '../triage/triage.ts';
import type { Ticket } from './ticket.ts';

type Bench = Pick<Workshop, 'checkouts' | 'runner' | 'progress'>;

/** Says of each failure whether it is new since `head` parted from `upstream`. */
export async function againstBase(
  bench: Bench,
  repository: Repository,
  triage: Triage,
  head: string,
  upstream: string,
): Promise<Triage> {
  const openBase = async (): Promise<Tests> => {
    const base = (await repository.mergeBase(head, upstream)) ?? upstream;
    return (await commitOpener(bench.checkouts, bench.runner)(base)).tests;
  };
  const { failures, notes } = await compareWithBase(triage.failures, openBase, bench);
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
  bench: Bench,
  repository: Repository,
  triage: Triage,
  search: CulpritSearch,
): Promise<Triage> {
  const { failures, notes } = await findCulprits(triage.failures.filter(search.wanted), {
    ...search,
    run: triage.run,
    git: repository.git,
    open: commitOpener(bench.checkouts, bench.runner),
    deepen: (commits) => repository.deepen([search.head], commits),
    progress: bench.progress,
  });
  const found = new Map(failures.map((failure) => [failure.id, failure]));
  return {
    ...triage,
    failures: triage.failures.map((failure) => found.get(failure.id) ?? failure),
    notes: [...triage.notes, ...notes],
  };
}

/** Triage of the ticket's commit, and what the quarantine may learn from it. */
export async function survey(
  shop: Workshop,
  repository: Repository,
  ticket: Ticket,
  base: Site,
  needsSuite: boolean,
): Promise<{ triage: Triage; observations: QuarantineObservations } | null> {
  const own = await (needsSuite ? base.triage() : base.triageIfAny());
  if (!own) return null;
  if (ticket.upstream === null)
    return { triage: own, observations: observeQuarantine(own, ticket.quarantine, Date.now()) };

  // A branch speaks for everyone only about tests that are unstable without it too.
  const triage = await againstBase(shop, repository, own, ticket.commit, ticket.upstream);
  const shared = { ...triage, failures: triage.failures.filter(({ introduced }) => introduced === false) };
  return {
    triage,
    observations: { unstable: observeQuarantine(shared, ticket.quarantine, Date.now()).unstable, sightings: [] },
  };
}

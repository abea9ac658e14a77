// Adds what earlier commits show to a triage: which failures are new, and what causes each.

import { checksAsTests } from '../checks/as-tests.ts';
import { compareRuns } from '../checks/compare.ts';
import { type CheckRun, idOfCheck } from '../checks/run.ts';
import { type CheckTriage, keyOfCheck } from '../checks/triage.ts';
import { isLockfile } from '../gate/dependencies.ts';
import type { RunContext } from '../loop/context.ts';
import { type Failure, isRed } from '../report/report.ts';
import type { Tests } from '../runners/tests.ts';
import type { State } from '../state/state.ts';
import { once } from '../system/once.ts';
import type { Repository } from '../system/repository.ts';
import type { Workspace } from '../system/workspace.ts';
import { compareWithBase } from '../triage/base.ts';
import { type CauseOptions, findCauses } from '../triage/causes.ts';
import { commitOpener } from '../triage/commit-opener.ts';
import type { OpenedCommit } from '../triage/test-commit.ts';
import type { Triage } from '../triage/triage.ts';

export type HistoryContext = Pick<RunContext, 'checkouts' | 'prepared' | 'runner' | 'progress'>;

type Triaged = Pick<Triage, 'run' | 'failures' | 'notes'>;

/** Says of each failure whether it is new since `head` parted from `upstream`. */
export async function withBaseComparison<T extends Triaged>(
  context: HistoryContext,
  repository: Repository,
  triage: T,
  head: string,
  upstream: string,
  testsAtHead?: Tests,
): Promise<T> {
  if (triage.failures.length === 0) return triage;
  let opened: OpenedCommit | undefined;
  const openBase = async (): Promise<Tests> => {
    const base = (await repository.mergeBase(head, upstream)) ?? upstream;
    opened = await commitOpener(context)(base);
    return opened.tests;
  };
  const options = { progress: context.progress, head: testsAtHead };
  const { failures, notes } = await compareWithBase(triage.failures, openBase, options).finally(() => opened?.close());
  return { ...triage, failures, notes: [...triage.notes, ...notes] };
}

export interface CauseSearch
  extends Pick<CauseOptions, 'head' | 'lastGreen' | 'timeMs' | 'seenAtHead' | 'isOverruled'> {
  /** Where the failures were seen. */
  workspace: Workspace;
  /** What reruns them there, if not the runner. */
  tests?: Tests;
  wanted(failure: Failure): boolean;
}

/** Says of each wanted failure whether the code or the environment causes it, and which commit broke it. */
export async function withCauses<T extends Triaged>(
  context: HistoryContext,
  repository: Repository,
  triage: T,
  search: CauseSearch,
): Promise<T> {
  const { runner, progress } = context;
  const installedNow = once(() => runner.installedIn(search.workspace));
  const hasLockfile = async (): Promise<boolean> => (await repository.trees.paths(search.head)).some(isLockfile);
  const { failures, notes } = await findCauses(triage.failures.filter(search.wanted), {
    ...search,
    run: triage.run,
    tests: search.tests ?? runner.testsIn(search.workspace),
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

/** As `withBaseComparison`. A flaky check is not compared: that would take dozens of runs. */
export async function checksWithBaseComparison(
  context: HistoryContext,
  repository: Repository,
  checks: CheckTriage,
  head: string,
  upstream: string,
): Promise<CheckTriage> {
  const red = { ...checks, failures: checks.failures.filter(isRed) };
  const onBase = new Map<string, CheckRun>();
  const compared = await withBaseComparison(runningRedChecks(context, checks, onBase), repository, red, head, upstream);
  const orMadeWorse = (failure: Failure): Failure => {
    const [before, now] = [onBase.get(failure.name), checks.runs.find(({ check }) => check.name === failure.name)];
    if (before?.status !== 'failed' || !now || compareRuns(before, now, () => true) !== 'worse') return failure;
    const evidence = `${failure.evidence} It has ${now.count} findings, and ${before.count} on the base.`;
    return { ...failure, introduced: true, evidence };
  };
  const flaky = checks.failures.filter((failure) => !isRed(failure));
  return { ...compared, failures: [...compared.failures.map(orMadeWorse), ...flaky] };
}

/** As `withCauses`. The last green commit is a control only for the checks that it was seen to pass. */
export async function checksWithCauses(
  context: HistoryContext,
  repository: Repository,
  checks: CheckTriage,
  search: CauseSearch & { lastGreen: State['greens'][number] | null },
): Promise<CheckTriage> {
  const all = checks.runs.map(({ check }) => check);
  const wasGreen = new Set(all.filter((check) => search.lastGreen?.checks?.includes(keyOfCheck(check))).map(idOfCheck));
  let searched = checks;
  for (const hasControl of [true, false]) {
    searched = await withCauses(runningRedChecks(context, checks), repository, searched, {
      ...search,
      tests: checksAsTests(search.workspace, all, new Map(checks.unrepeatable.map((run) => [run.check.name, run]))),
      lastGreen: hasControl ? search.lastGreen : null,
      wanted: (failure) => search.wanted(failure) && wasGreen.has(failure.id) === hasControl,
    });
  }
  return searched;
}

function runningRedChecks(
  context: HistoryContext,
  { runs }: CheckTriage,
  known?: Map<string, CheckRun>,
): HistoryContext {
  const red = runs.filter(({ status }) => status === 'failed').map(({ check }) => check);
  return { ...context, runner: { ...context.runner, testsIn: (workspace) => checksAsTests(workspace, red, known) } };
}

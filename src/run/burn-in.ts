// Adds burn-in to a triage: finds the tests that a branch adds or changes, and reruns them.
import { mayHoldTests } from '../gate/paths.ts';
import type { TestCase, Tests } from '../runners/tests.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { firstOfEach } from '../system/groups.ts';
import type { Repository } from '../system/repository.ts';
import type { Trees } from '../system/trees.ts';
import { burnIn } from '../triage/burn-in.ts';
import { type ChangedFile, changedLinesIn, testsChangedIn } from '../triage/burn-in-choice.ts';
import { commitOpener } from '../triage/commit-opener.ts';
import { isQuarantined } from '../triage/quarantine.ts';
import type { Triage } from '../triage/triage.ts';
import type { HistoryContext } from './history.ts';

/** Languages whose test reports may not name a test's file. */
const UNREPORTED_SOURCE = /\.(rs|java|kt|scala|groovy|cs)$/;
const NO_COMMON_COMMIT = 'Burn-in was left out, because the branch and its base have no commit in common.';

export interface BurnInRequest {
  /** Where the suite has run. */
  tests: Tests;
  head: string;
  /** The files that were tested, if they are not those of `head`. */
  tree?: string;
  upstream: string;
  quarantine: readonly QuarantineEntry[];
  timeMs: number;
}

export async function withBurnIn(
  context: HistoryContext,
  repository: Repository,
  triage: Triage,
  { tests, head, tree = head, upstream, quarantine, timeMs }: BurnInRequest,
): Promise<Triage> {
  const base = await repository.mergeBase(head, upstream);
  if (!base) return { ...triage, notes: [...triage.notes, NO_COMMON_COMMIT] };
  const { trees } = context.checkouts;
  const all = triage.run.cases.filter(({ kind }) => kind === 'test');
  const files = await changedFiles(trees, base, tree, all);
  const failed = new Set(triage.failures.map(({ id }) => id));
  const changed = firstOfEach(
    files.flatMap((file) => testsChangedIn(file, all)),
    ({ id }) => id,
  ).filter((test) => test.status === 'passed' && !failed.has(test.id) && !isQuarantined(quarantine, test));

  const newPaths = new Set(files.flatMap(({ path, isNewPath }) => (isNewPath ? path : [])));
  const { failures, notes } = await burnIn(changed, tests, {
    all,
    // A Go test keeps its id when it moves to a new file of its package.
    isNew: ({ file, selector: [unit] }) => file !== null && newPaths.has(file) && file.endsWith(unit || '/'),
    openBase: () => commitOpener(context)(base),
    timeMs,
    progress: context.progress,
  });
  return { ...triage, failures: [...triage.failures, ...failures], notes: [...triage.notes, ...notes] };
}

/** Only those that may hold one of the cases. A file that was moved has changed only where it was edited. */
async function changedFiles(
  trees: Trees,
  base: string,
  tree: string,
  cases: readonly TestCase[],
): Promise<(ChangedFile & { isNewPath: boolean })[]> {
  const diff = (...args: string[]): Promise<string> => trees.git.text(['diff-tree', '-r', '--find-renames', ...args]);
  const reported = new Set(cases.map(({ file }) => file));
  const lacksLines = cases.some(({ line }) => line === null);
  const listing = await diff('-z', '--name-status', '--diff-filter=AMR', base, tree);
  const files = [];
  for (const [, from, status, path = ''] of listing.matchAll(/(?:R\d+\0([^\0]+)|([AM]))\0([^\0]+)\0/g)) {
    if (!reported.has(path) && !(lacksLines && UNREPORTED_SOURCE.test(path))) continue;
    const hunks = await diff('--patch', '--text', '--unified=0', base, tree, '--', from ?? path, path);
    const lines = ((await trees.read(tree, path)) ?? '').split('\n');
    files.push({ path, lines, ...changedLinesIn(hunks), isTestFile: mayHoldTests(path), isNewPath: status !== 'M' });
  }
  return files;
}

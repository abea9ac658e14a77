// The user's working tree may not be set up, or may hold an old build. A fresh checkout of the same files shows that.
import type { Config } from '../../config/config.ts';
import type { Progress } from '../../report/progress.ts';
import type { TestRunner } from '../../runners/project.ts';
import type { TestCase, Tests } from '../../runners/tests.ts';
import { LeashError, nullIfExpected } from '../../system/errors.ts';
import type { Repository } from '../../system/repository.ts';
import type { Trees } from '../../system/trees.ts';
import type { Workspace } from '../../system/workspace.ts';
import { failedIn } from '../../triage/cases.ts';
import { statesIn } from '../../triage/test-commit.ts';
import type { Triage } from '../../triage/triage.ts';
import type { HistoryContext } from '../history.ts';

export interface WorkingTree {
  runner: TestRunner;
  workspace: Workspace;
  tests: Tests;
  progress: Progress;
  /** For making other checkouts, which most commands never do. */
  history(): Promise<HistoryContext>;
}

/** A triage, and where it was made. */
export interface Seen {
  triage: Triage;
  workspace: Workspace;
}

const FROM_FRESH_CHECKOUT =
  'This working tree is not set up, or its build is old: what fails in it does not fail in a fresh checkout of the same files. These results are from that checkout. To fix the working tree, run the set-up commands in it.';

/** Triages the working tree, or a fresh checkout of its files if what fails here does not fail there. */
export async function triageWhereSetUp(
  repository: Repository,
  config: Config,
  at: WorkingTree,
  triageIn: (tests: Tests) => Promise<Triage>,
): Promise<Seen> {
  const isConfigured = Boolean(config.setup?.length);
  const inFreshCheckout = async (failing: readonly TestCase[]): Promise<Seen | null> => {
    const workspace = await betterCheckout(await at.history(), repository, failing);
    const triage = workspace && (await triageIn(at.runner.testsIn(workspace)).catch(nullIfExpected));
    return triage && { workspace, triage: { ...triage, notes: [FROM_FRESH_CHECKOUT, ...triage.notes] } };
  };

  let triage: Triage;
  try {
    triage = await triageIn(at.tests);
  } catch (error) {
    const fresh = error instanceof LeashError && isConfigured && (await inFreshCheckout([]));
    if (fresh) return fresh;
    throw error;
  }
  const real = new Set(triage.failures.filter((failure) => failure.class === 'real').map(({ id }) => id));
  const failing = failedIn(triage.run).filter(({ id }) => real.has(id));
  // A detected set-up only installs, which can help only a file that does not load.
  const mayNeedInstall = async (): Promise<boolean> =>
    at.runner.needsSetUp &&
    failing.some(({ kind }) => kind === 'file') &&
    (await at.runner.installedIn(at.workspace)) === null;
  const isInDoubt = failing.length > 0 && (isConfigured || (await mayNeedInstall()));
  return (isInDoubt && (await inFreshCheckout(failing))) || { triage, workspace: at.workspace };
}

/** The checkout, if it can be set up and one of `failing` passes in it. With no `failing`, the set-up alone decides. */
async function betterCheckout(
  { checkouts, runner, progress }: HistoryContext,
  repository: Repository,
  failing: readonly TestCase[],
): Promise<Workspace | null> {
  const head = await repository.resolve('HEAD');
  if (!head) return null;
  progress.phase('Trying a fresh checkout of the same files');
  const checkout = await checkouts.create(await commitWorkingTree(checkouts.trees, repository.root, head), 'people');
  const isBetter = async (): Promise<boolean> => {
    await runner.setUp(checkout.workspace);
    const states = await statesIn(runner.testsIn(checkout.workspace), failing, 1);
    return failing.length === 0 || [...states.values()].includes('passes');
  };
  if (await isBetter().catch(nullIfExpected)) return checkout.workspace;
  await checkout.remove();
  return null;
}

/** In the run's private store, so the user's index and refs are not touched. */
export async function commitWorkingTree(trees: Trees, root: string, head: string): Promise<string> {
  const tree = await trees.withIndex(head, async (index) => {
    const env = { ...index, GIT_DIR: trees.gitDir, GIT_WORK_TREE: root };
    await trees.git.attempt(['-C', root, 'add', '--all', '--ignore-errors'], { env });
    return trees.git.text(['write-tree'], { env });
  });
  return trees.commit(tree, [head], 'The working tree');
}

import { extname } from 'node:path';
import type { PreparedCheckouts } from '../runners/prepared.ts';
import type { TestRunner } from '../runners/project.ts';
import type { TestCase } from '../runners/tests.ts';
import type { Checkouts } from '../system/checkouts.ts';
import type { Trees } from '../system/trees.ts';
import type { OpenCommit } from './test-commit.ts';

interface OpenerContext {
  checkouts: Checkouts;
  prepared: PreparedCheckouts;
  runner: TestRunner;
}

/** Sets up existing commits in a private checkout. They share one `runner`, so that a test has the same id in each. */
export function commitOpener({ checkouts, prepared, runner }: OpenerContext, head?: string): OpenCommit {
  return async (commit) => {
    const opened = await prepared.open(commit, 'people');
    return {
      tests: runner.testsIn(opened.checkout.workspace),
      installed: () => runner.installedIn(opened.checkout.workspace),
      mayHave: async (test) => head === undefined || mayHave(checkouts.trees, { head, commit }, test),
      close: opened.close,
    };
  };
}

/** False only if the test's title is written out in its file at `head`, and in no file of that type at `commit`. */
async function mayHave(
  { git }: Trees,
  { head, commit }: { head: string; commit: string },
  { name, file }: TestCase,
): Promise<boolean> {
  if (file === null) return true;
  const title = name.replace(/\[.*\]$/s, '').replace(/^.*( > |::)/s, '');
  const options = { input: title, env: { GIT_LITERAL_PATHSPECS: '0' } };
  const isIn = async (tree: string, pathspec: string): Promise<boolean> =>
    (await git.attempt(['grep', '--quiet', '--fixed-strings', '-f', '-', tree, '--', pathspec], options)).ok;
  return !(await isIn(head, `:(literal)${file}`)) || isIn(commit, `*${extname(file)}`);
}

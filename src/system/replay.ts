// Cherry-picking with no work tree. The same inputs give the same commits, so publishing can redo what work did.
import { LeashError } from './errors.ts';
import { type Identity, identityEnv, LEASH_IDENTITY, nulSeparated } from './git.ts';
import type { Repository } from './repository.ts';
import type { Trees } from './trees.ts';
import type { Environment } from './workspace.ts';

export interface Conflict {
  /** The commit being replayed. */
  source: string;
  /** A commit of the merged files, conflict markers included. */
  commit: string;
  tree: string;
  paths: string[];
}

const FETCH_DEPTHS = [100, 1000, 10_000];

/** When a commit is made, and by whom. */
export function commitEnv(time: string, by: Identity = LEASH_IDENTITY): Environment {
  return { GIT_AUTHOR_DATE: time, GIT_COMMITTER_DATE: time, ...identityEnv(by) };
}

/**
 * Fetches the history that a rebase needs; false if it is out of reach. A merge base is not enough: in a shallow clone,
 * a branch that has merged its base can meet it while some of its own commits are still cut off.
 */
export async function fetchForRebase(repository: Repository, head: string, onto: string): Promise<boolean> {
  const hasFullHistory = async (): Promise<boolean> =>
    (await repository.git.text(['rev-list', '--max-parents=0', `${onto}..${head}`])) === '';
  if (!(await repository.mergeBase(head, onto))) return false;
  for (const commits of FETCH_DEPTHS) {
    if (!(await hasFullHistory())) await repository.deepen([head, onto], commits);
  }
  return hasFullHistory();
}

/** The commits of `head` that `onto` lacks, oldest first and without merges, as `git rebase` picks them. */
export async function commitsToReplay(trees: Trees, head: string, onto: string): Promise<string[]> {
  const listing = await trees.git.text(['rev-list', '--reverse', '--topo-order', '--no-merges', `${onto}..${head}`]);
  return listing.split('\n').filter(Boolean);
}

/**
 * Replays `commits` on `onto`, keeping authors and messages and dropping those that become empty. `resolve` gives the
 * tree that resolves a conflict. Returns the new head, or null as soon as `resolve` does.
 */
export async function replay(
  trees: Trees,
  { commits, onto, time, committer }: { commits: readonly string[]; onto: string; time: string; committer?: Identity },
  resolve: (conflict: Conflict) => Promise<string | null>,
): Promise<string | null> {
  let head = onto;
  for (const source of commits) {
    const { tree: merged, paths } = await merge(trees, source, head);
    const commit = await trees.commit(merged, [head], 'Conflicts to resolve', commitEnv(time));
    const tree = paths.length > 0 ? await resolve({ source, commit, tree: merged, paths }) : merged;
    if (tree === null) return null;
    if (tree === (await trees.of(head))) continue;

    const fields = await trees.git.text([
      'show',
      '--no-patch',
      '--no-show-signature',
      '--format=%an%x00%ae%x00%aI%x00%B',
      source,
    ]);
    const [name, email, date, message = ''] = fields.split('\0');
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    head = await trees.commit(tree, [head], message, { ...commitEnv(time, committer), ...author });
  }
  return head;
}

/** Conflict markers name the sides' commits. With one time for all, a kept resolution applies in the next run too. */
const FIXED_TIME = '2000-01-01T00:00:00.000Z';

async function merge(trees: Trees, source: string, onto: string): Promise<Pick<Conflict, 'tree' | 'paths'>> {
  // Before git 2.40, merge-tree cannot be told its base, so both sides are given that base as their only parent.
  const temporaryCommit = (commit: string, parents: string[]): Promise<string> =>
    trees.commit(`${commit}^{tree}`, parents, 'Side of a merge', commitEnv(FIXED_TIME));
  const base = await temporaryCommit(`${source}^`, []);
  const sides = [await temporaryCommit(onto, [base]), await temporaryCommit(source, [base])];
  const flags = ['--write-tree', '-z', '--name-only', '--no-messages'];
  const { stdout, stderr } = await trees.git.attempt([
    '-c',
    'merge.conflictStyle=merge',
    'merge-tree',
    ...flags,
    ...sides,
  ]);
  const [tree, ...paths] = nulSeparated(stdout);
  if (!tree) throw new LeashError(`Could not rebase, which needs git 2.38 or later. Git says: ${stderr}`);
  return { tree, paths };
}

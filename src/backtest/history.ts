// Walks back along first parents, so that a merged pull request is one change, as a squashed one is.
import { nulSeparated } from '../system/git.ts';
import type { PrivateStore } from './store.ts';

export interface PastCommit {
  commit: string;
  parent: string;
  subject: string;
  /** Absent at the start of the history, or of what has been fetched. */
  grandparent?: string;
}

const MOST_COMMITS = 2000;
const COMMITS_FETCHED = 200;
const SHALLOW =
  'This clone is shallow, and no more of its history could be fetched. Run `git fetch --unshallow` to look further back.';

/** Newest first. `notes` is told if the walk ends before the history does. */
export async function* walkHistory(store: PrivateStore, head: string, notes: Set<string>): AsyncGenerator<PastCommit> {
  let walked = 0;
  for (let hasDeepened = false; ; hasDeepened = true) {
    const commits = await listCommits(store, head);
    const linked = commits.map((past, at) => ({ ...past, grandparent: commits[at + 1]?.parent || undefined }));
    const fresh = linked.slice(walked).filter(({ parent }) => parent !== '');
    yield* fresh;
    walked += fresh.length;
    if (walked >= MOST_COMMITS) return void notes.add(`Only the last ${MOST_COMMITS} commits were looked at.`);

    const oldest = commits.at(-1)?.commit ?? head;
    // The oldest commit of a shallow clone still names its parent.
    if (!/^tree \w+\nparent /.test(await store.repository.git.text(['cat-file', 'commit', oldest]))) return;
    const isStuck = hasDeepened && fresh.length === 0;
    if (isStuck || !(await store.deepen(oldest, COMMITS_FETCHED))) return void notes.add(SHALLOW);
  }
}

async function listCommits({ repository }: PrivateStore, head: string): Promise<PastCommit[]> {
  const args = ['log', '-z', '--first-parent', `--max-count=${MOST_COMMITS}`, '--format=%H%n%P%n%s%n%b', head];
  return nulSeparated(await repository.git.text(args)).map((entry) => {
    const [commit = '', parents = '', subject = '', body = ''] = entry.split('\n');
    // GitHub puts the title of a merged pull request in the body.
    const number = /^Merge pull request (#\d+) from /.exec(subject)?.[1];
    return { commit, parent: parents.split(' ')[0] ?? '', subject: number && body ? `${body} (${number})` : subject };
  });
}

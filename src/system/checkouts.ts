import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeFolders } from './folders.ts';
import { type GitOptions, gitIn, nulSeparated } from './git.ts';
import type { CodeAuthor, Supervisor } from './supervisor.ts';
import { Trees } from './trees.ts';
import type { Environment, Workspace } from './workspace.ts';

/** A private clone with no remote. Once any code has run there, Leash never opens its `.git`, whose config could run commands. */
export interface Checkout {
  readonly dir: string;
  readonly workspace: Workspace;
  /** The tree of what is on disk now, whether committed or not, without ignored files. */
  snapshot(): Promise<string>;
  /** Makes the files match `tree`. Ignored files stay. */
  reset(tree: string): Promise<void>;
  /** From now on, ignores everything that is untracked now, such as installed dependencies. */
  ignoreUntracked(): Promise<void>;
  remove(): Promise<void>;
}

// Enough history for `git log` and `git blame` to help, without copying a large repository's past.
const HISTORY_DEPTH = 20;
// What runners, package managers and editing tools leave behind, whether or not the project ignores it.
const ALWAYS_IGNORED = [
  'node_modules',
  '__pycache__/',
  '.pytest_cache/',
  '*.egg-info/',
  '.venv/',
  'nohup.out',
  '*.bak',
  '*.orig',
  '*.rej',
  '*.swp',
  '.DS_Store',
];

/** One run's private object store, and the checkouts made from it. */
export class Checkouts {
  private constructor(
    readonly trees: Trees,
    private readonly supervisor: Supervisor,
    private readonly env: Environment,
  ) {}

  /** The store borrows the objects of the repository at `sourceGitDir` and never writes to it. */
  static async open(sourceGitDir: string, supervisor: Supervisor, { PATH }: Environment): Promise<Checkouts> {
    // The user's git settings could convert line endings or run filters, and their credentials are not needed.
    const env = { PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
    const dir = await supervisor.tempDir('store');
    const git = gitIn(dir, { ...env, GIT_SHALLOW_FILE: join(sourceGitDir, 'shallow') });
    await git.text(['init', '--quiet', '--bare', '--template=']);
    await writeFile(join(dir, 'objects/info/alternates'), `${join(sourceGitDir, 'objects')}\n`);
    return new Checkouts(new Trees(git, dir), supervisor, env);
  }

  /** A checkout whose HEAD is `commit`. Use `trees.commit` to check out a tree. */
  async create(commit: string, author: CodeAuthor): Promise<Checkout> {
    const { trees, supervisor } = this;
    const dir = await supervisor.tempDir('checkout');
    await this.clone(commit, dir);
    const workspace = await supervisor.workspace(dir, author);

    const excludesFile = join(await supervisor.tempDir('excludes'), 'excludes');
    const excludes = [...ALWAYS_IGNORED];
    const saveExcludes = (): Promise<void> => writeFile(excludesFile, excludes.join('\n'));
    await saveExcludes();
    const settings = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.excludesFile', GIT_CONFIG_VALUE_0: excludesFile };
    const git = gitIn(dir, { ...this.env, ...settings });
    /** With an index of the store's that holds `commit`, and this checkout as the store's work tree. */
    const onDisk = <T>(use: (options: GitOptions) => Promise<T>): Promise<T> =>
      trees.withIndex(commit, (env) => use({ env: { ...env, GIT_DIR: trees.gitDir, GIT_WORK_TREE: dir } }));
    // What git cannot add, such as a nested repository with no commit, is left out, so no patch holds it.
    const addAll = (options: GitOptions): Promise<unknown> => git.attempt(['add', '--all', '--ignore-errors'], options);

    return {
      dir,
      workspace,
      snapshot: () => onDisk((options) => addAll(options).then(() => git.text(['write-tree'], options))),
      reset: (tree) =>
        onDisk(async (options) => {
          await addAll(options);
          await git.text(['read-tree', '--reset', '-u', tree], options);
        }),
      ignoreUntracked: () =>
        onDisk(async (options) => {
          const args = ['ls-files', '-z', '--others', '--directory', '--exclude-standard'];
          excludes.push(...nulSeparated(await git.text(args, options)).map(ignorePatternFor));
          await saveExcludes();
        }),
      async remove() {
        await supervisor.release(workspace);
        await removeFolders([dir]);
      },
    };
  }

  private async clone(commit: string, dir: string): Promise<void> {
    const store = this.trees.git;
    const git = gitIn(dir, this.env);
    const history = await store.text(['rev-list', '--parents', `--max-count=${HISTORY_DEPTH}`, commit]);
    const rows = history.split('\n').map((row) => row.split(' '));
    const commits = rows.map(([sha = '']) => sha);
    // Each row is a commit and its parents. The clone's history ends where a parent is left out, or there is none.
    const cutOff = rows.filter((row) => row.length === 1 || !row.every((sha) => commits.includes(sha)));

    await git.text(['init', '--quiet', '--template=', '--initial-branch=leash']);
    // A partial clone lacks the files of older commits.
    const objects = await store.bytes(['rev-list', '--objects', '--missing=allow-any', '--no-walk', ...commits]);
    await store.text(['pack-objects', '--quiet', '--window=0', join(dir, '.git/objects/pack/pack')], {
      input: objects,
    });
    await writeFile(join(dir, '.git/shallow'), cutOff.map(([sha]) => `${sha}\n`).join(''));
    await git.text(['reset', '--quiet', '--hard', commit]);
  }
}

/** A line for an ignore file that matches this path alone. */
function ignorePatternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}

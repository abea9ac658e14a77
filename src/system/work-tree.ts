// Reads and writes a checkout's files through Leash's own store. The checkout's `.git` is never opened.
import { join } from 'node:path';
import pMap from 'p-map';
import { type Git, gitIn, nulSeparated } from './git.ts';
import type { LfsFile } from './lfs.ts';
import { once } from './once.ts';
import { statWithoutLinks } from './real-path.ts';
import type { Trees } from './trees.ts';
import type { Environment } from './workspace.ts';

export interface WorkTreeParts {
  store: Trees;
  commit: string;
  dir: string;
  /** For git, with none of the user's settings. */
  env: Environment;
  lfsFiles: LfsFile[];
  /** Those that are checked out, by path. */
  submodules: Map<string, WorkTree>;
  /** In a submodule, new files are not looked at: no patch can hold them, and builds leave many. */
  isSubmodule: boolean;
}

export class WorkTree {
  /** What a submodule held once it was set up. */
  private settled?: string;

  constructor(private readonly parts: WorkTreeParts) {}

  /** A changed submodule has the hash of its files in place of its commit, so that the gate sees the change. */
  snapshot(excludesFile?: string): Promise<string> {
    return this.withFilesAdded(excludesFile, async (git, env) => {
      await this.undoConversions(git, env);
      for (const [path, submodule] of await this.presentSubmodules()) {
        const tree = await submodule.snapshot();
        if (tree === (await submodule.unchangedTree())) continue;
        await git.text(['update-index', '--add', '--cacheinfo', '160000', tree, path], { env });
      }
      return git.text(['write-tree'], { env });
    });
  }

  /** Submodules always go back to what they held once they were set up. */
  async reset(tree: string, excludesFile?: string): Promise<void> {
    await this.withFilesAdded(excludesFile, (git, env) => git.text(['read-tree', '--reset', '-u', tree], { env }));
    for (const file of this.parts.lfsFiles) await file.fill();
    for (const [, submodule] of await this.presentSubmodules()) await submodule.reset(await submodule.unchangedTree());
  }

  /** Takes what the submodules hold now as unchanged, since a set-up may patch or build them. */
  async settleSubmodules(): Promise<void> {
    for (const [, submodule] of await this.presentSubmodules()) {
      await submodule.settleSubmodules();
      submodule.settled = await submodule.snapshot();
    }
  }

  untracked(excludesFile: string): Promise<string[]> {
    const args = ['ls-files', '-z', '--others', '--directory', '--exclude-standard'];
    return this.withIndex(excludesFile, async (git, env) => nulSeparated(await git.text(args, { env })));
  }

  /**
   * `git add` converts line endings as .gitattributes says, also in a file that was committed before the rule was. Such
   * a file has not changed while its bytes are those of the commit.
   */
  private async undoConversions(git: Git, env: Environment): Promise<void> {
    const listing = await git.text(['diff-index', '--cached', '-z', '--diff-filter=M', this.parts.commit], { env });
    // Plain files with their old mode, and with a name that fits on a line as it is.
    const modified = [...listing.matchAll(/(?<=^|\0):(100\d+) \1 (\w+) \w+ M\0(?!")([^\0\r\n]+)\0/g)];
    if (modified.length === 0) return;
    const paths = modified.map(([, , , path]) => `${path}\n`).join('');
    const { stdout } = await git.attempt(['hash-object', '--no-filters', '--stdin-paths'], { env, input: paths });
    const hashes = stdout.split('\n');
    const untouched = modified.filter(([, , blob], index) => blob === hashes[index]);
    const input = untouched.map(([, mode, blob, path]) => `${mode} ${blob}\t${path}\0`).join('');
    if (input) await git.text(['update-index', '-z', '--index-info'], { env, input });
  }

  private async unchangedTree(): Promise<string> {
    return this.settled ?? this.parts.store.of(this.parts.commit);
  }

  private withFilesAdded<T>(excludesFile: string | undefined, use: UseIndex<T>): Promise<T> {
    return this.withIndex(excludesFile, async (git, env) => {
      const input = (await this.pathsToSkip()).map((path) => `${path}\0`).join('');
      if (input) await git.text(['update-index', '-z', '--skip-worktree', '--stdin'], { env, input });
      // What git cannot add, such as a nested repository with no commit, is left out, so no patch holds it.
      await git.attempt(['add', this.parts.isSubmodule ? '--update' : '--all', '--ignore-errors'], { env });
      return use(git, env);
    });
  }

  /** Git would take LFS content for a change, and would run `git status` in a submodule with the config there. */
  private async pathsToSkip(): Promise<string[]> {
    const untouched = async (file: LfsFile): Promise<string[]> => ((await file.isUntouched()) ? [file.path] : []);
    const paths = (await pMap(this.parts.lfsFiles, untouched, { concurrency: 8 })).flat();
    for (const path of (await this.submoduleCommits()).keys()) if (await this.isFolder(path)) paths.push(path);
    return paths;
  }

  private readonly submoduleCommits = once(() => this.parts.store.submoduleCommits(this.parts.commit));

  private async presentSubmodules(): Promise<[string, WorkTree][]> {
    const present: [string, WorkTree][] = [];
    for (const entry of this.parts.submodules) if (await this.isFolder(entry[0])) present.push(entry);
    return present;
  }

  private async isFolder(path: string): Promise<boolean> {
    return (await statWithoutLinks(join(this.parts.dir, path)))?.isDirectory() ?? false;
  }

  /** With an index of the store's that holds the commit, and this folder as the store's work tree. */
  private withIndex<T>(excludesFile: string | undefined, use: UseIndex<T>): Promise<T> {
    const { store, commit, dir, env } = this.parts;
    const git = gitIn(dir, env, excludesFile ? ['-c', `core.excludesFile=${excludesFile}`] : []);
    return store.withIndex(commit, (index) => use(git, { ...index, GIT_DIR: store.gitDir, GIT_WORK_TREE: dir }));
  }
}

type UseIndex<T> = (git: Git, env: Environment) => Promise<T>;

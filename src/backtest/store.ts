// The private git folder in which a backtest keeps its commits, state and branches, so that the user's clone gets none.
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gitIn } from '../system/git.ts';
import { withoutGitSettings } from '../system/object-store.ts';
import { once } from '../system/once.ts';
import type { Repository } from '../system/repository.ts';
import { Trees } from '../system/trees.ts';

export const BRANCH = 'backtest';

export class PrivateStore {
  private constructor(
    private readonly clone: Repository,
    /** It has no `origin`, so whatever a run pushes stays here. */
    readonly repository: Repository,
  ) {}

  /** In the empty folder `dir`. It borrows the objects of the user's clone. */
  static async create(clone: Repository, dir: string): Promise<PrivateStore> {
    const git = gitIn(dir, withoutGitSettings(clone.env));
    await git.text(['init', '--quiet', '--bare', '--template=', `--initial-branch=${BRANCH}`]);
    await writeFile(join(dir, 'objects/info/alternates'), `${join(clone.gitDir, 'objects')}\n`);
    if (clone.isShallow()) await copyFile(join(clone.gitDir, 'shallow'), join(dir, 'shallow'));
    for (const name of ['lfs', 'modules']) {
      if (existsSync(join(clone.gitDir, name))) await symlink(join(clone.gitDir, name), join(dir, name));
    }
    return new PrivateStore(clone, clone.withStore(new Trees(git, dir)));
  }

  /** Fetches more of the history behind the oldest commit of a shallow clone, into this store alone. False if it cannot. */
  async deepen(oldest: string, depth: number): Promise<boolean> {
    const { root, env, originUrl } = this.clone;
    if (originUrl === null) return false;
    const git = gitIn(root, env, [`--git-dir=${this.repository.gitDir}`]);
    const flags = ['--quiet', '--no-tags', '--no-recurse-submodules', `--depth=${depth}`];
    return (await git.attempt(['fetch', ...flags, '--end-of-options', originUrl, oldest])).ok;
  }

  /** A partial clone lacks the files of older commits. Git fetches those that it needs to compare two of them. */
  async fetchFiles(parent: string, commit: string): Promise<void> {
    if (!(await this.isPartial())) return;
    await this.clone.git.attempt(['diff-tree', '-r', '--shortstat', '--no-renames', parent, commit]);
  }

  private readonly isPartial = once(
    async () => (await this.clone.git.attempt(['config', '--get-regexp', '^remote\\..*\\.promisor$'])).ok,
  );

  /** Leaves one branch, at `commit`, and the tags that `parent` could see. A later tag would bring the fix with it. */
  async startFrom(commit: string, parent: string): Promise<void> {
    const { git, gitDir } = this.repository;
    const earlier = new Set((await git.text(['rev-list', parent])).split('\n'));
    const tags = (await this.clone.tags()).filter(({ target }) => earlier.has(target));
    const lines = [`${commit} refs/heads/${BRANCH}`, ...tags.map(({ id, ref }) => `${id} ${ref}`)];
    await rm(join(gitDir, 'refs'), { recursive: true });
    await mkdir(join(gitDir, 'refs'));
    await writeFile(join(gitDir, 'packed-refs'), `${lines.join('\n')}\n`);
  }
}

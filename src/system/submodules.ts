// The submodules of a commit, and the repositories that hold them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LeashError, nullIfExpected } from './errors.ts';
import { nulSeparated } from './git.ts';
import { anonymousEnvironment, submoduleAddress } from './git-address.ts';
import { remembered } from './once.ts';
import { Repository } from './repository.ts';
import type { Trees } from './trees.ts';

export interface Submodule {
  name: string;
  path: string;
  url: string;
  commit: string;
}

/** Those that `git submodule update --init` would check out. */
export async function submodulesOf(trees: Trees, commit: string): Promise<Submodule[]> {
  const [links, { stdout }] = await Promise.all([
    trees.submoduleCommits(commit),
    trees.git.attempt(['config', '--no-includes', '--blob', `${commit}:.gitmodules`, '--list', '-z']),
  ]);
  const settings = new Map(nulSeparated(stdout).map((entry) => entry.split('\n', 2) as [string, string]));
  const byPath = new Map<string, Submodule>();
  for (const [key, path] of settings) {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    const linked = links.get(path);
    if (!name || !linked || settings.get(`submodule.${name}.update`) === 'none') continue;
    byPath.set(path, { name, path, url: settings.get(`submodule.${name}.url`) ?? '', commit: linked });
  }
  return [...byPath.values()];
}

/** Finds the commits of one repository's submodules: in the user's clone if it has them, and else on their servers. */
export class SubmoduleFinder {
  private readonly clones = new Map<string, Promise<Repository | null>>();
  private readonly fetched = new Map<string, Promise<Repository>>();

  constructor(
    private readonly parent: Repository,
    private readonly tempDir: (label: string) => Promise<string>,
  ) {}

  /** `trusted` is the submodule of that name in the trusted commit. Throws if the commit cannot be had. */
  async find(submodule: Submodule, trusted: Submodule | undefined): Promise<Repository> {
    const clone = await remembered(this.clones, submodule.name, () => this.usersClone(submodule.name, trusted));
    if (clone && (await clone.resolve(submodule.commit))) return clone;

    const { parent } = this;
    const address = submoduleAddress(submodule.url, parent.originUrl ?? parent.root, submodule.url === trusted?.url);
    if (!address) throw new LeashError('Its address in .gitmodules is not that of a server.');
    const repository = await remembered(this.fetched, JSON.stringify(address), async () => {
      const dir = await this.tempDir('submodule');
      return Repository.create(
        dir,
        address.url,
        address.likeOrigin ? parent.env : anonymousEnvironment(parent.env, dir),
      );
    });
    await repository.fetch([submodule.commit]);
    return repository;
  }

  /** Code under test chooses the name, so it may lead nowhere but to a submodule that the user has set up. */
  private async usersClone(name: string, trusted: Submodule | undefined): Promise<Repository | null> {
    const { isOwn, root, gitDir, env } = this.parent;
    if (isOwn || name.split(/[\\/]/).includes('..')) return null;
    const inWorkTree = trusted && join(root, trusted.path);
    const inGitDir = join(gitDir, 'modules', name);
    if (inWorkTree && existsSync(join(inWorkTree, '.git')))
      return Repository.open(inWorkTree, env).catch(nullIfExpected);
    return existsSync(join(inGitDir, 'HEAD')) ? Repository.openGitDir(inGitDir, env) : null;
  }
}

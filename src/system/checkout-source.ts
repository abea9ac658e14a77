// One repository that checkouts are made from: the project's own, or that of a submodule.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { CheckoutHistory } from './checkout-history.ts';
import type { CheckoutSettings } from './checkout-settings.ts';
import { LeashError, nullIfExpected } from './errors.ts';
import { gitIn } from './git.ts';
import { LfsContent } from './lfs.ts';
import { createObjectStore, withoutGitSettings } from './object-store.ts';
import { once, remembered } from './once.ts';
import { statWithoutLinks } from './real-path.ts';
import type { Repository } from './repository.ts';
import { type Submodule, SubmoduleFinder, submodulesOf } from './submodules.ts';
import type { Trees } from './trees.ts';
import { WorkTree } from './work-tree.ts';

export interface SourceOptions {
  settings: CheckoutSettings;
  /** The commit whose `.gitmodules` and `.lfsconfig` are believed, if there is one. */
  trusted(): Promise<string | null>;
  /** Where this repository lies in the project. Empty for the project's own. */
  path: string;
  tempDir(label: string): Promise<string>;
  /** Collects what could not be had. */
  notes: Set<string>;
}

export class CheckoutSource {
  private readonly history: CheckoutHistory;
  private readonly lfs: LfsContent;
  private readonly finder: SubmoduleFinder;
  private readonly sources = new Map<Repository, Promise<CheckoutSource>>();
  /** By name, address and commit, so that a server that does not answer is asked only once. */
  private readonly found = new Map<string, Promise<CheckoutSource | null>>();

  private constructor(
    private readonly repository: Repository,
    readonly store: Trees,
    private readonly options: SourceOptions,
  ) {
    this.history = new CheckoutHistory(repository, store, options.settings, options.notes);
    this.lfs = new LfsContent(repository, store, options.trusted, options.notes);
    this.finder = new SubmoduleFinder(repository, options.tempDir);
  }

  static async open(repository: Repository, options: SourceOptions): Promise<CheckoutSource> {
    return new CheckoutSource(repository, await createObjectStore(repository, await options.tempDir('store')), options);
  }

  /** Makes the empty folder `dir` a clone of `commit`, with no remote. */
  async checkOut(commit: string, dir: string): Promise<WorkTree> {
    const { settings, path } = this.options;
    const env = withoutGitSettings(this.repository.env);
    const git = gitIn(dir, env);
    await git.text(['init', '--quiet', '--template=', '--initial-branch=leash']);
    const objects = await this.history.copy(commit, join(dir, '.git'));
    await git.text(['reset', '--quiet', '--hard', commit]);

    const lfsFiles = settings.lfs && objects.includes('.gitattributes\n') ? await this.lfs.fill(commit, dir) : [];
    if (lfsFiles.length > 0) {
      // Otherwise `git status` in the checkout would call the content a change.
      const input = lfsFiles.map((file) => `${file.path}\0`).join('');
      await git.text(['update-index', '-z', '--skip-worktree', '--stdin'], { input });
    }

    const submodules = new Map<string, WorkTree>();
    if (settings.submodules && existsSync(join(dir, '.gitmodules'))) {
      await git.text(['config', 'submodule.active', '.']);
      for (const submodule of await submodulesOf(this.store, commit)) {
        const source = await remembered(this.found, JSON.stringify(submodule), () => this.sourceOf(submodule));
        if (source) submodules.set(submodule.path, await source.checkOutIn(dir, submodule));
      }
    }
    return new WorkTree({ store: this.store, commit, dir, env, lfsFiles, submodules, isSubmodule: path !== '' });
  }

  private async checkOutIn(parentDir: string, { path, commit }: Submodule): Promise<WorkTree> {
    const dir = join(parentDir, path);
    // A malformed tree can have a link and a submodule at one path.
    if (!(await statWithoutLinks(dir))?.isDirectory()) throw new LeashError(`The submodule ${path} is not a folder.`);
    return this.checkOut(commit, dir);
  }

  private async sourceOf(submodule: Submodule): Promise<CheckoutSource | null> {
    const { settings, notes } = this.options;
    const path = posix.join(this.options.path, submodule.path);
    const trusted = (await this.trustedSubmodules()).find(({ name }) => name === submodule.name);
    try {
      const repository = await this.finder.find(submodule, trusted);
      return await remembered(this.sources, repository, () =>
        CheckoutSource.open(repository, {
          ...this.options,
          path,
          settings: { ...settings, submodules: settings.submodules === 'recursive' && 'recursive' },
          trusted: once(async () => (trusted ? commitIn(repository, trusted.commit) : null)),
        }),
      );
    } catch (error) {
      if (!(error instanceof LeashError)) throw error;
      const remedy = this.repository.isOwn
        ? 'Give Leash a token that can read it'
        : 'Run `git submodule update --init --recursive`';
      notes.add(
        `The submodule ${path} could not be had, so the tests see an empty folder. ${remedy}, or set \`checkout.submodules: false\` if the tests go without. ${error.message.split('\n')[0]}`,
      );
      return null;
    }
  }

  private readonly trustedSubmodules = once(async (): Promise<Submodule[]> => {
    const trusted = await this.options.trusted();
    return trusted ? submodulesOf(this.store, trusted) : [];
  });
}

/** Null if the repository lacks the commit. Leash fetches only into a clone of its own. */
async function commitIn(repository: Repository, commit: string): Promise<string | null> {
  if (repository.isOwn) await repository.fetch([commit]).catch(nullIfExpected);
  return repository.resolve(commit);
}

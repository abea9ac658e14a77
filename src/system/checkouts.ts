import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type CheckoutSettings, DEFAULT_CHECKOUT } from './checkout-settings.ts';
import { CheckoutSource } from './checkout-source.ts';
import { removeFolders } from './folders.ts';
import { once } from './once.ts';
import type { Repository } from './repository.ts';
import type { CodeAuthor, Supervisor } from './supervisor.ts';
import type { Trees } from './trees.ts';
import type { Workspace } from './workspace.ts';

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
  /**
   * Checks `commit` out afresh at the same path, in the same workspace. `keep` is given the folder to which the old
   * files have moved, and may take from it what is still wanted.
   */
  renew(commit: string, keep: (oldDir: string) => Promise<void>): Promise<void>;
  /** From now on, `workspace` is one for the agent's code. */
  handToAgent(): Promise<void>;
  remove(): Promise<void>;
}

// What runners, package managers and editing tools leave behind, whether or not the project ignores it.
const ALWAYS_IGNORED = [
  'node_modules',
  '__pycache__/',
  '.pytest_cache/',
  '*.egg-info/',
  '.venv/',
  '*.swp',
  '.DS_Store',
];

/** One run's private object store, and the checkouts made from it. */
export class Checkouts {
  readonly trees: Trees;

  private constructor(
    private readonly source: CheckoutSource,
    private readonly supervisor: Supervisor,
    /** What the checkouts so far have had to go without, each with its remedy. */
    readonly notes: ReadonlySet<string>,
  ) {
    this.trees = source.store;
  }

  /** Only the `trusted` revision can name a submodule that is fetched with the repository's credentials. */
  static async open(
    repository: Repository,
    supervisor: Supervisor,
    settings: CheckoutSettings = DEFAULT_CHECKOUT,
    trusted = 'HEAD',
  ): Promise<Checkouts> {
    const notes = new Set<string>();
    const source = await CheckoutSource.open(repository, {
      settings,
      notes,
      path: '',
      trusted: once(() => repository.resolve(trusted)),
      tempDir: (label) => supervisor.tempDir(label),
    });
    return new Checkouts(source, supervisor, notes);
  }

  /** A checkout whose HEAD is `commit`. Use `trees.commit` to check out a tree. */
  async create(commit: string, author: CodeAuthor): Promise<Checkout> {
    const { supervisor, source } = this;
    const dir = await supervisor.tempDir('checkout');
    let files = await source.checkOut(commit, dir);
    let workspace = await supervisor.workspace(dir, author);
    const workspaces = [workspace];

    const excludesFile = join(await supervisor.tempDir('excludes'), 'excludes');
    let excludes = [...ALWAYS_IGNORED];
    const saveExcludes = (): Promise<void> => writeFile(excludesFile, excludes.join('\n'));
    await saveExcludes();

    return {
      dir,
      get workspace() {
        return workspace;
      },
      snapshot: () => files.snapshot(excludesFile),
      reset: (tree) => files.reset(tree, excludesFile),
      async ignoreUntracked() {
        excludes.push(...(await files.untracked(excludesFile)).map(ignorePatternFor));
        await saveExcludes();
        await files.settleSubmodules();
      },
      async renew(next, keep) {
        const oldDir = await supervisor.tempDir('old');
        await rename(dir, oldDir);
        await mkdir(dir, { mode: 0o700 });
        files = await source.checkOut(next, dir);
        excludes = [...ALWAYS_IGNORED];
        await saveExcludes();
        await keep(oldDir);
        await removeFolders([oldDir]);
      },
      async handToAgent() {
        if (author === 'agent' || workspaces.length > 1) return;
        workspace = await supervisor.workspace(dir, 'agent');
        workspaces.push(workspace);
      },
      async remove() {
        for (const each of workspaces) await supervisor.release(each);
        await removeFolders([dir]);
      },
    };
  }
}

/** A line for an ignore file that matches this path alone. */
function ignorePatternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}

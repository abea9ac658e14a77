import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LeashError, nullIfExpected } from './errors.ts';
import { type Git, type GitOptions, gitIn } from './git.ts';
import { RemoteError } from './remote-faults.ts';
import { type RetryListener, retryRemote } from './remote-retry.ts';
import { Trees } from './trees.ts';
import type { Environment } from './workspace.ts';

export interface RemoteRefs {
  /** Null if the remote's HEAD names no branch that exists. */
  defaultBranch: string | null;
  /** Commits by full ref name. */
  refs: Map<string, string>;
}

export interface Tag {
  ref: string;
  id: string;
  /** The commit that it names, which for an annotated tag is not `id`. */
  target: string;
}

/** `moved`: someone else has changed the ref, and it was left alone. */
export type PushResult = 'pushed' | 'moved';

const FIRST_DEEPENING = 32;
const LAST_DEEPENING = 2048;
const FETCH = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
const PUSH = ['push', '--porcelain', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
/** Ends a call after a minute of silence. Not for a fetch, for which a server may take longer to pack its answer. */
const END_WHEN_SILENT = { env: { GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: '60' } };

/**
 * The clone that Leash was started in. Leash adds objects to it and talks to its remote with its settings, but never
 * touches its files, index or HEAD. A clone with no `origin` acts as its own remote.
 */
export class Repository {
  readonly trees: Trees;

  private constructor(
    /** With it, git has the credentials for the remote. */
    readonly env: Environment,
    /** The top of the work tree, or the git folder if there is none. */
    readonly root: string,
    readonly gitDir: string,
    readonly originUrl: string | null,
    /** Whether Leash made this clone, which then holds only what Leash has fetched. */
    readonly isOwn = false,
    readonly git: Git = gitIn(root, env),
    private readonly onRetry: RetryListener = () => true,
  ) {
    this.trees = new Trees(git, gitDir);
  }

  static async open(cwd: string, env: Environment): Promise<Repository> {
    const here = gitIn(cwd, env);
    const [common, top, origin] = await Promise.all([
      here.attempt(['rev-parse', '--path-format=absolute', '--git-common-dir']),
      here.attempt(['rev-parse', '--show-toplevel']),
      here.attempt(['config', '--get', 'remote.origin.url']),
    ]);
    if (!common.ok) throw new LeashError(`Leash must be run in a git repository. Git says: ${common.stderr}`);
    const root = top.ok ? top.stdout : common.stdout;
    return new Repository(env, root, common.stdout, origin.ok ? origin.stdout : null);
  }

  /** A git folder on its own. Its config may name a work tree that is gone, as that of a removed submodule does. */
  static async openGitDir(gitDir: string, env: Environment): Promise<Repository> {
    const git = gitIn(gitDir, env, ['--git-dir=.', '--work-tree=.']);
    const origin = await git.attempt(['config', '--get', 'remote.origin.url']);
    return new Repository(env, gitDir, gitDir, origin.ok ? origin.stdout : null, false, git);
  }

  /** A bare repository in the empty folder `dir`, which holds nothing of its remote yet. */
  static async create(dir: string, originUrl: string, env: Environment): Promise<Repository> {
    const git = gitIn(dir, env);
    await git.text(['init', '--quiet', '--bare', '--template=']);
    return new Repository(env, dir, dir, originUrl, true);
  }

  /** The same working tree, with the objects and refs of another git folder. That one acts as its own remote. */
  withStore({ git, gitDir }: Trees): Repository {
    return new Repository(this.env, this.root, gitDir, null, false, git);
  }

  withEnvironment(env: Environment): Repository {
    return new Repository(env, this.root, this.gitDir, this.originUrl, this.isOwn, undefined, this.onRetry);
  }

  withRetryListener(onRetry: RetryListener): Repository {
    return new Repository(this.env, this.root, this.gitDir, this.originUrl, this.isOwn, this.git, onRetry);
  }

  /** For a caller that asks again by itself, or can do without the answer. */
  withoutRetries(): Repository {
    return this.withRetryListener(() => false);
  }

  private get remote(): string {
    if (this.originUrl === null) return this.gitDir;
    return this.isOwn ? this.originUrl : 'origin';
  }

  /** Runs a git command that reads from the remote, and returns its output. */
  private readRemote(args: readonly string[], options?: GitOptions): Promise<string> {
    return retryRemote(async () => {
      const { ok, stdout, stderr } = await this.git.attempt(args, options);
      if (ok) return stdout;
      throw new RemoteError(args[0] === 'fetch' ? 'fetch from the remote' : 'reach the remote', stderr);
    }, this.onRetry);
  }

  /** The commit that a revision names in this clone, or null. */
  async resolve(revision: string): Promise<string | null> {
    const args = ['rev-parse', '--quiet', '--verify', '--end-of-options', `${revision}^{commit}`];
    const { ok, stdout } = await this.git.attempt(args);
    return ok ? stdout : null;
  }

  /** Null on a detached HEAD. */
  async currentBranch(): Promise<string | null> {
    return (await this.git.text(['branch', '--show-current'])) || null;
  }

  async isDirty(): Promise<boolean> {
    return (await this.git.text(['--no-optional-locks', 'status', '--porcelain'])) !== '';
  }

  async listRemote(patterns: readonly string[]): Promise<RemoteRefs> {
    const stdout = await this.readRemote(['ls-remote', '--symref', this.remote, 'HEAD', ...patterns], END_WHEN_SILENT);
    return {
      defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(stdout)?.[1] ?? null,
      refs: new Map([...stdout.matchAll(/^([0-9a-f]+)\t(.+)$/gm)].map(([, sha = '', ref = '']) => [ref, sha])),
    };
  }

  async tags(): Promise<Tag[]> {
    return tagsIn((await this.git.attempt(['show-ref', '--tags', '--dereference'])).stdout);
  }

  async remoteTags(): Promise<Tag[]> {
    return tagsIn(await this.readRemote(['ls-remote', '--tags', this.remote], END_WHEN_SILENT));
  }

  /** Only for a clone of Leash's own. */
  async fetchTags(tags: readonly Tag[]): Promise<void> {
    const input = tags.map(({ ref }) => `+${ref}:${ref}\n`).join('');
    await this.readRemote([...FETCH, '--stdin', this.remote], { input });
  }

  /** Fetches those of the commits that are not here yet. A shallow clone stays shallow. */
  async fetch(commits: readonly string[]): Promise<void> {
    const wanted = [...new Set(commits)];
    const present = await Promise.all(wanted.map((commit) => this.resolve(commit)));
    const missing = wanted.filter((_, index) => present[index] === null);
    if (missing.length === 0) return;
    const depth = this.isShallow() || this.root === this.gitDir ? ['--depth=1'] : [];
    await this.readRemote([...FETCH, ...depth, this.remote, ...missing]);
  }

  /** Copies refs of the remote, without their history, in one round trip. Only for a clone of Leash's own. */
  async fetchRefs(refspecs: readonly string[]): Promise<void> {
    await this.readRemote([...FETCH, '--depth=1', this.remote, ...refspecs]).catch((error: unknown) => {
      const isEmpty = error instanceof RemoteError && error.gitSays.includes("couldn't find remote ref HEAD");
      throw isEmpty ? new LeashError('The repository has no default branch yet.') : error;
    });
  }

  /** Fetches a commit that has no parents, which needs no record in a shallow clone. */
  async fetchRoot(commit: string): Promise<void> {
    // A fetch that is under way, or was cut off, leaves the commit without its files.
    const isComplete = (await this.git.attempt(['rev-list', '--quiet', '--objects', commit])).ok;
    if (!isComplete) await this.readRemote([...FETCH, this.remote, commit]);
  }

  /** Gives a shallow clone more of the history behind `tips`. */
  async deepen(tips: readonly string[], commits: number): Promise<void> {
    if (!this.isShallow()) return;
    // `--deepen` does nothing for a head that was rewritten, since no ref of the remote reaches it. `--depth` does,
    // but could shorten another branch's history, so it is kept to a clone of Leash's own.
    const present = Number(await this.git.text(['rev-list', '--count', '--first-parent', ...tips]));
    const depthFlag = this.root === this.gitDir ? `--depth=${present + commits}` : `--deepen=${commits}`;
    await this.readRemote([...FETCH, depthFlag, this.remote, ...tips]);
  }

  /** Where two commits' histories meet, or null if they do not within reach of a shallow clone. */
  async mergeBase(one: string, other: string): Promise<string | null> {
    await this.fetch([one, other]);
    for (let more = FIRST_DEEPENING; ; more *= 4) {
      const { ok, stdout } = await this.git.attempt(['merge-base', one, other]);
      if (ok) return stdout;
      if (!this.isShallow() || more > LAST_DEEPENING) return null;
      await this.deepen([one, other], more);
    }
  }

  /** Moves a ref of the remote only if it is still at `expected` (null: absent). */
  compareAndSwap(ref: string, expected: string | null, commit: string): Promise<PushResult> {
    const args = [...PUSH, `--force-with-lease=${ref}:${expected ?? ''}`, this.remote, `${commit}:${ref}`];
    return retryRemote<PushResult>(async () => {
      const { ok, stdout, stderr } = await this.git.attempt(args, END_WHEN_SILENT);
      if (ok) return 'pushed';
      const rejection = /^!\t.*\t(.*)$/m.exec(stdout)?.[1];
      if (rejection === '[rejected] (stale info)') return 'moved';

      // The push may have landed and only its answer be lost, or it may have lost a race inside the server.
      const listing = await this.withoutRetries().listRemote([ref]).catch(nullIfExpected);
      const current = listing ? (listing.refs.get(ref) ?? null) : expected;
      if (current !== expected) return current === commit ? 'pushed' : 'moved';
      throw new RemoteError(`push ${ref.replace('refs/heads/', '')}`, [rejection, stderr].filter(Boolean).join('\n'));
    }, this.onRetry);
  }

  /** Deletes a ref of the remote only if it is still at `expected`. */
  async deleteRef(ref: string, expected: string): Promise<void> {
    await this.compareAndSwap(ref, expected, '');
  }

  isShallow(): boolean {
    return existsSync(join(this.gitDir, 'shallow'));
  }

  /** The commits whose parents this clone lacks. */
  async shallowCommits(): Promise<Set<string>> {
    return new Set(this.isShallow() ? (await readFile(join(this.gitDir, 'shallow'), 'utf8')).split('\n') : []);
  }
}

/** Reads a list of refs, in which a line that ends in `^{}` gives what an annotated tag points to. */
function tagsIn(listing: string): Tag[] {
  const ids = new Map([...listing.matchAll(/^(\w+)\s(.+)$/gm)].map(([, id = '', ref = '']) => [ref, id]));
  return [...ids].flatMap(([ref, id]) => (ref.endsWith('^{}') ? [] : { ref, id, target: ids.get(`${ref}^{}`) ?? id }));
}

// Which commits and tags a checkout gets, and how they are copied into it.
import { appendFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CheckoutSettings } from './checkout-settings.ts';
import { LeashError } from './errors.ts';
import { gitIn } from './git.ts';
import { withoutGitSettings } from './object-store.ts';
import { once } from './once.ts';
import type { Repository, Tag } from './repository.ts';
import type { Trees } from './trees.ts';

/** Commits with their parents, newest first. */
type Commits = Map<string, string[]>;

// Enough history for `git log` and `git blame` to help, without copying a large repository's past.
const RECENT_COMMITS = 20;
const FIRST_DEEPENING = 64;
const WHOLE_HISTORY = 2 ** 30;

export class CheckoutHistory {
  private readonly isFull: boolean;
  private tags: Tag[] = [];
  /** Two fetches cannot deepen a clone at the same time. */
  private lastFetch: Promise<void> = Promise.resolve();

  constructor(
    private readonly repository: Repository,
    private readonly store: Trees,
    { history }: CheckoutSettings,
    private readonly notes: Set<string>,
  ) {
    this.isFull = history === 'full';
  }

  /** Fills the empty repository `gitDir`. Returns git's list of the objects, in which files have their paths. */
  async copy(commit: string, gitDir: string): Promise<Buffer> {
    await this.obtain(commit);
    if (this.isFull) return this.write(await this.list(commit, '--tags'), commit, gitDir);
    const described = await this.toNearestTag(commit);
    if (!described) return this.write(await this.list(commit, `--max-count=${RECENT_COMMITS}`), commit, gitDir);

    const { history, needed } = described;
    const objects = await this.write(new Map([...history].slice(0, Math.max(needed, RECENT_COMMITS))), commit, gitDir);
    // Where tagged branches were merged, a shorter history can make another tag seem the nearest.
    const gits = [this.store.git, gitIn(gitDir, withoutGitSettings(this.repository.env))];
    const [wanted, got] = await Promise.all(gits.map((git) => git.attempt(['describe', '--tags', commit])));
    return got?.stdout === wanted?.stdout ? objects : this.write(history, commit, gitDir);
  }

  private async write(commits: Commits, commit: string, gitDir: string): Promise<Buffer> {
    const parents = [...commits.values()].flat();
    const kept = new Set([...commits.keys(), ...parents]);
    const shallow = await this.repository.shallowCommits();
    const cutOff = [...kept].filter((sha) => !commits.has(sha) || shallow.has(sha));
    const tags = this.tags.filter(({ target }) => kept.has(target));

    const { git } = this.store;
    // A partial clone lacks the files of older commits.
    const objects = await git.bytes(['rev-list', '--objects', '--missing=allow-any', '--no-walk', '--stdin'], {
      input: lines([...kept, ...tags.map(({ id }) => id)]),
    });
    await git.text(['pack-objects', '--quiet', '--window=0', join(gitDir, 'objects/pack/pack')], { input: objects });
    const shallowFile = join(gitDir, 'shallow');
    // Even an empty one would make the clone shallow.
    await (cutOff.length > 0 ? writeFile(shallowFile, lines(cutOff)) : rm(shallowFile, { force: true }));
    if (tags.length > 0) {
      await writeTags(gitDir, tags);
      // Git shortens a hash by the size of the repository, and `git describe` prints one.
      const { length } = await git.text(['rev-parse', '--short', commit]);
      await appendFile(join(gitDir, 'config'), `[core]\n\tabbrev = ${length}\n`);
    }
    return objects;
  }

  /** The history of `commit`, and how many of its first commits `git describe --tags` needs. Null if it finds no tag. */
  private async toNearestTag(commit: string): Promise<{ history: Commits; needed: number } | null> {
    if (this.tags.length === 0) return null;
    const { ok, stdout } = await this.store.git.attempt(['describe', '--tags', '--abbrev=0', commit]);
    if (!ok) return null;
    // In this order a commit comes after all that descend from it, so no way to a kept commit is cut.
    const history = await this.list(commit, '--date-order');
    const tag = this.tags.find(({ ref }) => ref === `refs/tags/${stdout}`);
    if (!tag) return { history, needed: history.size };
    const since = await this.list(commit, `^${tag.target}`);
    // Without the commits at which merged branches began, git would count more commits since the tag.
    const wanted = new Set([tag.target, ...since.keys(), ...[...since.values()].flat()]);
    return { history, needed: [...history.keys()].findLastIndex((sha) => wanted.has(sha)) + 1 };
  }

  private async list(...args: string[]): Promise<Commits> {
    const rows = (await this.store.git.text(['rev-list', '--parents', ...args])).split('\n').filter(Boolean);
    return new Map(rows.map((row) => row.split(' ')).map(([sha = '', ...parents]) => [sha, parents]));
  }

  /** A user's clone is taken as it is. Leash's own starts with one commit and no tags. */
  private async obtain(commit: string): Promise<void> {
    if (this.repository.isOwn) {
      this.lastFetch = this.lastFetch.then(() => this.fetchHistory(commit).catch((error) => this.noteFailure(error)));
      return this.lastFetch;
    }
    await this.readTagsOnce();
    if (this.isFull && this.repository.isShallow()) {
      this.notes.add('The config asks for the full history, but this clone is shallow. Run `git fetch --unshallow`.');
    }
  }

  private async fetchHistory(commit: string): Promise<void> {
    const remoteTags = await this.remoteTags();
    if (remoteTags.length === 0 && !this.isFull) return;
    let previous = '';
    for (let more = this.isFull ? WHOLE_HISTORY : FIRST_DEEPENING; ; more = Math.min(more * 4, WHOLE_HISTORY)) {
      const present = await this.list(commit);
      await this.fetchTags(remoteTags.filter(({ target }) => this.isFull || present.has(target)));
      const described = this.isFull ? null : await this.toNearestTag(commit);
      const history = described?.history ?? (await this.list(commit, '--tags'));
      const shallow = await this.repository.shallowCommits();
      const gaps = [...history.keys()].slice(0, described?.needed).filter((sha) => shallow.has(sha));
      // A remote that is shallow itself has no more to give.
      if (gaps.length === 0 || gaps.join() === previous) return;
      previous = gaps.join();
      await this.repository.deepen(gaps, more);
    }
  }

  private async fetchTags(wanted: readonly Tag[]): Promise<void> {
    const known = new Set(this.tags.map(({ ref }) => ref));
    const missing = wanted.filter(({ ref }) => !known.has(ref));
    if (missing.length === 0) return;
    await this.repository.fetchTags(missing);
    await this.readTags();
  }

  private async readTags(): Promise<void> {
    const tags = await this.repository.tags();
    if (tags.length > 0) await writeTags(this.store.gitDir, tags);
    this.tags = tags;
  }

  private readonly readTagsOnce = once(() => this.readTags());
  private readonly remoteTags = once(() => this.repository.remoteTags());

  private noteFailure(error: unknown): void {
    if (!(error instanceof LeashError)) throw error;
    this.notes.add(
      `Tags and history could not be fetched, so \`git describe\` may fail in the tests. Run again once the remote answers. ${error.message}`,
    );
  }
}

function writeTags(gitDir: string, tags: readonly Tag[]): Promise<void> {
  return writeFile(join(gitDir, 'packed-refs'), lines(tags.map(({ id, ref }) => `${id} ${ref}`)));
}

function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Git, nulSeparated } from './git.ts';
import type { Environment } from './workspace.ts';

export interface FileChange {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  /** The git mode after the change: 100644, 100755, 120000 for a link, 160000 for a submodule, 000000 if deleted. */
  mode: string;
}

const KINDS: Record<string, FileChange['kind']> = { A: 'added', D: 'deleted' };
const OBJECT_ID = /^[0-9a-f]{40,64}$/;
const MOST_REMEMBERED_CHARS = 16_000_000;

/**
 * Reads and builds git trees with no work tree and no ref. Every "tree" argument may also be a commit.
 * A rename is always a deletion and an addition, so that rules see both paths.
 */
export class Trees {
  private readonly answers = new Map<string, string>();
  private rememberedChars = 0;

  constructor(
    readonly git: Git,
    readonly gitDir: string,
  ) {}

  of(commit: string): Promise<string> {
    return this.ask([commit], ['rev-parse', '--verify', `${commit}^{tree}`]);
  }

  async paths(tree: string): Promise<string[]> {
    return nulSeparated(await this.ask([tree], ['ls-tree', '-r', '-z', '--name-only', '--full-tree', tree]));
  }

  /** The commit of each submodule, by its path. */
  async submoduleCommits(tree: string): Promise<Map<string, string>> {
    const entries = nulSeparated(await this.ask([tree], ['ls-tree', '-r', '-d', '-z', '--full-tree', tree]));
    const links = entries.map((entry) => /^160000 commit (\w+)\t(.+)$/s.exec(entry)).filter((link) => link !== null);
    return new Map(links.map(([, commit = '', path = '']) => [path, commit]));
  }

  /** Those of the paths that the tree's `.gitattributes` files hand to Git LFS. They need not exist. */
  inLfs(tree: string, paths: readonly string[]): Promise<string[]> {
    return this.withIndex(tree, async (env) => {
      const input = paths.map((path) => `${path}\0`).join('');
      const listing = await this.git.text(['check-attr', '--cached', '-z', '--stdin', 'filter'], { env, input });
      // Each path is followed by the attribute's name and its value.
      const fields = nulSeparated(listing);
      return paths.filter((_, index) => fields[index * 3 + 2] === 'lfs');
    });
  }

  /** A file's text, or null if the tree has no such file. */
  async read(tree: string, path: string): Promise<string | null> {
    const args = ['cat-file', 'blob', `${tree}:${path}`];
    const known = this.answers.get(args.join(' '));
    if (known !== undefined) return known;
    const { ok, stdout } = await this.git.attempt(args, { keepsNewline: true });
    return ok ? this.remember([tree], args, stdout) : null;
  }

  /** Whether any file of the tree holds exactly this text. */
  async containsText(tree: string, text: string): Promise<boolean> {
    // On standard input, since other users can read a command line. Git looks for each line, so the files are only candidates.
    const args = [
      'grep',
      '--fixed-strings',
      '--all-match',
      '--files-with-matches',
      '--full-name',
      '-z',
      '-f',
      '-',
      tree,
    ];
    const { stdout } = await this.git.attempt(args, { input: text.replaceAll('\r\n', '\n') });
    for (const match of nulSeparated(stdout)) {
      if ((await this.read(tree, match.slice(tree.length + 1)))?.includes(text)) return true;
    }
    return false;
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    const listing = await this.ask([from, to], ['diff-tree', '-r', '-z', '--no-renames', from, to]);
    const entries = [...listing.matchAll(/:\d+ (\d+) \w+ \w+ (\w)\0([^\0]+)\0/g)];
    return entries.map(([, mode = '', status = '', path = '']) => ({ path, kind: KINDS[status] ?? 'modified', mode }));
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    return (await this.changes(from, to)).map(({ path }) => path);
  }

  /** A patch that `apply` turns back into exactly `to`. */
  patch(from: string, to: string): Promise<Buffer> {
    return this.git.bytes(['diff-tree', '-r', '-p', '--binary', '--full-index', '--no-renames', from, to]);
  }

  /** The tree after the patch, or null if it does not apply. */
  apply(tree: string, patch: Uint8Array): Promise<string | null> {
    return this.withIndex(tree, async (env) => {
      const args = ['apply', '--cached', '--3way', '--allow-empty', '--whitespace=nowarn'];
      const { ok } = await this.git.attempt(args, { env, input: patch });
      return ok ? this.git.text(['write-tree'], { env }) : null;
    });
  }

  /** `tree`, with the given paths as they are in `source`: restored, or removed if `source` lacks them. */
  restore(tree: string, source: string, paths: readonly string[]): Promise<string> {
    return this.withIndex(tree, async (env) => {
      const wanted = new Set(paths);
      const entries = nulSeparated(await this.git.text(['ls-tree', '-r', '-z', '--full-tree', source]));
      const kept = entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1)));
      // Mode 0 and a hash of zeros remove an entry.
      const removed = paths.map((path) => `0 ${'0'.repeat(source.length)}\t${path}`);
      const input = [...removed, ...kept].map((entry) => `${entry}\0`).join('');
      await this.git.text(['update-index', '-z', '--index-info'], { env, input });
      return this.git.text(['write-tree'], { env });
    });
  }

  /** `tree`, with this text at `path`. */
  withFile(tree: string, path: string, text: string, mode = '100644'): Promise<string> {
    return this.withIndex(tree, async (env) => {
      const blob = await this.git.text(['hash-object', '-w', '--stdin'], { input: text });
      await this.git.text(['update-index', '--add', '--cacheinfo', mode, blob, path], { env });
      return this.git.text(['write-tree'], { env });
    });
  }

  commit(tree: string, parents: readonly string[], message: string, env?: Environment): Promise<string> {
    const parentArgs = parents.flatMap((parent) => ['-p', parent]);
    return this.git.text(['commit-tree', '--no-gpg-sign', ...parentArgs, tree], { input: message, env });
  }

  /** Lends an index of its own that holds `tree`; the repository's index is never touched. */
  async withIndex<T>(tree: string, use: (env: Environment) => Promise<T>): Promise<T> {
    const env = { GIT_INDEX_FILE: join(this.gitDir, `leash-index-${randomUUID()}`) };
    try {
      await this.git.text(['read-tree', tree], { env });
      return await use(env);
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }

  private async ask(revisions: readonly string[], args: readonly string[]): Promise<string> {
    return this.answers.get(args.join(' ')) ?? this.remember(revisions, args, await this.git.text(args));
  }

  /** The gate asks the same things many times. What an id names never changes, unlike a name such as HEAD. */
  private remember(revisions: readonly string[], args: readonly string[], answer: string): string {
    const fits = this.rememberedChars + answer.length <= MOST_REMEMBERED_CHARS;
    if (fits && revisions.every((revision) => OBJECT_ID.test(revision))) {
      this.answers.set(args.join(' '), answer);
      this.rememberedChars += answer.length;
    }
    return answer;
  }
}

// Where a repository's branches and files live: in a real bare repository or, where git would be too slow, in memory.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';

export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export interface Storage {
  branches(): Map<string, string>;
  /** The commit that a branch, tag or id names. */
  resolve(ref: string): string | null;
  read(commit: string, path: string): string | null;
  isAhead(head: string, base: string): boolean;
  /** Points `refs/pull/N/head` at a commit. */
  setPullHead(number: number, commit: string): void;
}

export class BareStorage implements Storage {
  constructor(readonly dir: string) {}

  private spawn(args: string[], input?: string) {
    const identity = ['-c', 'user.name=GitHub', '-c', 'user.email=noreply@example.com'];
    return spawnSync('git', [...identity, `--git-dir=${this.dir}`, ...args], {
      env: GIT_ENV,
      input,
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    });
  }

  git(...args: string[]) {
    const { status, stdout, stderr } = this.spawn(args);
    if (status !== 0) throw new Error(`git ${args.join(' ')} failed: ${stderr}${stdout}`);
    return stdout.trimEnd();
  }

  has(id: string, type: 'tree' | 'commit') {
    return this.spawn(['cat-file', '-t', id]).stdout.trim() === type;
  }

  writeCommit(object: string) {
    return this.spawn(['hash-object', '-t', 'commit', '-w', '--stdin'], object).stdout.trim();
  }

  branches() {
    const rows = this.git('for-each-ref', '--format=%(refname:strip=2) %(objectname)', 'refs/heads').match(/.+/g) ?? [];
    return new Map(rows.map((row) => row.split(' ') as [string, string]));
  }

  resolve(ref: string) {
    return (
      this.spawn(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]).stdout.trim() || null
    );
  }

  read(commit: string, path: string) {
    const { status, stdout } = this.spawn(['cat-file', 'blob', `${commit}:${path}`]);
    return status === 0 ? stdout : null;
  }

  isAhead(head: string, base: string) {
    return this.spawn(['merge-base', '--is-ancestor', head, base]).status !== 0;
  }

  setPullHead(number: number, commit: string) {
    this.git('update-ref', `refs/pull/${number}/head`, commit);
  }
}

/** Every branch has the same files, and a commit id of its own. */
export class MemoryStorage implements Storage {
  private readonly heads = new Map<string, string>();

  constructor(
    readonly files: Record<string, string>,
    branches: string[],
  ) {
    for (const branch of branches) this.addBranch(branch);
  }

  addBranch(branch: string) {
    this.heads.set(branch, createHash('sha1').update(branch).digest('hex'));
  }

  branches() {
    return this.heads;
  }

  resolve(ref: string) {
    return this.heads.get(ref.replace('refs/heads/', '')) ?? ([...this.heads.values()].includes(ref) ? ref : null);
  }

  read(_commit: string, path: string) {
    return this.files[path] ?? null;
  }

  isAhead(head: string, base: string) {
    return head !== base;
  }

  setPullHead() {}
}

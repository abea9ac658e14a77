import { execa } from 'execa';
import { LeashError } from './errors.ts';
import type { Environment } from './workspace.ts';

export interface GitOptions {
  input?: string | Uint8Array;
  env?: Environment;
}

export interface GitResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Git in one directory. It runs no hooks and never asks a question. */
export interface Git {
  /** Standard output without its last newline. Throws if git fails. */
  text(args: readonly string[], options?: GitOptions): Promise<string>;
  bytes(args: readonly string[], options?: GitOptions): Promise<Buffer>;
  attempt(args: readonly string[], options?: GitOptions): Promise<GitResult>;
}

export const COMMITTER = { name: 'Leash', email: 'leash@users.noreply.github.com' } as const;

const TIMEOUT_MS = 10 * 60_000;
const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];
const FIXED_ENV: Environment = {
  // Set when Leash is started from a git hook; they would point every call at the user's index.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_TERMINAL_PROMPT: '0',
  GIT_LITERAL_PATHSPECS: '1',
  LC_ALL: 'C',
  GIT_AUTHOR_NAME: COMMITTER.name,
  GIT_AUTHOR_EMAIL: COMMITTER.email,
  GIT_COMMITTER_NAME: COMMITTER.name,
  GIT_COMMITTER_EMAIL: COMMITTER.email,
};

export function gitIn(cwd: string, env: Environment): Git {
  async function spawn(
    args: readonly string[],
    options: GitOptions = {},
  ): Promise<Omit<GitResult, 'stdout'> & { stdout: Buffer }> {
    const result = await execa('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
      cwd,
      env: { ...env, ...FIXED_ENV, ...options.env },
      extendEnv: false,
      input: options.input ?? '',
      encoding: 'buffer',
      stripFinalNewline: false,
      timeout: TIMEOUT_MS,
      reject: false,
    });
    if (result.exitCode === undefined) throw new LeashError(`Could not run git: ${result.shortMessage}`);
    return {
      ok: !result.failed,
      stdout: Buffer.from(result.stdout),
      stderr: Buffer.from(result.stderr).toString().trim(),
    };
  }

  async function bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    const { ok, stdout, stderr } = await spawn(args, options);
    if (!ok) throw new LeashError(`git ${args[0]} failed: ${stderr}`);
    return stdout;
  }

  const decode = (stdout: Buffer): string => stdout.toString().replace(/\n$/, '');
  return {
    bytes,
    text: async (args, options) => decode(await bytes(args, options)),
    async attempt(args, options) {
      const result = await spawn(args, options);
      return { ...result, stdout: decode(result.stdout) };
    },
  };
}

/** The fields of a `-z` listing. */
export function nulSeparated(listing: string): string[] {
  return listing.split('\0').slice(0, -1);
}

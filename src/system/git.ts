import { type ChildProcess, type ExecFileException, execFile } from 'node:child_process';
import { LeashError } from './errors.ts';
import type { Environment } from './workspace.ts';

export interface GitOptions {
  /** For `attempt`, where the output is a file's text. */
  keepsNewline?: boolean;
  input?: string | Uint8Array;
  env?: Environment;
}

interface GitResult {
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

export interface Identity {
  name: string;
  email: string;
}

/** Nobody can own a `.invalid` address, so it credits no account. */
export const LEASH_IDENTITY: Identity = { name: 'Leash', email: 'leash@leash.invalid' };

/** Makes it the author and the committer. */
export function identityEnv({ name, email }: Identity): Environment {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

const LIMITS = { timeout: 10 * 60_000, maxBuffer: 100_000_000 };
const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];
const FIXED_ENV: Environment = {
  // Set when Leash is started from a git hook; they would point every call at the user's index.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_TERMINAL_PROMPT: '0',
  GIT_LITERAL_PATHSPECS: '1',
  LC_ALL: 'C',
  ...identityEnv(LEASH_IDENTITY),
};

const running = new Set<ChildProcess>();
process.once('exit', () => {
  for (const child of running) child.kill();
});

function causeOf({ killed, signal, message }: ExecFileException): string {
  if (killed) return 'it took more than 10 minutes.';
  return signal ? `it was ended by ${signal}.` : message;
}

/** `flags` are git's own, which go before the name of each command. */
export function gitIn(cwd: string, env: Environment, flags: readonly string[] = []): Git {
  // Every command waits for this file, and execa takes longer to load than Node takes to start.
  function spawn(
    args: readonly string[],
    options: GitOptions = {},
  ): Promise<Omit<GitResult, 'stdout'> & { stdout: Buffer }> {
    const argv = [...SETTINGS.flatMap((setting) => ['-c', setting]), ...flags, ...args];
    const settings = { ...LIMITS, cwd, env: { ...env, ...FIXED_ENV, ...options.env }, encoding: 'buffer' } as const;
    return new Promise((resolve, reject) => {
      const child = execFile('git', argv, settings, (error, stdout, stderr) => {
        running.delete(child);
        if (!error || typeof error.code === 'number') resolve({ ok: !error, stdout, stderr: stderr.toString().trim() });
        else reject(new LeashError(`Could not run git ${args[0]}: ${causeOf(error)}`));
      });
      running.add(child);
      // Git may exit before it has read its input. Its exit code says why.
      child.stdin?.on('error', () => {}).end(options.input);
    });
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
      return { ...result, stdout: options?.keepsNewline ? result.stdout.toString() : decode(result.stdout) };
    },
  };
}

/** The fields of a `-z` listing. */
export function nulSeparated(listing: string): string[] {
  return listing.split('\0').slice(0, -1);
}

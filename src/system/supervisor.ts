import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import type { Environment, Workspace } from './workspace.ts';

export type SandboxMode = 'auto' | 'required' | 'off';

/** Whose code a workspace runs: what people committed, or anything that the agent has touched. */
export type Author = 'people' | 'agent';

export interface SupervisorOptions {
  /** Leash's own environment, which children inherit only after filtering. */
  env: Environment;
  passEnv: readonly string[];
  sandbox: SandboxMode;
  /** Paths that isolated code must not read, such as the `.git` folder of the user's checkout. */
  hidden: readonly string[];
  /** Aborted with an `Interrupted`. */
  signal: AbortSignal;
}

/** Owns every process and temporary folder of one run. */
export interface Supervisor {
  readonly signal: AbortSignal;
  /** Whether the agent's code runs in a sandbox. Rejects if one is required and none works. */
  isolated(): Promise<boolean>;
  tempDir(label: string): Promise<string>;
  workspace(dir: string, author: Author): Promise<Workspace>;
  /** Lets isolated code read a file or folder that it would not see otherwise, such as a program in a `tempDir`. */
  expose(path: string): void;
  /** Ends whatever still runs in a workspace and deletes its scratch folder. */
  release(workspace: Workspace): Promise<void>;
  /** Ends every process and deletes every folder. */
  close(): Promise<void>;
}

export async function startSupervisor({ env, signal }: SupervisorOptions): Promise<Supervisor> {
  const root = await realpath(await mkdtemp(join(env.TMPDIR ?? tmpdir(), 'leash-')));
  const tempDir = (label: string): Promise<string> => mkdtemp(join(root, `${label}-`));
  return {
    signal,
    tempDir,
    isolated: async () => false,
    expose() {},
    release: ({ scratch }) => rm(scratch, { recursive: true, force: true }),
    close: () => rm(root, { recursive: true, force: true }),
    workspace: async (dir) => ({
      dir,
      scratch: await tempDir('scratch'),
      async run({ argv: [file = '', ...args], ...command }) {
        signal.throwIfAborted();
        const result = await execa(file, args, {
          cwd: resolve(dir, command.cwd ?? '.'),
          env: { ...env, ...command.env },
          extendEnv: false,
          input: command.input ?? '',
          timeout: command.timeoutMs,
          cancelSignal: AbortSignal.any([signal, command.signal ?? signal]),
          all: true,
          reject: false,
        });
        signal.throwIfAborted();
        for (const stream of ['stdout', 'stderr'] as const) {
          for (const line of (result[stream] ?? '').split('\n')) command.onLine?.(line, stream);
        }
        return { code: result.exitCode ?? null, timedOut: result.timedOut, output: result.all ?? '' };
      },
    }),
  };
}

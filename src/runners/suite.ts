import type { RunnerName } from '../config/schema.ts';

/** What must be on a machine before a suite can be set up. */
export type Toolchain =
  // `release` is the manager with its version, if that is known: `pnpm@9`.
  | { language: 'node'; packageManager: 'npm' | 'pnpm' | 'yarn' | 'bun'; release: string }
  | { language: 'python'; packageManager: 'pip' | 'uv' | 'poetry' }
  | { language: 'go'; packageManager: 'go' }
  | { language: 'rust'; packageManager: 'cargo' }
  | { language: 'java'; packageManager: 'maven' };

/** Plain data without absolute paths, so that it holds for every checkout of the repository. */
export interface Suite {
  name: string;
  /** From the repository's root; `.` for the root itself. */
  dir: string;
  runner: RunnerName;
  /** A shell command line. */
  command: string;
  parallel: boolean;
  timeoutMs: number;
  /** Null for a `junit` command in a folder that Leash does not recognise. */
  toolchain: Toolchain | null;
  /** With `junit`: globs of the reports, from `dir`. */
  report?: string[];
  /** With `junit`: the program and arguments that run one test, or only arguments to add to `command`. */
  one?: string[];
}

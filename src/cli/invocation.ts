import type { Tools } from '../run/tools.ts';
import type { Environment } from '../system/workspace.ts';

export interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
}

/** All that a command takes from its process. */
export interface Invocation {
  cwd: string;
  env: Environment;
  stdout: Output;
  stderr: Output;
  /** Starts to listen for Ctrl-C and the like. `leash serve` has handlers of its own, and never calls it. */
  interruption(): AbortSignal;
  /** Without it, Claude Code and the project's own test runner. */
  tools?: Tools;
}

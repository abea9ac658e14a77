import type { Environment } from '../system/workspace.ts';

/** What Claude Code says that one process used. */
export interface Claim {
  usd: number;
  inputTokens: number;
}

/** One job's way to the model, within its budget. */
export interface Tab {
  /** For Claude Code's process. */
  env: Environment;
  args: string[];
  /** Says that the job's guards are in place. A meter holds every request back until then. */
  admit(): void;
  /** Ends the job's access, settles its budget, and gives its input tokens. */
  close(claim: Claim | null): Promise<number>;
}

import type { Environment } from '../system/workspace.ts';

/** What Claude Code says that one process used. */
export interface ReportedUsage {
  usd: number;
  inputTokens: number;
}

/** One Claude Code process's access to the model, limited by a budget. */
export interface MeteredSession {
  /** For Claude Code's process. */
  env: Environment;
  args: string[];
  /** Call it once Leash's hooks have loaded. A meter holds every request back until then. */
  allowRequests(): void;
  /** Ends the job's access, records its real cost, and returns its input tokens. */
  close(reported: ReportedUsage | null): Promise<number>;
}

// What the rest of Leash knows about the agent.
import type * as z from 'zod';
import type { Workspace } from '../system/workspace.ts';

/** One Claude Code process with its own context, unless it resumes another's. */
export interface AgentJob<Output> {
  /** A verifier gets no connector, and no tool that edits or runs anything in its workspace. */
  role: 'fixer' | 'verifier';
  workspace: Workspace;
  model: string;
  /** Leash's fixed instructions, added to the system prompt. */
  instructions: string;
  prompt: string;
  /** A saved slash command with its arguments, which is run with the prompt as its context. */
  skill?: string;
  /** The structured output that the job ends with. */
  output: z.ZodType<Output>;
  turns: number;
  toolCalls: number;
  /** In milliseconds since the epoch. */
  deadline: number;
  /** The most this job may spend. The run's cap holds as well. */
  usd: number;
  /** The session of an earlier job in the same workspace, whose conversation this job continues. */
  resume?: string;
  /** Why a path, given from the workspace's root, must not be edited; null if it may be. The gate checks again. */
  reasonToDenyEdit?: (path: string) => string | null;
  /** What the agent should know about an edit that it may make. `apply` gives null if the edit does not fit the text. */
  warningAboutEdit?: (path: string, apply: (text: string) => string | null) => Promise<string | null>;
  /** Awaited before each shell command of the agent. The agent is told whatever it returns. */
  beforeCommand?: () => Promise<string | null>;
  /** Gives a verifier a shell. Its commands go to this function instead of running, and it is shown the answer. */
  runCommand?: (command: string) => Promise<string>;
  /** Called when the agent wants to finish: what still fails, or null to let it. The gate checks again. */
  reasonToContinue?: (output: Output | null) => Promise<string | null>;
}

export interface AgentResult<Output> {
  /** `turns` covers the tool-call cap too. `finished` does not mean that anything was fixed. */
  end: 'finished' | 'turns' | 'spend' | 'time';
  /** Its time ran out before the API had finished a single reply. */
  isUnanswered?: boolean;
  /** If the meter refused a request: what it could have cost, and what was left. */
  shortfall?: string;
  /** Its last valid structured output, even if it was told to continue and then hit a limit; null if it gave none. */
  output: Output | null;
  session: string | null;
  spentUsd: number;
  /** Over all its requests, cached or not. */
  inputTokens: number;
  /** Tool calls that were denied, each described in a line. */
  denials: string[];
}

export interface Agent {
  /**
   * Rejects with `ApiFault` if the API fails for too long, with `LeashError` if the key or Claude Code itself fails, and
   * with `Interrupted` on abort.
   */
  run<Output>(job: AgentJob<Output>): Promise<AgentResult<Output>>;
  /** Everything spent so far. A request whose cost is unknown counts at its worst case. */
  spentUsd(): number;
  /** The money to set aside so that a verifier on `model` can read a prompt of this size and answer. */
  verifierReserveUsd(model: string, promptBytes: number): number;
  /** Caveats for the report, such as a cap that is only soft. */
  readonly notes: readonly string[];
  close(): Promise<void>;
}

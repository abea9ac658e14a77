// Responds to one job's hooks. They only save money: the agent's shell could bypass them, so the gate checks the patch.
import { relative, resolve, sep } from 'node:path';
import * as z from 'zod';
import type { AgentJob } from './agent.ts';
import { describeCall, OUTPUT_TOOL, toolInput } from './events.ts';

export const HOOK_EVENTS = ['SessionStart', 'PreToolUse', 'Stop'] as const;

const MAX_BLOCKED_FINISHES = 2;
const EDITING_TOOLS = ['Edit', 'Write'];

const hookInput = z.object({
  hook_event_name: z.enum(HOOK_EVENTS),
  tool_name: z.string().default(''),
  tool_use_id: z.string().default(''),
  tool_input: toolInput.default({}),
});

type HookInput = z.output<typeof hookInput>;

export interface HookResponse {
  /** Exit with 2, and tell the agent this. */
  block?: string;
  /** JSON for Claude Code. */
  output?: object;
}

export class HookHandler<Output> {
  /** Whether the first hook has run, which shows that Claude Code took Leash's settings. */
  loaded = false;
  /** The limit at which the agent was told to stop. */
  limit: 'turns' | 'time' | null = null;
  /** The last valid output that the agent gave, even if it was then told to continue. */
  output: Output | null = null;
  /** By the id of the tool call. */
  readonly denials = new Map<string, string>();
  private toolCalls = 0;
  private blockedFinishes = 0;
  private finished = false;

  constructor(
    private readonly job: AgentJob<Output>,
    private readonly signal: AbortSignal,
  ) {}

  async respond(body: unknown): Promise<HookResponse> {
    const input = hookInput.safeParse(body).data;
    if (!input) return { block: 'Leash could not read this call.' };
    if (input.hook_event_name === 'SessionStart') {
      this.loaded = true;
      return {};
    }
    if (input.hook_event_name === 'Stop') return this.finished ? {} : this.blockIfUnfinished(null);
    if (this.signal.aborted) return denyAndStop('The run was stopped.');
    return input.tool_name === OUTPUT_TOOL ? this.checkOutput(input) : this.checkToolCall(input);
  }

  private async checkToolCall({ tool_name, tool_use_id, tool_input }: HookInput): Promise<HookResponse> {
    if (Date.now() >= this.job.deadline) this.limit ??= 'time';
    if (++this.toolCalls > this.job.toolCalls) this.limit ??= 'turns';
    if (this.limit) return denyAndStop(this.limit === 'time' ? 'Time is up.' : 'No tool calls are left.');

    if (tool_name === 'Bash' && this.job.runCommand) {
      return answerWith(await this.job.runCommand(String(tool_input.command)));
    }
    if (tool_name === 'Bash') return allowWith(await this.job.beforeCommand?.());

    const { file_path } = tool_input;
    if (!EDITING_TOOLS.includes(tool_name) || typeof file_path !== 'string') return {};
    const { dir } = this.job.workspace;
    const path = relative(dir, resolve(dir, file_path)).replaceAll(sep, '/');
    const reason = this.job.reasonToDenyEdit?.(path);
    if (!reason) return allowWith(await this.job.warningAboutEdit?.(path, (text) => edited(text, tool_input)));
    this.denials.set(tool_use_id, `${describeCall(tool_name, tool_input, dir)}: ${reason}`);
    return deny(reason);
  }

  /** Claude Code ignores a Stop hook once it has structured output, so the output itself has to be denied. */
  private async checkOutput({ tool_input }: HookInput): Promise<HookResponse> {
    const parsed = this.job.output.safeParse(tool_input);
    if (!parsed.success) return deny(z.prettifyError(parsed.error));
    this.output = parsed.data;
    const { block }: HookResponse = tool_input.status === 'blocked' ? {} : await this.blockIfUnfinished(parsed.data);
    this.finished = block === undefined;
    return block === undefined ? {} : deny(block);
  }

  private async blockIfUnfinished(output: Output | null): Promise<HookResponse> {
    if (this.limit || this.signal.aborted || this.blockedFinishes >= MAX_BLOCKED_FINISHES) return {};
    const reason = await this.job.reasonToContinue?.(output);
    if (!reason) return {};
    this.blockedFinishes++;
    return { block: `You are not done. Keep working, or finish with the status "blocked" and say why.\n\n${reason}` };
  }
}

function beforeToolUse(fields: object): HookResponse {
  return { output: { hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields } } };
}

/** Replaces a shell command with one that only prints `text`. Encoded, the text cannot be taken for shell syntax. */
function answerWith(text: string): HookResponse {
  const updatedInput = { command: `echo ${Buffer.from(text).toString('base64')} | base64 -d` };
  return beforeToolUse({ permissionDecision: 'allow', updatedInput });
}

/** What an Edit or a Write would make of the text, or null if the text lacks what the Edit replaces. */
function edited(
  text: string,
  { content, old_string, new_string, replace_all }: HookInput['tool_input'],
): string | null {
  if (typeof content === 'string') return content;
  if (typeof old_string !== 'string' || typeof new_string !== 'string' || !text.includes(old_string)) return null;
  return text[replace_all ? 'replaceAll' : 'replace'](old_string, () => new_string);
}

function allowWith(additionalContext: string | null | undefined): HookResponse {
  return additionalContext ? beforeToolUse({ additionalContext }) : {};
}

function deny(reason: string): HookResponse {
  return beforeToolUse({ permissionDecision: 'deny', permissionDecisionReason: reason });
}

/** Without the denial, the tool would still run before Claude Code stops. */
function denyAndStop(reason: string): HookResponse {
  return { output: { ...deny(reason).output, continue: false, stopReason: reason } };
}

// Runs one Claude Code process with its hooks and its budget, and says how it ended.
import type { Progress } from '../report/progress.ts';
import { ApiFault, LeashError } from '../system/errors.ts';
import { LONGEST_TIMER_MS } from '../system/timers.ts';
import type { Exit } from '../system/workspace.ts';
import type { ModelAccess } from './access.ts';
import type { AgentJob, AgentResult } from './agent.ts';
import { Backoff } from './backoff.ts';
import type { Budget } from './budget.ts';
import {
  type ClaudeEvent,
  describeCall,
  type InitEvent,
  OUTPUT_TOOL,
  parseEvent,
  type ResultEvent,
  reportedUsageOf,
} from './events.ts';
import { explainFailure } from './failures.ts';
import { HookHandler } from './hook-handler.ts';
import { type Installation, prepareInvocation } from './invocation.ts';
import { listenOnLoopback, readJson } from './loopback.ts';
import type { MeterOptions } from './meter.ts';
import type { MeteredSession } from './metered-session.ts';

/** How long Claude Code gets to exit by itself after its result. */
const GRACE_MS = 2000;

type AgentEnd = AgentResult<unknown>['end'];

const ENDS: Record<string, AgentEnd> = {
  error_max_turns: 'turns',
  error_max_budget_usd: 'spend',
  error_max_structured_output_retries: 'finished',
};

export type SessionOptions = Pick<MeterOptions, 'backoff' | 'onBudgetExhausted' | 'onFault'>;

export interface AgentProcessContext {
  installation: Installation;
  access: ModelAccess;
  budget: Budget;
  openSession: (options: SessionOptions) => Promise<MeteredSession>;
  /** Aborted when the run is stopped. */
  signal: AbortSignal;
  /** Aborted when the agent is closed. */
  closing: AbortSignal;
  progress: Progress;
  /** The run's spend, for a progress line. */
  describeSpend: () => string;
  transcript: (line: string) => void;
}

export class AgentProcess<Output> {
  private readonly hookHandler: HookHandler<Output>;
  private readonly backoff: Backoff;
  private readonly kill = new AbortController();
  /** Why Leash ended the process before it gave a result. */
  private stoppedBy: AgentEnd | Error | null = null;
  private session: string | null = null;
  private result: ResultEvent | null = null;
  private apiError: string | undefined;
  private shortfall: string | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly job: AgentJob<Output>,
    private readonly context: AgentProcessContext,
  ) {
    this.hookHandler = new HookHandler(job, context.signal);
    this.backoff = new Backoff(job.deadline, context.progress);
  }

  async run(): Promise<AgentResult<Output>> {
    const { job, context } = this;
    if (job.deadline <= Date.now()) return this.toResult('time', 0);
    // Negated, so that NaN counts as nothing left.
    if (!(context.budget.leftUsd() > 0)) return this.toResult('spend', 0);
    // Claude Code reads 0 as no limit.
    if (job.turns < 1) return this.toResult('turns', 0);

    const metered = await context.openSession({
      backoff: this.backoff,
      onFault: (fault) => this.stop(fault),
      onBudgetExhausted: (shortfall) => {
        this.shortfall = shortfall;
        this.stopAtLimit('spend');
      },
    });
    let inputTokens = 0;
    const exit = await this.launch(metered).finally(async () => {
      inputTokens = await metered.close(reportedUsageOf(this.result));
    });
    context.closing.throwIfAborted();
    return this.toResult(this.endOf(exit), inputTokens);
  }

  private async launch(metered: MeteredSession): Promise<Exit> {
    const { argv, env, input } = await prepareInvocation(this.job, this.context.installation);
    const hooks = await listenOnLoopback(async (request, response) => {
      if (request.url !== `/${hooks.token}`) return void response.writeHead(404).end();
      const pending = this.hookHandler.respond(await readJson(request));
      pending.catch((error: Error) => this.stop(error));
      response.end(JSON.stringify(await pending));
    });
    this.timer = setTimeout(() => this.stopAtLimit('time'), Math.min(this.job.deadline - Date.now(), LONGEST_TIMER_MS));
    try {
      return await this.job.workspace.run({
        argv: [...argv, ...metered.args],
        env: { ...env, ...metered.env, LEASH_HOOK_URL: `${hooks.url}/${hooks.token}` },
        input,
        signal: AbortSignal.any([this.kill.signal, this.context.closing]),
        onLine: (line, stream) => {
          if (line) this.context.transcript(line);
          const event = stream === 'stdout' ? parseEvent(line) : undefined;
          if (event) this.handleEvent(event, metered);
        },
      });
    } finally {
      clearTimeout(this.timer);
      await hooks.close();
    }
  }

  private handleEvent(event: ClaudeEvent, metered: MeteredSession): void {
    const { progress, describeSpend } = this.context;
    if (event.type === 'result') {
      this.result = event;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.kill.abort(), GRACE_MS);
    } else if (event.type === 'assistant') {
      this.apiError = event.error;
      for (const { name, input } of event.message.content) {
        if (name && name !== OUTPUT_TOOL) progress.note(`${this.describe(name, input)} (${describeSpend()})`);
      }
    } else if (event.subtype === 'api_retry') {
      // A meter reports faults itself.
      if (this.context.access.kind === 'cloud') progress.note(`The API did not answer (${event.error}). Trying again.`);
    } else {
      this.session = event.session_id;
      const startupError = this.findStartupError(event);
      if (startupError) this.stop(new LeashError(startupError));
      else metered.allowRequests();
    }
  }

  private findStartupError({ mcp_servers, tools }: InitEvent): string | null {
    if (!this.hookHandler.loaded) {
      return `Claude Code started without Leash's hooks, so it was stopped. Check that no managed setting switches hooks off, and that ${this.context.installation.claude} is up to date.`;
    }
    const down = mcp_servers.find(({ status }) => status === 'failed' || status === 'needs-auth');
    if (down) return `The connector "${down.name}" did not start (${down.status}). Check it under \`connectors\`.`;
    // A server counts as connected even if it then fails to list its tools.
    const empty = mcp_servers.find(({ name }) => !tools.some((tool) => tool.startsWith(`mcp__${name}__`)));
    return empty ? `The connector "${empty.name}" offers no tools. Check it under \`connectors\`.` : null;
  }

  private stopAtLimit(limit: 'spend' | 'time'): void {
    this.stop(this.backoff.faultBehind(limit, this.context.budget.spentUsd()) ?? limit);
  }

  private stop(why: AgentEnd | Error): void {
    if (!this.result) this.stoppedBy ??= why;
    this.kill.abort();
  }

  private endOf(exit: Exit): AgentEnd {
    const { stoppedBy, result, hookHandler } = this;
    if (stoppedBy instanceof ApiFault) return this.failUnlessAnswered(stoppedBy);
    if (stoppedBy instanceof Error) throw stoppedBy;
    const limit = stoppedBy ?? hookHandler.limit ?? ENDS[result?.subtype ?? ''];
    // Claude Code spends a turn on each reply that breaks off.
    const outage = this.backoff.ongoing();
    if (limit) return limit === 'turns' && outage ? this.failUnlessAnswered(outage) : limit;
    if (!result) {
      const how = exit.code === null ? 'was killed' : `exited with ${exit.code}`;
      const lastLines = exit.output.split('\n').filter((line) => line && !line.startsWith('{'));
      throw new LeashError(
        `Claude Code ${how} and gave no result. Run \`leash doctor\`.\n${lastLines.slice(-5).join('\n')}`,
      );
    }
    // A model that refuses or runs out of output tokens has used its attempt. Nothing is wrong with the set-up.
    const modelGaveUp = result.stop_reason === 'refusal' || this.apiError === 'max_output_tokens';
    if (!result.is_error || modelGaveUp) return 'finished';
    return this.failUnlessAnswered(
      outage ?? explainFailure(result, this.apiError, this.context.access, this.job.model),
    );
  }

  private failUnlessAnswered(failure: LeashError): AgentEnd {
    if (this.hookHandler.output === null) throw failure;
    // The agent had given a result before a hook told it to continue, and that work is paid for.
    this.context.progress.note(failure.message);
    return 'finished';
  }

  private toResult(end: AgentEnd, inputTokens: number): AgentResult<Output> {
    const denied = (this.result?.permission_denials ?? []).filter(({ tool_name }) => tool_name !== OUTPUT_TOOL);
    const lines = denied.map((call) => [call.tool_use_id, this.describe(call.tool_name, call.tool_input)] as const);
    return {
      end,
      isUnanswered: end === 'time' && this.context.access.kind === 'credential' && !this.backoff.hasSucceeded,
      shortfall: this.shortfall,
      output: this.hookHandler.output,
      session: this.session,
      spentUsd: this.context.budget.spentUsd(),
      inputTokens,
      denials: [...new Map([...lines, ...this.hookHandler.denials]).values()],
    };
  }

  private describe(tool: string, input: Record<string, unknown>): string {
    return describeCall(tool, input, this.job.workspace.dir);
  }
}

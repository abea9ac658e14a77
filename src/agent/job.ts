// Runs one Claude Code process under its guard and its tab, and says how it ended.
import type { Progress } from '../report/progress.ts';
import { LeashError } from '../system/errors.ts';
import { LONGEST_TIMER_MS } from '../system/timers.ts';
import type { Exit } from '../system/workspace.ts';
import type { Access } from './access.ts';
import type { AgentJob, AgentResult } from './agent.ts';
import type { Budget } from './budget.ts';
import { claimOf, describeCall, type Event, type Init, OUTPUT_TOOL, parseEvent, type Result } from './events.ts';
import { explainFailure } from './failures.ts';
import { Guard } from './guard.ts';
import { type Installation, prepare } from './invocation.ts';
import { listen, readJson } from './loopback.ts';
import type { Tab } from './metered-session.ts';

/** How long Claude Code gets to leave by itself after its result. */
const GRACE_MS = 2000;

type End = AgentResult<unknown>['end'];

const ENDS: Record<string, End> = {
  error_max_turns: 'turns',
  error_max_budget_usd: 'spend',
  error_max_structured_output_retries: 'finished',
};

export interface JobContext {
  installation: Installation;
  access: Access;
  budget: Budget;
  openTab: (onSpent: () => void) => Promise<Tab>;
  /** The run's stop flag. */
  signal: AbortSignal;
  /** Aborted when the agent is closed. */
  closing: AbortSignal;
  progress: Progress;
  /** The run's spend, for a progress line. */
  tally: () => string;
  transcript: (line: string) => void;
}

export class JobRun<Output> {
  private readonly guard: Guard<Output>;
  private readonly kill = new AbortController();
  /** Why Leash ended the process before it gave a result. */
  private halted: End | Error | null = null;
  private session: string | null = null;
  private result: Result | null = null;
  private apiError: string | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly job: AgentJob<Output>,
    private readonly context: JobContext,
  ) {
    this.guard = new Guard(job, context.signal);
  }

  async run(): Promise<AgentResult<Output>> {
    const { job, context } = this;
    if (job.deadline <= Date.now()) return this.report('time', 0);
    // Negated, so that NaN counts as nothing left.
    if (!(context.budget.leftUsd() > 0)) return this.report('spend', 0);
    // Claude Code reads 0 as no limit.
    if (job.turns < 1) return this.report('turns', 0);

    const tab = await context.openTab(() => this.halt('spend'));
    let inputTokens = 0;
    const exit = await this.launch(tab).finally(async () => {
      inputTokens = await tab.close(claimOf(this.result));
    });
    context.closing.throwIfAborted();
    return this.report(this.endOf(exit), inputTokens);
  }

  private async launch(tab: Tab): Promise<Exit> {
    const { argv, env, input } = await prepare(this.job, this.context.installation);
    const hooks = await listen(async (request, response) => {
      if (request.url !== `/${hooks.token}`) return void response.writeHead(404).end();
      const answer = this.guard.answer(await readJson(request));
      answer.catch((error: Error) => this.halt(error));
      response.end(JSON.stringify(await answer));
    });
    this.timer = setTimeout(() => this.halt('time'), Math.min(this.job.deadline - Date.now(), LONGEST_TIMER_MS));
    try {
      return await this.job.workspace.run({
        argv: [...argv, ...tab.args],
        env: { ...env, ...tab.env, LEASH_HOOK_URL: `${hooks.url}/${hooks.token}` },
        input,
        signal: AbortSignal.any([this.kill.signal, this.context.closing]),
        onLine: (line, stream) => {
          if (line) this.context.transcript(line);
          const event = stream === 'stdout' ? parseEvent(line) : undefined;
          if (event) this.follow(event, tab);
        },
      });
    } finally {
      clearTimeout(this.timer);
      await hooks.close();
    }
  }

  private follow(event: Event, tab: Tab): void {
    const { progress, tally } = this.context;
    if (event.type === 'result') {
      this.result = event;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.kill.abort(), GRACE_MS);
    } else if (event.type === 'assistant') {
      this.apiError = event.error;
      for (const { name, input } of event.message.content) {
        if (name && name !== OUTPUT_TOOL) progress.note(`${this.describe(name, input)} (${tally()})`);
      }
    } else if (event.subtype === 'api_retry') {
      progress.note(`The API did not answer (${event.error}). Trying again.`);
    } else {
      this.session = event.session_id;
      const fault = this.faultAtStart(event);
      if (fault) this.halt(new LeashError(fault));
      else tab.admit();
    }
  }

  private faultAtStart({ mcp_servers, tools }: Init): string | null {
    if (!this.guard.loaded) {
      return `Claude Code started without Leash's hooks, so it was stopped. Check that no managed setting switches hooks off, and that ${this.context.installation.claude} is up to date.`;
    }
    const down = mcp_servers.find(({ status }) => status === 'failed' || status === 'needs-auth');
    if (down) return `The connector "${down.name}" did not start (${down.status}). Check it under \`connectors\`.`;
    // A server counts as connected even if it then fails to list its tools.
    const empty = mcp_servers.find(({ name }) => !tools.some((tool) => tool.startsWith(`mcp__${name}__`)));
    return empty ? `The connector "${empty.name}" offers no tools. Check it under \`connectors\`.` : null;
  }

  private halt(why: End | Error): void {
    if (!this.result) this.halted ??= why;
    this.kill.abort();
  }

  private endOf(exit: Exit): End {
    const { halted, result, guard } = this;
    if (halted instanceof Error) throw halted;
    const limit = halted ?? guard.limit ?? ENDS[result?.subtype ?? ''];
    if (limit) return limit;
    if (!result) {
      const how = exit.code === null ? 'was killed' : `exited with ${exit.code}`;
      const said = exit.output.split('\n').filter((line) => line && !line.startsWith('{'));
      throw new LeashError(
        `Claude Code ${how} and gave no result. Run \`leash doctor\`.\n${said.slice(-5).join('\n')}`,
      );
    }
    // A model that declines or rambles has had its try, and nothing is wrong with the set-up.
    const hadItsTry = result.stop_reason === 'refusal' || this.apiError === 'max_output_tokens';
    if (!result.is_error || hadItsTry) return 'finished';
    const failure = explainFailure(result, this.apiError, this.context.access, this.job.model);
    if (guard.output === null) throw failure;
    // The agent had finished before it was sent back, and that work is paid for.
    this.context.progress.note(failure.message);
    return 'finished';
  }

  private report(end: End, inputTokens: number): AgentResult<Output> {
    const denied = (this.result?.permission_denials ?? []).filter(({ tool_name }) => tool_name !== OUTPUT_TOOL);
    const lines = denied.map((call) => [call.tool_use_id, this.describe(call.tool_name, call.tool_input)] as const);
    return {
      end,
      output: this.guard.output,
      session: this.session,
      spentUsd: this.context.budget.spentUsd(),
      inputTokens,
      denials: [...new Map([...lines, ...this.guard.denials]).values()],
    };
  }

  private describe(tool: string, input: Record<string, unknown>): string {
    return describeCall(tool, input, this.job.workspace.dir);
  }
}

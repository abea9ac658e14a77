// Starts what one run needs (its clock, supervisor, checkouts and agent), and ends it all.
import type { Agent } from '../../agent/agent.ts';
import { assertSkillExists, type Guidance, readGuidance } from '../../agent/guidance.ts';
import type { Config, Loop } from '../../config/config.ts';
import { fixerOutputSchema, type RunContext } from '../../loop/context.ts';
import { Revision } from '../../loop/revision.ts';
import { changesOf } from '../../proposals/admitted-run.ts';
import { parseConfig } from '../../recipes/index.ts';
import { isReviewJob } from '../../requests/job.ts';
import { PreparedCheckouts } from '../../runners/prepared.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { once } from '../../system/once.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import type { Supervisor } from '../../system/supervisor.ts';
import { paceSchema } from '../../triggers/interval.ts';
import type { Host } from '../host.ts';
import { loopFor, planSteps } from '../plan.ts';
import { redacting, withExactIds } from '../redaction.ts';
import { superviseFor } from '../supervise.ts';
import type { Ticket, WorkResult } from '../ticket.ts';
import { realTools, type Tools } from '../tools.ts';
import { type Cancellation, startCancellation } from './cancellation.ts';
import { type EarlierWork, findKeptWork } from './kept.ts';
import type { Run } from './run.ts';
import { sandboxingAll } from './update.ts';

export interface WorkOptions {
  /** Gets lines that are already redacted. */
  transcript(line: string): void;
  /** The results of runs that were admitted together with this one, and are not published yet. */
  earlier?: readonly WorkResult[];
  tools?: Tools;
}

export interface RunCost {
  spentUsd: number;
  /** What the checkouts and the sandbox lacked, and caveats about how the limits were held. */
  notes: string[];
}

const NO_SANDBOX =
  'The agent ran without a sandbox, so a hostile one could get round the spend cap and the verdict. The verifier could only read, and ran no code. Install bubblewrap and set `sandbox: required`.';

export class RunResources {
  readonly loop: Loop;
  readonly signal: AbortSignal;
  private readonly config: Config;
  private readonly tools: Tools;
  private readonly cancellation: Cancellation;
  private readonly caveats: string[] = [];
  private supervisor?: Supervisor;
  private checkouts?: Checkouts;
  private agent?: Agent;

  constructor(
    private readonly host: Host,
    private readonly ticket: Ticket,
    private readonly options: WorkOptions,
  ) {
    this.config = parseConfig(ticket.trusted.config);
    this.loop = loopFor(this.config, ticket.request);
    this.tools = options.tools ?? realTools;
    this.cancellation = startCancellation(host, ticket, this.loop.limits.timeMs);
    this.signal = this.cancellation.signal;
  }

  async open(): Promise<Run> {
    const { host, ticket, config, loop } = this;
    const supervisor = await superviseFor(host, config, this.signal);
    this.supervisor = supervisor;
    const forCheckouts = ticket.request.job.kind === 'update' ? await sandboxingAll(supervisor) : supervisor;
    // Rejects if there is none, which is better heard now than after the set-up and the reruns.
    if (ticket.lease && config.sandbox === 'required') await supervisor.isSandboxed();

    await host.repository.fetch([ticket.commit, ticket.trusted.commit]);
    const checkouts = await Checkouts.open(host.repository, forCheckouts, config.checkout, ticket.trusted.commit);
    this.checkouts = checkouts;
    const guidance = once(() => readGuidance(checkouts.trees, ticket.trusted.commit));
    for (const { skill } of loop.steps) if (skill) assertSkillExists(await guidance(), skill);

    const checkout = await checkouts.create(ticket.commit, 'people');
    const secrets = secretsIn(host.env);
    const { job } = ticket.request;
    const steps = isReviewJob(job) && job.threads.length === 0 ? [] : planSteps(loop);
    const { earlierWork, waitingWork } = await findKeptWork(host, ticket, steps);
    const runner = await this.tools.findTestRunner(checkout.dir, config);
    const context: RunContext = {
      supervisor,
      checkouts,
      secrets,
      progress: redacting(host.progress, redactor(secrets)),
      capUsd: ticket.lease?.reservedUsd ?? 0,
      runId: ticket.runId,
      runner,
      prepared: new PreparedCheckouts(checkouts, runner),
      protect: config.protect,
      checks: config.checks,
      quarantine: ticket.quarantine,
      regressions: ticket.regressions,
      deadline: this.cancellation.deadline,
      timeMs: loop.limits.timeMs,
      kept: earlierWork?.steps ?? [],
      fixerOutput: isSelfPaced(this.ticket, loop) ? fixerOutputSchema.extend(paceSchema.shape) : fixerOutputSchema,
      verifier: async () => (await guidance()).verifier,
      agent: once(async () => this.startAgent(context, await guidance())),
    };
    context.runner.recognise([...recordedIds(ticket), ...keptIds(earlierWork)]);
    const base = await Revision.in(context, ticket.commit, checkout);
    return {
      host,
      ticket,
      config,
      loop,
      steps,
      context,
      base,
      earlierWork,
      waitingWork,
      earlier: withExactIds(this.options.earlier ?? [], secrets),
    };
  }

  /** Ends every process, and only then reads the meter. */
  async close(): Promise<RunCost> {
    this.cancellation.close();
    await this.agent?.close();
    await this.supervisor?.close();
    const notes = [this.checkouts, this.supervisor, this.agent].flatMap((part) => [...(part?.notes ?? [])]);
    return { spentUsd: this.agent?.spentUsd() ?? 0, notes: [...notes, ...this.caveats] };
  }

  private async startAgent({ supervisor, progress, capUsd, secrets }: RunContext, guidance: Guidance): Promise<Agent> {
    const { host, config, loop } = this;
    await this.cancellation.check();
    const redact = redactor(secrets);
    const connectors = Object.entries(config.connectors).filter(([name]) => loop.connectors.includes(name));
    this.agent = await this.tools.startAgent({
      supervisor,
      progress,
      capUsd,
      guidance,
      env: host.env,
      prices: config.prices,
      connectors: Object.fromEntries(connectors),
      transcript: (line) => this.options.transcript(redact(line)),
    });
    if (!(await supervisor.isSandboxed())) this.caveats.push(NO_SANDBOX);
    return this.agent;
  }
}

function recordedIds({ quarantine, regressions, attempts, proposals }: Ticket): string[] {
  const proposed = proposals.filter(({ status }) => status !== 'done').flatMap(changesOf);
  const unstable = [...quarantine, ...regressions.map(({ failure }) => failure)];
  return [...unstable, ...attempts, ...proposed.flatMap(({ targets }) => targets)].flatMap(({ id }) => id ?? []);
}

function keptIds(work?: EarlierWork): string[] {
  const tests = work?.triage?.run.cases ?? work?.steps.flatMap(({ targets }) => targets) ?? [];
  return tests.map(({ id }) => id);
}

export function isSelfPaced({ request }: Ticket, loop: Loop): boolean {
  return request.selfPaced === true || loop.on.every === 'auto';
}

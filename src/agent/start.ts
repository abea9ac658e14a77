import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Config } from '../config/config.ts';
import type { Connector } from '../config/schema.ts';
import type { Progress } from '../report/progress.ts';
import { Interrupted } from '../system/errors.ts';
import { once } from '../system/once.ts';
import { fetchFor } from '../system/proxy.ts';
import type { Supervisor } from '../system/supervisor.ts';
import type { Environment } from '../system/workspace.ts';
import { findModelAccess, type ModelAccess } from './access.ts';
import type { Agent, AgentJob, AgentResult } from './agent.ts';
import { Budget } from './budget.ts';
import { findOrInstallClaude } from './claude.ts';
import { openCloudSession } from './cloud.ts';
import { mcpServers } from './connectors.ts';
import type { Guidance } from './guidance.ts';
import hookScript from './hook.ts?embed';
import type { Installation } from './invocation.ts';
import { AgentProcess, type SessionOptions } from './job.ts';
import { openMeter } from './meter.ts';
import type { MeteredSession } from './metered-session.ts';
import { PriceList } from './prices.ts';
import { tokensAtMost, USEFUL_REPLY_TOKENS } from './request.ts';
import { Upstream } from './upstream.ts';

export interface AgentOptions {
  /** Leash's own, with the real credential. */
  env: Environment;
  supervisor: Supervisor;
  capUsd: number;
  prices: Config['prices'];
  connectors: Record<string, Connector>;
  guidance: Guidance;
  progress: Progress;
  /** Gets Claude Code's output as it is, not yet redacted. */
  transcript: (line: string) => void;
}

/** A verifier's request beyond its prompt: Claude Code's system prompt and tools, and Leash's instructions. */
const VERIFIER_BASE_BYTES = 18_000;
/** Quotes and line breaks take two bytes in a request. */
const JSON_GROWTH = 1.2;

/** Checks the credential and the connectors. Claude Code is found or installed only for the first job. */
export async function startAgent(options: AgentOptions): Promise<Agent> {
  const { env, supervisor, capUsd, guidance, progress, transcript } = options;
  const access = findModelAccess(env);
  const route = access.kind === 'cloud' ? access : new Upstream(access, fetchFor(env));
  const servers = mcpServers(options.connectors, env);
  const prices = new PriceList(options.prices, env);
  const total = new Budget(capUsd);
  const notes = caveats(access);
  const closing = new AbortController();
  const running = new Set<Promise<unknown>>();
  const installed = once(install);

  async function install(): Promise<Installation> {
    const claude = await findOrInstallClaude(env, supervisor, progress);
    const hook = join(await supervisor.tempDir('hook'), 'hook.mjs');
    await writeFile(hook, hookScript);
    const cloudFiles = access.kind === 'cloud' ? access.files : [];
    for (const path of [claude, hook, process.execPath, ...cloudFiles]) supervisor.expose(path);
    return { claude, hook, env, guidance, mcpServers: servers };
  }

  async function openSession(budget: Budget, session: SessionOptions): Promise<MeteredSession> {
    if (!(route instanceof Upstream)) return openCloudSession(route, budget);
    return openMeter({ ...session, upstream: route, prices, budget, onUnknownModel });
  }

  function onUnknownModel(): void {
    const note = 'A model with no known price was charged at the highest one. Give its own under `prices`.';
    if (!notes.includes(note)) notes.push(note);
  }

  async function run<Output>(job: AgentJob<Output>): Promise<AgentResult<Output>> {
    supervisor.signal.throwIfAborted();
    const budget = new Budget(job.usd, total);
    return new AgentProcess(job, {
      installation: await installed(),
      access,
      budget,
      openSession: (session) => openSession(budget, session),
      signal: supervisor.signal,
      closing: closing.signal,
      progress,
      describeSpend: () => `$${total.settledUsd.toFixed(2)} of $${capUsd.toFixed(2)}`,
      transcript,
    }).run();
  }

  return {
    notes,
    run(job) {
      const result = run(job).finally(() => running.delete(result));
      running.add(result);
      return result;
    },
    spentUsd: () => total.spentUsd(),
    // Enough for one request even if the API counts no tokens. Where it does, the same money buys a few.
    verifierReserveUsd(model, promptBytes) {
      const tokens = tokensAtMost(VERIFIER_BASE_BYTES + JSON_GROWTH * (guidance.verifierContextBytes + promptBytes));
      const { inputUsd, outputTokenUsd } = prices.worstCase(model, tokens, false);
      return inputUsd + 2 * USEFUL_REPLY_TOKENS * outputTokenUsd;
    },
    async close() {
      closing.abort(new Interrupted('cancelled', 'The run has ended.'));
      await Promise.allSettled(running);
    },
  };
}

function caveats(access: ModelAccess): string[] {
  if (access.kind === 'cloud') {
    return [
      `On ${access.name} the spending cap is soft: Claude Code checks it after each reply, at Anthropic's list prices, and the agent can read the cloud's credentials.`,
    ];
  }
  if (access.variable !== 'CLAUDE_CODE_OAUTH_TOKEN') return [];
  return ['Spend is an estimate at API prices. A subscription is not billed by the token, but the caps still apply.'];
}

// An agent on a throwaway machine, with the real Claude Code and a scripted model.
import { delimiter } from 'node:path';
import { onTestFinished } from 'vitest';
import * as z from 'zod';
import type { AgentJob } from '../../src/agent/agent.ts';
import { readGuidance } from '../../src/agent/guidance.ts';
import { type AgentOptions, startAgent } from '../../src/agent/start.ts';
import { gitIn } from '../../src/system/git.ts';
import type { SupervisorOptions } from '../../src/system/supervisor.ts';
import { Trees } from '../../src/system/trees.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { type Files, MADE_UP_KEY, type Machine, writeFiles } from '../support/machine.ts';
import { type Reply, type Script, startModel } from '../support/model.ts';

const fixerOutput = z.object({ status: z.enum(['done', 'blocked']), summary: z.string() });
export const verifier = { role: 'verifier', output: z.object({ advance: z.boolean(), reason: z.string() }) } as const;

export async function useModel(script: Script | Reply[], options?: Parameters<typeof startModel>[1]) {
  const model = await startModel(Array.isArray(script) ? ({ turn }) => script[turn] : script, options);
  onTestFinished(model.close);
  return model;
}

export const guidanceOf = (machine: Machine, dir: string) =>
  readGuidance(new Trees(gitIn(dir, machine.env), `${dir}/.git`), 'HEAD');

interface Setup extends Partial<AgentOptions> {
  machine?: Machine;
  files?: Files;
  countTokens?: boolean;
  supervision?: Partial<SupervisorOptions>;
  /** Variables that depend on the model's address. */
  envFor?: (url: string) => AgentOptions['env'];
}

export async function useAgent(script: Script | Reply[], setup: Setup = {}) {
  const { machine = useMachine(), files = {}, countTokens, supervision, envFor, ...options } = setup;
  const model = await useModel(script, { countTokens });
  const access = { ANTHROPIC_API_KEY: MADE_UP_KEY, ANTHROPIC_BASE_URL: model.url };
  const env = { ...machine.env, ...access, ...options.env, ...envFor?.(model.url) };
  const dir = machine.repository(files);
  const supervisor = await useSupervisor(machine, { env, ...supervision });
  const workspace = await supervisor.workspace(dir, 'agent');
  const progress: string[] = [];
  const transcript: string[] = [];
  const agent = await startAgent({
    supervisor,
    capUsd: 5,
    prices: {},
    connectors: {},
    guidance: await guidanceOf(machine, dir),
    progress: { phase() {}, note: (text) => progress.push(text) },
    transcript: (line) => transcript.push(line),
    ...options,
    env,
  });
  onTestFinished(agent.close);
  const run = (job: Partial<AgentJob<unknown>> = {}) =>
    agent.run({
      role: 'fixer',
      workspace,
      model: 'sonnet',
      instructions: 'Fix the cause.',
      prompt: 'Fix the failing test.',
      output: fixerOutput,
      turns: 20,
      toolCalls: 100,
      deadline: Date.now() + 170_000,
      usd: 5,
      ...job,
    });
  /** What the model was told about each of its tool calls, in order. */
  const results = () => model.requests.flatMap((request) => request.toolResults);
  return { machine, model, dir, supervisor, workspace, agent, run, results, progress, transcript };
}

/** A program named `claude` that runs before the real one on PATH. */
export function standIn(machine: Machine, script: string) {
  const bin = machine.folder('stand-in');
  writeFiles(bin, { claude: script });
  return { PATH: `${bin}${delimiter}${machine.env.PATH}` };
}

// The world of ../world.ts, with Leash in the test's own process: for tests of what Leash decides. Git, the shell and
// all of Leash's code are real, but no Claude Code and no `node --test` is started.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as core from '@actions/core';
import { context } from '@actions/github';
import { vi } from 'vitest';
import { runStep } from '../../../src/action/step.ts';
import { runProgram } from '../../../src/cli/program.ts';
import type { Tools } from '../../../src/run/tools.ts';
import { MADE_UP_KEY } from '../machine.ts';
import { createWorld, type Env, type World, type WorldOptions } from '../world.ts';
import { startAgentInProcess } from './agent.ts';
import { findTestRunnerInProcess } from './test-runner.ts';

const toolsFor = (env: Env): Tools => ({
  startAgent: startAgentInProcess,
  findTestRunner: (dir, config) => findTestRunnerInProcess(dir, config, env),
});

export async function createWorldInProcess(options: WorldOptions) {
  const world = await createWorld(options);
  if (!options.github) skipHttpUntilFault(world);
  const ending = new AbortController();
  const running: Promise<unknown>[] = [];

  /** Runs a command. Aborting `signal` stands for Ctrl-C, and `onLog` hears standard error as it is written. */
  async function cli(args: string[], { cwd = world.dir, env: extra = {}, signal = ending.signal, onLog } = {}) {
    const env = { ...world.env, ANTHROPIC_API_KEY: MADE_UP_KEY, ...extra };
    const printed = { stdout: '', stderr: '' };
    const stream = (name: keyof typeof printed) => ({
      write(text: string) {
        printed[name] += text;
        onLog?.(printed.stderr);
      },
    });
    const exit = runProgram(args, {
      ...{ cwd, env, stdout: stream('stdout'), stderr: stream('stderr'), tools: toolsFor(env) },
      interruption: () => AbortSignal.any([signal, ending.signal]),
    });
    running.push(exit);
    return { exitCode: await exit, ...printed };
  }

  return {
    ...world,
    cli,
    async leash(args: string[], options?: Parameters<typeof cli>[1]) {
      const { exitCode, stdout, stderr } = await cli([...args, '--json'], options);
      return { ...JSON.parse(stdout), exitCode, stderr };
    },
    async action(...args: Parameters<typeof world.action>) {
      const { env, results } = world.prepareStep(...args);
      const step = asProcessWith(env, () => runStep(ending.signal, toolsFor(env)));
      running.push(step);
      return results(await step);
    },
    async close() {
      ending.abort(new Error('The test has ended.'));
      await Promise.allSettled(running);
      await world.close();
    },
  };
}

/**
 * Git over HTTP takes a third of a run, so the user's clone goes straight to the bare repository. That passes by
 * GitHub's rules for pushing, and a test that needs them gives the option `github`.
 */
function skipHttpUntilFault({ dir, github, repo }: World) {
  const config = join(dir, '.git/config');
  const shortCut = `[url "${repo.gitDir}"]\n\tinsteadOf = ${repo.cloneUrl}\n`;
  appendFileSync(config, shortCut);
  const fail = github.fail.bind(github);
  github.fail = (...fault) => {
    writeFileSync(config, readFileSync(config, 'utf8').replace(shortCut, ''));
    fail(...fault);
  };
}

let isStepRunning = false;

/** GitHub's toolkit reads and writes the process itself, so a step borrows this one. */
async function asProcessWith(env: Env, step: () => Promise<void>) {
  if (isStepRunning) throw new Error('Steps that run side by side need a process each. Use startAction.');
  isStepRunning = true;
  const own = process.env;
  process.env = env;
  // These two keep what they first read from the environment.
  Object.assign(context, new context.constructor());
  Object.assign(core.summary, { _filePath: undefined });
  const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockReturnValue(true));
  try {
    await step();
    const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(''));
    return { exitCode: process.exitCode ?? 0, stdout, stderr };
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
    process.env = own;
    isStepRunning = false;
  }
}

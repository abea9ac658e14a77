// The Action's inputs, read once into one typed object.
import { join } from 'node:path';
import * as core from '@actions/core';
import type { Tools } from '../run/tools.ts';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';

const MODES = ['run', 'triage', 'test'] as const;
const PHASES = ['all', 'admit', 'work', 'publish'] as const;
const RUNS = ['all', 'model', 'free'] as const;
const CREDENTIALS = {
  'anthropic-api-key': 'ANTHROPIC_API_KEY',
  'claude-code-oauth-token': 'CLAUDE_CODE_OAUTH_TOKEN',
  'github-token': 'GITHUB_TOKEN',
};

/** The saved state that hands the post step the tickets' digest, from admission until they are published. */
export const UNSETTLED = 'unsettled';

export interface Inputs {
  mode: (typeof MODES)[number];
  phase: (typeof PHASES)[number];
  loop: string;
  retry: boolean;
  order: string;
  handoff: string;
  tickets: string;
  runs: (typeof RUNS)[number];
  commit: string;
  /** The process's environment, with the credentials under their usual names. */
  env: Environment;
  tools?: Tools;
}

export function readInputs(): Inputs {
  const env = { ...process.env };
  for (const [input, name] of Object.entries(CREDENTIALS)) {
    env[name] = core.getInput(input) || env[name];
    if (env[name]) core.setSecret(env[name]);
  }
  const inputs = {
    mode: oneOf('mode', MODES),
    phase: oneOf('phase', PHASES),
    loop: core.getInput('loop'),
    retry: oneOf('retry', ['false', 'true']) === 'true',
    order: core.getInput('order'),
    handoff: core.getInput('handoff') || join(required(env, 'RUNNER_TEMP'), 'leash'),
    tickets: core.getInput('tickets'),
    runs: oneOf('runs', RUNS),
    commit: core.getInput('commit'),
    env,
  };
  // Ignoring either would run other code than the workflow's author meant to.
  if (inputs.runs !== 'all' && inputs.phase !== 'work') throw new LeashError('The input `runs` needs `phase: work`.');
  if (inputs.commit && inputs.mode !== 'test') throw new LeashError('The input `commit` needs `mode: test`.');
  if (inputs.commit && !/^[0-9a-f]{40}$/.test(inputs.commit)) {
    throw new LeashError(`The input \`commit\` must be a full SHA, such as \`github.sha\`, not "${inputs.commit}".`);
  }
  return inputs;
}

/** The first choice is the default. */
function oneOf<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
  const written = core.getInput(name).toLowerCase() || choices[0];
  const choice = choices.find((each) => each === written);
  if (!choice) throw new LeashError(`The input \`${name}\` must be one of ${choices.join(', ')}, not "${written}".`);
  return choice;
}

export function required(env: Environment, name: string): string {
  const value = env[name];
  if (!value) {
    throw new LeashError(
      `${name} is not set. The Action runs only in a workflow; elsewhere, use the \`leash\` command.`,
    );
  }
  return value;
}

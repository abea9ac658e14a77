import { expect } from 'vitest';
import { type ActOptions, act } from '../../support/act.ts';
import type { GitHubEvent } from '../../support/github/events.ts';
import { MADE_UP_KEY } from '../../support/machine.ts';
import { PACKAGE, type World } from '../../support/world.ts';

export const FREE_JOBS = { exitCode: 0, jobs: ['admit', 'work-free', 'publish'] };
export const MODEL_JOBS = { exitCode: 0, jobs: ['admit', 'work', 'publish'] };

export async function init(world: World, ...flags: string[]) {
  expect((await world.leash(['init', ...flags])).exitCode).toBe(0);
  world.push({});
}

/** Runs the world's leash.yml for an event. `jobs` names those that got a runner. */
export async function runWorkflow(world: World, { name, payload }: GitHubEvent, options: Partial<ActOptions> = {}) {
  const { machine, dir, github, repo, model } = world;
  const run = await act(machine, {
    dir,
    event: name,
    payload,
    leash: PACKAGE,
    env: { ...github.env(repo), ANTHROPIC_BASE_URL: model.url },
    ...options,
    secrets: { ANTHROPIC_API_KEY: MADE_UP_KEY, ...options.secrets },
  });
  const jobs = [...run.output.matchAll(/^\[Leash[^/]*\/([\w -]+?) *\].*Run Set up job/gm)].map(([, job]) => job);
  return { ...run, jobs };
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { GitHubEvent } from '../support/github/events.ts';
import type { Files } from '../support/machine.ts';
import type { World } from '../support/world.ts';

/** Pushes a branch with `changes` on top of main, and opens its pull request. The clone stays on that branch. */
export function openPull(world: World, changes: Files, head = 'feature') {
  world.machine.git(world.dir, 'switch', '--quiet', '--create', head, 'main');
  world.push(changes);
  return world.repo.openPull({ head });
}

export function comment({ repo }: World, number: number, body: string, author?: string) {
  return repo.events.issueComment(repo.comment(number, body, author));
}

export function replies({ repo }: World, number: number) {
  return repo.commentsOn(number).flatMap(({ author, body }) => (author.endsWith('[bot]') ? body : []));
}

export function dashboard({ repo }: World) {
  return repo.issues.filter(({ title }) => title === 'Leash dashboard');
}

/** The jobs of `leash init`'s workflow for one event, each with no more permissions than it is given there. */
export async function jobsFor(world: World, event: GitHubEvent) {
  const { machine, github } = world;
  const cwd = machine.repository({});
  await world.leash(['init', '--action', 'acme/leash@v1'], { cwd });
  const { jobs } = parse(readFileSync(join(cwd, '.github/workflows/leash.yml'), 'utf8'));
  const handoff = join(cwd, 'handoff');
  let tickets: string | undefined;

  return async (job: 'admit' | 'work' | 'work-free' | 'publish', inputs = {}) => {
    const { phase, runs, ...given } = jobs[job].steps.find(({ uses }) => uses === 'acme/leash@v1').with;
    const { 'pull-requests': pull_requests, ...others } = jobs[job].permissions;
    const token = github.token({ permissions: { ...others, pull_requests } });
    const key = 'anthropic-api-key' in given ? {} : { 'anthropic-api-key': '' };
    const step = await world.action(event, { phase, runs, handoff, tickets, 'github-token': token, ...key, ...inputs });
    tickets ??= step.outputs.tickets;
    return step;
  };
}

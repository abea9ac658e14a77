// Some recipes pick the branches that they work on, so one request for them comes to none, one or several runs.
import { randomUUID } from 'node:crypto';
import type { Config, Loop } from '../../config/config.ts';
import { recipeNamed } from '../../recipes/index.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { plural } from '../../report/text.ts';
import type { RunRequest } from '../../requests/request.ts';
import { allClaims, type Claim, keyForClaims } from '../../state/claims.ts';
import type { State } from '../../state/state.ts';
import type { Host } from '../host.ts';
import { loopFor } from '../plan.ts';

/** Such a recipe is always its loop's only step. */
export function jobFinderOf({ steps }: Loop): Recipe['findJobs'] {
  return recipeNamed(steps[0]?.uses).findJobs;
}

/** The runs that are needed now, as far as the budget goes. */
export async function findRequests(
  host: Host,
  config: Config,
  request: RunRequest,
  state: State,
): Promise<RunRequest[]> {
  const { trigger, actor, replyTo, limits, selfPaced, retry } = request;
  const loop = loopFor(config, request);
  const claimed = allClaims(state);
  const isNew = (claim: Claim): boolean => retry || !claimed.has(claim);
  const jobs = (await jobFinderOf(loop)?.({ remote: host, config, loop, request, state, isNew })) ?? [];

  // A sum that a person gave is for all the runs together.
  const totalUsd = request.budgetUsd ?? limits?.usd ?? Number.POSITIVE_INFINITY;
  const afforded = jobs.slice(0, Math.ceil(totalUsd / loop.limits.usd));
  const waiting = jobs.length - afforded.length;
  if (waiting > 0) host.progress.note(`The budget leaves ${plural(waiting, 'pull request')} for the next run.`);
  return afforded.map(({ claims, guidance = request.guidance, ...found }, index) => ({
    ...{ trigger, actor, replyTo, guidance, limits, selfPaced, ...found },
    key: keyForClaims(retry ? [...claims, `retry=${randomUUID()}`] : claims),
    budgetUsd: Math.min(loop.limits.usd, totalUsd - index * loop.limits.usd),
  }));
}

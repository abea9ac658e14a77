// The list of recipes. The config, the JSON Schema and every phase of a run learn of a recipe from here.
import type { Config } from '../config/config.ts';
import { type ConfigSource, parseConfigWith } from '../config/load.ts';
import { babysit } from './babysit.ts';
import { deflake } from './deflake.ts';
import { feedback } from './feedback.ts';
import { fixTests } from './fix-tests.ts';
import { hunt } from './hunt.ts';
import { maintain } from './maintain.ts';
import { mendUpdates } from './mend-updates.ts';
import type { Recipe } from './recipe.ts';
import { task } from './task.ts';
import { triage } from './triage.ts';
import { upgrade } from './upgrade.ts';

const RECIPES: readonly Recipe[] = [fixTests, triage, hunt, upgrade, babysit, feedback, maintain, mendUpdates, deflake];

/** A step with a `prompt` or a `skill` names no recipe, and is a task. */
export function recipeNamed(name: string | undefined): Recipe {
  return RECIPES.find((recipe) => recipe.name === name) ?? task;
}

export function parseConfig(source: ConfigSource): Config {
  const summaries = RECIPES.map(({ name, usesModel, findJobs, findUnstable, refusedTriggers }) => ({
    name,
    usesModel,
    refusedTriggers,
    findsItsJobs: Boolean(findJobs),
    takesRuns: Boolean(findUnstable),
  }));
  return parseConfigWith(summaries, source);
}

/** What a repository with no config file gets. */
export function defaultConfig(): Config {
  return parseConfig({ path: '', text: '' });
}

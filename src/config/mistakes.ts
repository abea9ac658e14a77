// Mistakes that span several keys, which the schema cannot see.
import type { Config, Loop, Step } from './config.ts';
import { inRunOrder } from './order.ts';
import { suggest } from './spelling.ts';

export interface Mistake {
  key: string[];
  message: string;
}

const MAX_LOOPS = 50;

export function findMistakes(config: Config): Mistake[] {
  if (config.loops.length > MAX_LOOPS) {
    return [{ key: ['loops'], message: `has ${config.loops.length} loops; the most is ${MAX_LOOPS}` }];
  }
  const inLoops = config.loops.flatMap((loop) => under(['loops', loop.name], [...loopMistakes(loop, config)]));
  return [...checkMistakes(config), ...inLoops];
}

function* checkMistakes({ checks }: Config): Generator<Mistake> {
  for (const [index, { name }] of checks.entries()) {
    if (checks.findIndex((other) => other.name === name) === index) continue;
    const message = `is "${name}", like an earlier check's. Give each check its own name`;
    yield { key: ['checks', `${index}`, 'name'], message };
  }
}

function under(prefix: string[], mistakes: Mistake[]): Mistake[] {
  return mistakes.map(({ key, message }) => ({ key: [...prefix, ...key], message }));
}

function* loopMistakes(loop: Loop, config: Config): Generator<Mistake> {
  if (loop.steps.length === 0) yield { key: ['steps'], message: 'needs at least one step' };
  if (loop.on.every !== undefined && loop.on.cron) yield { key: ['on'], message: 'takes `every` or `cron`, not both' };
  const recipes = config.recipes.filter(({ name }) => loop.steps.some(({ uses }) => uses === name));
  for (const [trigger, message] of recipes.flatMap(({ refusedTriggers = {} }) => Object.entries(refusedTriggers))) {
    if (loop.on[trigger as keyof Loop['on']]) yield { key: ['on', trigger], message };
  }

  const connectors = Object.keys(config.connectors);
  for (const name of loop.connectors.filter((name) => !connectors.includes(name))) {
    const message = `names "${name}", which is not under the top-level \`connectors\`.${suggest(name, connectors)}`;
    yield { key: ['connectors'], message };
  }

  const inSteps = loop.steps.flatMap((step, index) =>
    under(['steps', `${index}`], [...stepMistakes(step, loop, config)]),
  );
  yield* inSteps;
  const ordered = inRunOrder(loop.steps);
  const stuck = loop.steps.filter((step) => !ordered.includes(step)).map(({ id }) => id);
  if (inSteps.length === 0 && stuck.length > 0) {
    yield { key: ['steps'], message: `has a cycle in \`needs\`, so these can never start: ${stuck.join(', ')}` };
  }
}

function* stepMistakes(step: Step, { steps }: Loop, { recipes }: Config): Generator<Mistake> {
  const ids = steps.map(({ id }) => id);
  if ([step.uses, step.prompt, step.skill].filter(Boolean).length !== 1) {
    yield { key: [], message: 'needs exactly one of `uses`, `prompt` and `skill`' };
  }
  if (ids.indexOf(step.id) !== steps.indexOf(step)) {
    yield { key: ['id'], message: `is "${step.id}", like an earlier step's. Give each step its own id` };
  }
  for (const need of step.needs.filter((need) => !ids.includes(need))) {
    yield { key: ['needs'], message: `names "${need}", which is no step of this loop.${suggest(need, ids)}` };
  }
  const recipe = recipes.find(({ name }) => name === step.uses);
  if (step.uses !== undefined && !recipe) {
    const names = recipes.map(({ name }) => name);
    yield { key: ['uses'], message: `must be one of ${names.join(', ')}.${suggest(step.uses, names)}` };
  }
  if (step.runs !== undefined && !recipe?.takesRuns) {
    yield { key: ['runs'], message: 'is only for a step that hunts for unstable tests' };
  }
  if (recipe?.findsItsJobs && steps.length > 1) {
    yield { key: ['uses'], message: `is ${step.uses}, which picks its own target and so must be its loop's only step` };
  }
}

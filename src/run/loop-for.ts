import { createHash } from 'node:crypto';
import { type Config, findLoop, type Limits, type Loop, resolveLoop } from '../config/config.ts';
import type { LoopEntry } from '../config/schema.ts';
import type { RunRequest } from '../triggers/request.ts';

type Task = NonNullable<RunRequest['task']>;

/** The loop that a request asks for. Every phase works it out afresh from the trusted config. */
export function loopFor(config: Config, { loop: name, task, tend, limits: given, budgetUsd }: RunRequest): Loop {
  const loop = task ? resolveLoop(name, entryOf(task), config) : findLoop(config, tend?.by ?? name);
  const limits = { ...loop.limits, ...given };
  limits.usd = Math.min(limits.usd, budgetUsd ?? limits.usd);
  // A step follows its loop to the new limits, except where it has set its own.
  const follow = (own: Limits): Limits => {
    const inherited = (Object.keys(own) as (keyof Limits)[]).filter((key) => own[key] === loop.limits[key]);
    return { ...own, ...Object.fromEntries(inherited.map((key) => [key, limits[key]])) };
  };
  const steps = loop.steps.map((step) => ({ ...step, limits: follow(step.limits) }));
  return { ...loop, name, steps, limits, deliver: tend && !tend.mayPush ? 'pull-request' : loop.deliver };
}

function entryOf({ prompt, until, if: condition }: Task): LoopEntry {
  // A path such as /usr/bin at the start of a prompt is no command.
  const words = /^\/[\w:-]+(\s|$)/.test(prompt) ? { skill: prompt } : { prompt };
  return { if: condition, steps: [{ id: 'task', until, ...words }] };
}

/** The same task gets the same name, and so the same lease, branch and proposal. */
export function nameOfTask(kind: 'goal' | 'loop', task: Task): string {
  const words = JSON.stringify([task.prompt, task.until]);
  return `${kind}-${createHash('sha256').update(words).digest('hex').slice(0, 6)}`;
}

// The loop and the steps that a request comes to. Every phase works them out afresh from the trusted config.
import { type Config, findLoop, type Loop, resolveLoop } from '../config/config.ts';
import { limitsOfRun, lowerLimits, unreachableLimits } from '../config/limits.ts';
import { inRunOrder } from '../config/order.ts';
import type { LoopEntry } from '../config/schema.ts';
import type { PlannedStep } from '../loop/step-kind.ts';
import { recipeNamed } from '../recipes/index.ts';
import type { TargetKind } from '../report/target.ts';
import { type TaskJob, taskOf } from '../requests/job.ts';
import { payingLoop, type RunRequest } from '../requests/request.ts';
import { LeashError } from '../system/errors.ts';
import { hashOf } from '../system/hash.ts';

const COMFORTABLE_STEPS = 4;

export function loopFor(config: Config, request: RunRequest): Loop {
  const { loop: name, job } = request;
  const task = taskOf(job);
  const loop = task ? resolveLoop(name, entryFor(task), config) : findLoop(config, payingLoop(request));
  const mayPush = job.kind === 'pull-request' ? job.mayPush : job.kind !== 'proposal' && job.kind !== 'update';
  return {
    ...loop,
    name,
    steps: request.editTests ? loop.steps.map((step) => ({ ...step, editTests: true })) : loop.steps,
    limits: limitsOfRun(loop.limits, request.limits, request.budgetUsd),
    deliver: mayPush ? loop.deliver : 'pull-request',
  };
}

function entryFor({ prompt, until, if: condition }: TaskJob): LoopEntry {
  // A path such as /usr/bin at the start of a prompt is no command.
  const words = /^\/[\w:-]+(\s|$)/.test(prompt) ? { skill: prompt } : { prompt };
  return { if: condition, steps: [{ id: 'task', until, ...words }] };
}

/** The same task gets the same name, and so the same lease, branch and proposal. */
export function nameOfTask(command: 'goal' | 'loop', { prompt, until }: TaskJob): string {
  return `${command}-${hashOf(JSON.stringify([prompt, until]), 6)}`;
}

/** In the order in which they run, with the steps that their recipes add. */
export function planSteps(loop: Loop): PlannedStep[] {
  const groups = loop.steps.map((written) => {
    const kind = recipeNamed(written.uses);
    const step = { ...written, kind, limits: lowerLimits(loop.limits, written.limits) };
    return { step, followUp: kind.followUp?.(step) };
  });
  const withFollowUp = (need: string): string[] => {
    const followUp = groups.find(({ step }) => step.id === need)?.followUp;
    return followUp ? [need, followUp.id] : [need];
  };
  const steps = groups.flatMap(({ step, followUp }) => {
    if (followUp && loop.steps.some(({ id }) => id === followUp.id)) {
      throw new LeashError(`The ${step.uses} recipe adds a step "${followUp.id}". Give your own step another id.`);
    }
    return [{ ...step, needs: step.needs.flatMap(withFollowUp) }, ...(followUp ? [followUp] : [])];
  });
  return inRunOrder(steps);
}

export function planWarnings(loop: Loop): string[] {
  const { length } = planSteps(loop);
  const tooLong = `This loop has ${length} steps. Above ${COMFORTABLE_STEPS}, few runs pass every gate: consider splitting it.`;
  const unreachable = loop.steps.flatMap(({ id, limits }) => unreachableLimits(id, limits, loop.limits));
  return [...(length > COMFORTABLE_STEPS ? [tooLong] : []), ...unreachable];
}

/** The kinds of target that these steps report on. */
export function targetKindsOf(steps: readonly PlannedStep[]): TargetKind[] {
  return [...new Set(steps.flatMap(({ kind }) => kind.answersFor))];
}

/** The kinds of target that these steps may pay to fix. */
export function fixableKindsOf(steps: readonly PlannedStep[]): TargetKind[] {
  return targetKindsOf(steps.filter(({ kind }) => kind.usesModel));
}

export function stepsNeedingMessage(loop: Loop): PlannedStep[] {
  return planSteps(loop).filter(({ kind }) => kind.needs === 'message');
}

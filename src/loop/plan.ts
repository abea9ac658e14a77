// What a loop's steps come to, once recipes are spelt out.
import type { Limits, Loop, Step } from '../config/config.ts';
import { inRunOrder } from '../config/order.ts';
import type { PatchRules } from '../gate/patch.ts';
import { LeashError } from '../system/errors.ts';
import { FEEDBACK, RESOLVE_CONFLICTS, REVIEW, UPGRADE } from './prompts.ts';

export interface PlannedStep extends Step {
  /** `fix-broken` is `fix-tests` for only those failures that earlier steps brought. */
  kind: 'triage' | 'fix-tests' | 'fix-broken' | 'task';
  versionsOnly: boolean;
}

const COMFORTABLE_STEPS = 4;
/** The limits that are counts, by their names in the config. */
const COUNTS = { iterations: 'iterations', turns: 'turns', 'tool-calls': 'toolCalls' } as const;
/** Starts the id of a rebase's steps. No id in a config can hold a space, so none can clash. */
const REBASE = 'rebase ';

/** In the order in which they run. */
export function planSteps(loop: Loop): PlannedStep[] {
  const upgrades = loop.steps.filter(({ uses }) => uses === 'upgrade').map(({ id }) => id);
  // Whoever needs an upgrade needs its mending too.
  const withMending = (need: string): string[] => (upgrades.includes(need) ? [need, mendingOf(need)] : [need]);
  const steps = loop.steps.flatMap((step) =>
    spellOut({ ...step, needs: step.needs.flatMap(withMending), limits: inside(loop.limits, step.limits) }),
  );
  const clash = steps.find((step, index) => steps.findIndex(({ id }) => id === step.id) !== index);
  if (clash) throw new LeashError(`The upgrade recipe adds a step "${clash.id}". Give your own step another id.`);
  return inRunOrder(steps);
}

function inside(outer: Limits, own: Limits): Limits {
  const limits = { ...own };
  for (const key of Object.keys(own) as (keyof Limits)[]) limits[key] = Math.min(own[key], outer[key]);
  return limits;
}

function mendingOf(id: string): string {
  return `${id}-tests`;
}

function spellOut(step: Step): PlannedStep[] {
  const task: PlannedStep = { ...step, kind: 'task', versionsOnly: false };
  switch (step.uses) {
    case undefined:
      return [task];
    case 'triage':
    case 'fix-tests':
      return [{ ...task, kind: step.uses }];
    case 'feedback':
      return [{ ...task, prompt: FEEDBACK }];
    case 'babysit':
    case 'maintain':
      return [{ ...task, prompt: REVIEW }];
    case 'upgrade':
      return [
        { ...task, prompt: UPGRADE, versionsOnly: true, editTests: false },
        {
          ...task,
          kind: 'fix-broken',
          id: mendingOf(step.id),
          needs: [step.id],
          allow: undefined,
          until: undefined,
          editTests: false,
        },
      ];
  }
}

/** The step that settles one conflict of a rebase, with the settings of `step`. */
export function conflictStep(step: Step, paths: readonly string[], number: number): PlannedStep {
  const allow = paths.map((path) => path.replace(/[^\w/.-]/gu, '\\$&'));
  const id = `${REBASE}conflict ${number}`;
  return { ...step, id, kind: 'task', prompt: RESOLVE_CONFLICTS, until: undefined, allow, versionsOnly: false };
}

/** Stands for the checks on the rebased branch as a whole. */
export const REBASE_CHECK = { id: `${REBASE}check`, needs: [] };

export function isRebaseStep({ id }: Pick<Step, 'id'>): boolean {
  return id.startsWith(REBASE);
}

export function rulesOf(step: PlannedStep, protect: string[], testFiles: string[]): PatchRules {
  return { allow: step.allow, editTests: step.editTests, versionsOnly: step.versionsOnly, protect, testFiles };
}

export function planWarnings(loop: Loop): string[] {
  const { length } = planSteps(loop);
  const tooLong = `This loop has ${length} steps. Above ${COMFORTABLE_STEPS}, few runs pass every gate: consider splitting it.`;
  const lowered = loop.steps.flatMap(({ id, limits }) =>
    Object.entries(COUNTS).flatMap(([name, key]) =>
      limits[key] > loop.limits[key]
        ? `Step ${id} gets its loop's \`${name}: ${loop.limits[key]}\`, not ${limits[key]}. Raise the loop's limit for more.`
        : [],
    ),
  );
  return [...(length > COMFORTABLE_STEPS ? [tooLong] : []), ...lowered];
}

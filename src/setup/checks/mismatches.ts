// What a workflow, however it was written, lacks for its config.
import { Cron } from 'croner';
import * as z from 'zod';
import type { Config, Loop } from '../../config/config.ts';
import { HOUR } from '../../config/duration.ts';
import { nextCronTime } from '../../triggers/schedule.ts';
import { type CronLine, roundInterval, ticksOf } from '../../triggers/ticks.ts';
import { flatten } from '../steps.ts';
import { asPattern } from '../triggers.ts';
import { LONGEST_JOB_MINUTES, type WorkflowPlan } from '../workflow.ts';

const SAMPLED_RUNS = 30;

const texts = z.union([z.array(z.coerce.string()), z.string().transform((one) => [one])]);
const event = z.object({ types: texts, workflows: texts, inputs: z.record(z.string(), z.unknown()) }).partial();
const events = z.union([
  texts.transform((names) => Object.fromEntries(names.map((name) => [name, null]))),
  z.record(z.string(), z.unknown()),
]);
const schedule = z.array(z.object({ cron: z.string(), timezone: z.string().optional() })).catch([]);
// Loose, since a secret can be named under any key.
const step = z
  .looseObject({ uses: z.string(), with: z.looseObject({ phase: z.string(), runs: z.string() }).partial() })
  .partial();
const job = z.looseObject({ if: z.coerce.string(), 'timeout-minutes': z.unknown(), steps: z.array(step) }).partial();

export const workflowSchema = z.object({
  on: events,
  env: z.unknown().optional(),
  'cache-mode': z.unknown().optional(),
  jobs: z.record(z.string(), job),
});

export type Workflow = z.output<typeof workflowSchema>;

export function findMismatches(workflow: Workflow, plan: WorkflowPlan, config: Config, now: Date): string[] {
  const lines = schedule.parse(workflow.on.schedule).filter(({ cron }) => Cron.validate(cron).valid);
  return flatten([
    config.loops.map(
      (loop) => !ticksInTime(loop, lines, now) && `its \`schedule\` does not tick when ${loop.name} is due`,
    ),
    eventMismatches(workflow, plan),
    jobMismatches(workflow, plan),
  ]);
}

/** An interval needs a tick that often, at any time of day. A cron line needs one soon after each of its times. */
function ticksInTime(loop: Loop, lines: CronLine[], now: Date): boolean {
  const { every } = loop.on;
  const wait = typeof every === 'number' ? roundInterval(every) : HOUR;
  const wanted = ticksOf(loop, '');
  let time = +now;
  for (let run = 0; run < SAMPLED_RUNS && wanted.length > 0; run++) {
    time = nextCronTime(wanted, time);
    // The tenth is for the day on which the clocks change.
    if (nextCronTime(lines, time - 1) - time > wait * 1.1) return false;
  }
  return true;
}

function eventMismatches({ on }: Workflow, { events, app }: WorkflowPlan): string[] {
  const needed = flatten([
    events.pullRequests !== 'none' && 'pull_request',
    events.commands.length > 0 && 'issue_comment',
    events.reviews && 'pull_request_review',
    events.ciWorkflows.length > 0 && 'workflow_run',
    events.webhooks.length > 0 && 'repository_dispatch',
  ]);
  const settings = (name: string): z.output<typeof event> => event.catch({}).parse(on[name]);
  // With no list, an event is not narrowed down.
  const unlisted = (wanted: string[], listed = wanted): string[] =>
    wanted.filter((name) => !listed.some((other) => other.toLowerCase() === name.toLowerCase()));
  return flatten([
    needed.map((name) => !(name in on) && `it does not listen to \`${name}\``),
    [
      ...unlisted(events.ciWorkflows.map(asPattern), settings('workflow_run').workflows),
      ...unlisted(events.webhooks, settings('repository_dispatch').types),
    ].map((name) => `it does not listen to "${name}"`),
    app && !settings('workflow_dispatch').inputs?.order && 'it has no `order` input for the App to dispatch',
  ]);
}

function jobMismatches({ jobs }: Workflow, { events, neededMinutes }: WorkflowPlan): string[] {
  const jobOf = (phase: string): Workflow['jobs'][string] | undefined =>
    Object.values(jobs).find(({ steps }) =>
      steps?.some((step) =>
        step.with?.phase ? [phase, 'all'].includes(step.with.phase) : /leash/i.test(step.uses ?? ''),
      ),
    );
  const filter = jobOf('admit')?.if?.toLowerCase() ?? '';
  const passed = [...filter.matchAll(/comment\.body,\s*'([^']*)'/g)].map(([, text = '']) => text);
  const filtered = events.commands.filter(
    (command) => passed.length > 0 && !passed.some((text) => command.includes(text)),
  );
  const timeout = jobOf('work')?.['timeout-minutes'];
  const taken = Object.values(jobs).flatMap(runsTakenBy);
  const untaken = ['model', 'free'].filter((runs) => taken.length > 0 && !taken.includes(runs));
  return flatten([
    ['admit', 'work', 'publish'].some((phase) => !jobOf(phase)) && 'it does not run all of admit, work and publish',
    untaken.map((runs) => `no job has \`phase: work\` with \`runs: ${runs}\``),
    filtered.map((command) => `its \`if\` turns away ${command} comments`),
    typeof timeout === 'number' &&
      timeout < Math.min(neededMinutes, LONGEST_JOB_MINUTES) &&
      `its \`timeout-minutes\` is ${timeout}, and the loops may take ${neededMinutes}`,
  ]);
}

/** The kinds of run that a job's `phase: work` steps work on. */
export function runsTakenBy({ steps = [] }: Workflow['jobs'][string]): string[] {
  return steps.flatMap(({ with: { phase, runs = 'all' } = {} }) => {
    if (phase !== 'work') return [];
    return runs === 'all' ? ['model', 'free'] : [runs];
  });
}

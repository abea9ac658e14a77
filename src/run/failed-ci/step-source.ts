// A failed step as its workflow file has it. Unlike the log, that is nothing a test could have printed.
import * as z from 'zod';

export interface StepSource {
  /** Undefined for an action. */
  run?: string;
  dir?: string;
  usesSecret: boolean;
}

const text = z.string().optional().catch(undefined);
const defaults = z
  .object({ run: z.object({ 'working-directory': text }) })
  .optional()
  .catch(undefined);
const stepSchema = z.looseObject({ name: text, run: text, uses: text, 'working-directory': text });
const jobSchema = z.object({ name: text, defaults, steps: z.array(stepSchema).catch([]) });
const workflowSchema = z.object({ defaults, jobs: z.record(z.string(), jobSchema) });

/** Null unless exactly one step fits, which none does in a called workflow or when its name holds an expression. */
export function findStepSource(file: unknown, jobName: string, stepName: string): StepSource | null {
  const workflow = workflowSchema.safeParse(file).data;
  if (!workflow) return null;
  const matches = Object.entries(workflow.jobs)
    .filter(([id, { name = id }]) => isNamed(jobName, name))
    .flatMap(([, job]) => job.steps.filter((step) => nameOf(step) === stepName).map((step) => ({ job, step })));
  const [match, another] = matches;
  if (!match || another) return null;
  const { job, step } = match;
  const inherited = job.defaults?.run['working-directory'] ?? workflow.defaults?.run['working-directory'];
  const usesSecret = /\bsecrets[.[]|\bgithub\.token\b/.test(JSON.stringify([step.run, step.env]));
  return { run: step.run?.trim(), dir: step['working-directory'] ?? inherited, usesSecret };
}

/** A matrix adds its values to a job's name, in brackets or where the name has an expression. */
function isNamed(shown: string, written: string): boolean {
  const [start = '', ...rest] = written.split('${{');
  return rest.length > 0 ? shown.startsWith(start) : shown === written || shown.startsWith(`${written} (`);
}

function nameOf({ name, run, uses }: z.infer<typeof stepSchema>): string {
  return name ?? `Run ${uses ?? run?.trim().split('\n')[0]}`;
}

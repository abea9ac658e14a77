import * as z from 'zod';
import { isFreshJob, isReviewJob, jobSchema, shaSchema } from './job.ts';

/** What routing hands to admission: one firing of one loop. */
export const requestSchema = z.object({
  loop: z.string(),
  job: jobSchema,
  trigger: z.enum([
    'manual',
    'schedule',
    'pull-request',
    'comment',
    'ci-failure',
    'review',
    'webhook',
    'watch',
    'inbox',
  ]),
  /** Names the event, not its delivery: of several requests with one key and loop, one runs. */
  key: z.string().optional(),
  /** The scheduled time that this run stands for, and that of the run before: of two racing ticks, one finds it changed. */
  due: z.object({ at: z.iso.datetime(), after: z.iso.datetime().optional() }).optional(),
  actor: z.string().optional(),
  /** The branch to work on and propose onto. Without it, the default branch. */
  branch: z.string().optional(),
  /** The commit to work on. Without it, the branch's head at admission. */
  sha: shaSchema.optional(),
  /** Set when `branch` and `sha` are the head of a pull request. */
  pullRequest: z
    .object({ number: z.int(), baseBranch: z.string(), baseSha: shaSchema, fromFork: z.boolean() })
    .optional(),
  /** The issue or pull request on which a person is waiting for an answer. */
  replyTo: z.int().optional(),
  /** Instructions from a person with write access. */
  guidance: z.string().optional(),
  /** A person asked, so failures that are parked, or whose proposal was closed, are tried again. */
  retry: z.boolean().optional(),
  /** A person lets every step of this run change existing tests. */
  editTests: z.boolean().optional(),
  /** Flags that replace the loop's limits. */
  limits: z
    .object({ usd: z.number().positive(), iterations: z.int().positive(), timeMs: z.number().positive() })
    .partial()
    .optional(),
  /** What is left of a larger budget. Unlike `limits`, it can only lower what the run may spend. */
  budgetUsd: z.number().positive().optional(),
  /** The agent is asked when the loop should run next. */
  selfPaced: z.boolean().optional(),
});

export type RunRequest = z.infer<typeof requestSchema>;

/** The loop whose settings, money and schedule the run uses: its own, unless another loop is looking after it. */
export function payingLoop({ loop, job }: RunRequest): string {
  return isReviewJob(job) ? job.by : loop;
}

/** The loops whose pause refuses or stops the run. */
export function loopsThatCanStop({ loop, job }: RunRequest): string[] {
  return isFreshJob(job) ? [loop] : [loop, job.by];
}

/** The workflow run whose failure started this one. It is read from the key, which every release of the App sends. */
export function failedRunOf({ trigger, key = '' }: RunRequest): { id: number; attempt: number } | null {
  const [, id, attempt] = /^ci-failure:(\d+):(\d+)$/.exec(key) ?? [];
  return trigger === 'ci-failure' && id ? { id: Number(id), attempt: Number(attempt) } : null;
}

/** How the state names an event that has had its run. */
export function eventKey({ loop, key }: Pick<RunRequest, 'loop' | 'key'>): string | undefined {
  return key && `${loop} ${key}`;
}

// What a run is asked to do.
import * as z from 'zod';

export const shaSchema = z.string().regex(/^[0-9a-f]{40}$/);

/** A review thread in which someone with write access is waiting for an answer. */
export const threadSchema = z.object({
  id: z.int(),
  lastComment: z.int(),
  path: z.string(),
  line: z.int().nullable(),
  text: z.string(),
});

/** The jobs that start a loop's steps from nothing. */
export const freshJobSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('steps') }),
  /** The steps, with text from anyone, such as a webhook's body or an issue. It is always data. */
  z.object({ kind: z.literal('message'), text: z.string() }),
  /** A prompt from the command line, in place of a loop in the config. With `until` it is a goal. */
  z.object({
    kind: z.literal('task'),
    prompt: z.string(),
    until: z.string().optional(),
    if: z.string().optional(),
    /** What the `--watch` command printed. */
    watchOutput: z.string().optional(),
  }),
]);

/** `by` is the loop that found the job. Stopping either that loop or the request's own ends the run. */
export const jobSchema = z.discriminatedUnion('kind', [
  ...freshJobSchema.options,
  /** Goes on with `job` from the patch that a stopped run saved. The request's own loop pays. */
  z.object({ kind: z.literal('continue'), by: z.string(), patch: shaSchema, job: freshJobSchema }),
  /** Answers reviews on a person's pull request, and rebases it. `by` pays, and its settings apply. */
  z.object({
    kind: z.literal('pull-request'),
    by: z.string(),
    number: z.int(),
    threads: z.array(threadSchema),
    rebaseOnto: shaSchema.optional(),
    /** Without it, even a loop with `deliver: push` opens a pull request. */
    mayPush: z.boolean(),
  }),
  /** Answers reviews on the loop's open proposal, and moves it to the newest commit. `by` pays, as above. */
  z.object({ kind: z.literal('proposal'), by: z.string(), number: z.int().nullable(), threads: z.array(threadSchema) }),
  /** Fixes what a bot's update broke. Without `mayPay` the update has had its run, and only its proposal is moved. */
  z.object({ kind: z.literal('update'), by: z.string(), mayPay: z.boolean() }),
]);

export type Job = z.infer<typeof jobSchema>;
export type FreshJob = z.infer<typeof freshJobSchema>;
export type TaskJob = Extract<Job, { kind: 'task' }>;
export type ReviewJob = Extract<Job, { kind: 'pull-request' | 'proposal' }>;
export type Thread = z.infer<typeof threadSchema>;

export function isFreshJob(job: Job): job is FreshJob {
  return job.kind === 'steps' || job.kind === 'message' || job.kind === 'task';
}

export function isReviewJob(job: Job): job is ReviewJob {
  return job.kind === 'pull-request' || job.kind === 'proposal';
}

export function taskOf(job: Job): TaskJob | undefined {
  if (job.kind === 'continue') return taskOf(job.job);
  return job.kind === 'task' ? job : undefined;
}

/** The text from outside that started the job. */
export function messageIn(job: Job): string | undefined {
  if (job.kind === 'continue') return messageIn(job.job);
  return job.kind === 'message' ? job.text : taskOf(job)?.watchOutput;
}

export function rebaseOntoOf(job: Job): string | undefined {
  return job.kind === 'pull-request' ? job.rebaseOnto : undefined;
}

// A request as it travels between the App and the Action, which may be of different releases. This shape is fixed.
import * as z from 'zod';
import { type FreshJob, type Job, shaSchema, threadSchema } from './job.ts';
import { type RunRequest, requestSchema } from './request.ts';

/** Routing sets only `payload`. The other fields of the job come from records that format 1 left behind. */
export const flatJobSchema = z.object({
  payload: z.string().optional(),
  task: z.object({ prompt: z.string(), until: z.string().optional(), if: z.string().optional() }).optional(),
  tend: z
    .object({
      by: z.string(),
      pullRequest: z.int(),
      threads: z.array(threadSchema),
      rebaseOnto: shaSchema.optional(),
      mayPush: z.boolean().optional(),
    })
    .optional(),
  savedPatch: shaSchema.optional(),
  continuedBy: z.string().optional(),
});

export const flatRequestSchema = requestSchema.omit({ job: true }).extend(flatJobSchema.shape);

export type FlatRequest = z.infer<typeof flatRequestSchema>;

export function toRunRequest(flat: FlatRequest): RunRequest {
  return requestSchema.parse({ ...flat, job: jobOf(flat) });
}

export function toFreshJob({ task, payload }: z.infer<typeof flatJobSchema>): FreshJob {
  if (task) return { kind: 'task', ...task, watchOutput: payload };
  return payload ? { kind: 'message', text: payload } : { kind: 'steps' };
}

function jobOf(flat: FlatRequest): Job {
  const { loop, pullRequest, tend, savedPatch, continuedBy } = flat;
  if (savedPatch) return { kind: 'continue', by: continuedBy ?? loop, patch: savedPatch, job: toFreshJob(flat) };
  if (!tend) return toFreshJob(flat);
  const { by, pullRequest: number, threads, rebaseOnto, mayPush = false } = tend;
  return pullRequest
    ? { kind: 'pull-request', by, number, threads, rebaseOnto, mayPush }
    : { kind: 'proposal', by, number: number || null, threads };
}

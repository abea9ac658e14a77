import * as z from 'zod';

export const shaSchema = z.string().regex(/^[0-9a-f]{40}$/);

/** What routing hands to admission: one firing of one loop. */
export const requestSchema = z.object({
  loop: z.string(),
  trigger: z.enum(['manual', 'schedule', 'pull-request', 'comment', 'ci-failure', 'review', 'webhook', 'watch']),
  /** Names the event, not its delivery: of several requests with one key and loop, one runs. */
  key: z.string().optional(),
  /** The scheduled time that this run stands for. */
  due: z.iso.datetime().optional(),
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
  /** Text from anyone, such as a webhook's body or an issue. Always data. */
  payload: z.string().optional(),
  /** A person asked, so failures that are parked, or whose proposal was closed, are tried again. */
  retry: z.boolean().optional(),
});

export type RunRequest = z.infer<typeof requestSchema>;

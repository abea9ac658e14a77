import * as z from 'zod';

export const shaSchema = z.string().regex(/^[0-9a-f]{40}$/);

/** What routing hands to admission: one firing of one loop. */
export const requestSchema = z.object({
  loop: z.string(),
  trigger: z.enum(['manual', 'schedule', 'pull-request', 'comment', 'ci-failure', 'review', 'webhook', 'watch']),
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
  /** Text from anyone, such as a webhook's body or an issue. Always data. */
  payload: z.string().optional(),
  /** A person asked, so failures that are parked, or whose proposal was closed, are tried again. */
  retry: z.boolean().optional(),
  /** A task from the command line, which takes the place of a loop in the config. */
  task: z.object({ prompt: z.string(), until: z.string().optional(), if: z.string().optional() }).optional(),
  /** Laid over the loop's limits. */
  limits: z
    .object({ usd: z.number().positive(), iterations: z.int().positive(), timeMs: z.number().positive() })
    .partial()
    .optional(),
  /** What is left of a larger budget. Unlike `limits`, it can only lower what the run may spend. */
  budgetUsd: z.number().positive().optional(),
  /** The agent is asked when the loop should run next. */
  selfPaced: z.boolean().optional(),
  /** Looks after a pull request, in place of the loop's steps and with the settings of the loop `by`. */
  tend: z
    .object({
      by: z.string(),
      pullRequest: z.int(),
      /** Review threads in which someone with write access is waiting for an answer. */
      threads: z.array(
        z.object({ id: z.int(), lastComment: z.int(), path: z.string(), line: z.int().nullable(), text: z.string() }),
      ),
      rebaseOnto: shaSchema.optional(),
      /** Without it, even a loop with `deliver: push` opens a pull request. */
      mayPush: z.boolean().optional(),
    })
    .optional(),
  /** The blob of a stopped run's patch, from which the agent goes on. */
  savedPatch: shaSchema.optional(),
  /** The loop that took `savedPatch` up. The run stays that of `loop`, which pays, but either can stop it. */
  continuedBy: z.string().optional(),
});

export type RunRequest = z.infer<typeof requestSchema>;

/** The loop whose settings, money and schedule the run uses: its own, unless another loop is looking after it. */
export function payingLoop({ loop, tend }: RunRequest): string {
  return tend?.by ?? loop;
}

/** The loops whose pause refuses or stops the run. */
export function loopsOver({ loop, tend, continuedBy }: RunRequest): string[] {
  return [loop, tend?.by, continuedBy].filter((name) => name !== undefined);
}

/** How the state names an event that has had its run. */
export function eventKey({ loop, key }: RunRequest): string | undefined {
  return key && `${loop} ${key}`;
}

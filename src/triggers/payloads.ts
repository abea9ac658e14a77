// The parts of GitHub's webhook payloads that routing reads.
import * as z from 'zod';
import { shaSchema } from '../requests/job.ts';

const account = z.object({ login: z.string(), type: z.string().optional() });
const repository = z.object({ id: z.number(), default_branch: z.string() });
/** Null once a fork has been deleted. */
const sourceRepository = z.object({ id: z.number() }).nullish();
const branchRef = z.object({ ref: z.string(), sha: shaSchema, repo: sourceRepository });
const text = z.string().nullish();

export const pullRequestPayload = z.object({
  action: z.string(),
  sender: account,
  repository,
  pull_request: z.object({
    number: z.int(),
    state: z.string(),
    draft: z.boolean().nullish(),
    head: branchRef,
    base: branchRef,
  }),
});

export const reviewPayload = pullRequestPayload.extend({
  review: z.object({ id: z.number(), user: account, body: text }),
});

export const commentPayload = z.object({
  comment: z.object({ id: z.number(), user: account, body: z.string() }),
  issue: z.object({ number: z.int(), title: z.string(), body: text, pull_request: z.object({}).nullish() }),
});

export const checkRunPayload = z.object({
  sender: account,
  requested_action: z.object({ identifier: z.string() }),
  check_run: z.object({
    id: z.number(),
    head_sha: shaSchema,
    pull_requests: z.array(z.object({ number: z.int() })),
  }),
});

export const workflowRunPayload = z.object({
  repository,
  workflow_run: z.object({
    id: z.number(),
    run_attempt: z.int().default(1),
    name: text,
    path: z.string(),
    event: z.string(),
    conclusion: text,
    head_branch: text,
    head_sha: shaSchema,
    head_repository: sourceRepository,
    html_url: z.string(),
  }),
  /** The run's own name is whatever its `run-name` makes it. */
  workflow: z.object({ name: z.string() }).nullish(),
});

export const dispatchPayload = z.object({
  action: z.string(),
  sender: account,
  repository: z.object({ pushed_at: z.unknown().optional() }),
  client_payload: z.record(z.string(), z.unknown()).nullish(),
});

/** Not GitHub's: what the App makes of an outside webhook whose signature it has checked. */
export const SIGNED_WEBHOOK = 'leash_webhook';
export const signedWebhookPayload = z.object({ name: z.string(), id: z.string(), text: z.string() });

export type Sender = z.infer<typeof account>;

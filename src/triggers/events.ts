// The first filter: what an event means, decided with no config and no API call.
import * as z from 'zod';
import { MARKER_START } from '../github/marker.ts';
import type { FlatRequest } from '../requests/flat-request.ts';
import { BRANCH_PREFIX } from '../state/state.ts';
import { hashOf } from '../system/hash.ts';
import { type CommentCommand, findCommands } from './commands.ts';
import type { Ignored } from './order.ts';
import * as payloads from './payloads.ts';

export interface GitHubEvent {
  name: string;
  payload: unknown;
}

export interface ParsedEvent {
  /** What every run that the event starts has in common. */
  request: Omit<FlatRequest, 'loop'> & { key: string };
  /** Set when a person asked, and is owed an answer. */
  asked?: { commands: CommentCommand[]; actor: string; replyTo: number; onPullRequest: boolean; commentId?: number };
  /** The name of the failed workflow, or of the webhook's event. */
  subject?: string;
  /** Why only loops without a model step may start. */
  freeOnly?: string;
}

type ParseResult = ParsedEvent | Ignored;
type Payload<Name extends keyof typeof payloads> = z.output<(typeof payloads)[Name]>;

const OWN_WORKFLOW = /^\.github\/workflows\/leash\.ya?ml(@|$)/;
// Only these take write access. Anyone can set off, say, an `issues` workflow, and it runs on the default branch too.
const WRITERS_EVENTS = ['push', 'schedule', 'workflow_dispatch', 'repository_dispatch'];

interface Reader {
  /** Null for any. */
  actions: readonly string[] | null;
  read(payload: unknown): ParseResult;
}

const READERS = new Map(
  Object.entries({
    pull_request: reader(['opened', 'reopened', 'ready_for_review', 'synchronize'], payloads.pullRequestPayload, pull),
    pull_request_review: reader(['submitted'], payloads.reviewPayload, review),
    issue_comment: reader(['created'], payloads.commentPayload, comment),
    check_run: reader(['requested_action'], payloads.checkRunPayload, button),
    workflow_run: reader(['completed'], payloads.workflowRunPayload, failedRun),
    repository_dispatch: reader(null, payloads.dispatchPayload, dispatch),
    [payloads.SIGNED_WEBHOOK]: reader(null, payloads.signedWebhookPayload, signedWebhook),
  }),
);

/** Whether an event of this kind can start anything. */
export function isSupportedEvent(name: string, action: unknown): boolean {
  const actions = READERS.get(name)?.actions;
  return actions === null || (actions?.includes(String(action)) ?? false);
}

export function readEvent({ name, payload }: GitHubEvent): ParseResult {
  if (name === 'pull_request_target') {
    return {
      ignored: "Leash refuses pull_request_target, which would run a fork's code with secrets. Use pull_request.",
    };
  }
  const action = (payload as { action?: unknown } | null)?.action;
  const result = isSupportedEvent(name, action) ? READERS.get(name)?.read(payload) : undefined;
  return result ?? { ignored: `Leash does not act on ${action ? `${name}.${action}` : name} events.` };
}

function reader<Schema extends z.ZodType>(
  actions: Reader['actions'],
  schema: Schema,
  interpret: (payload: z.output<Schema>) => ParseResult,
): Reader {
  const read = (payload: unknown): ParseResult => {
    const parsed = schema.safeParse(payload);
    if (parsed.success) return interpret(parsed.data);
    return { ignored: `The payload is not as GitHub sends it:\n${z.prettifyError(parsed.error)}` };
  };
  return { actions, read };
}

function isBot({ login, type }: payloads.Sender): boolean {
  return type === 'Bot' || login.endsWith('[bot]');
}

function pull({ action, sender, repository, pull_request }: Payload<'pullRequestPayload'>): ParseResult {
  const { number, state, draft, head, base } = pull_request;
  const fromFork = head.repo?.id !== repository.id;
  if (state !== 'open') return { ignored: `#${number} is closed.` };
  const request: ParsedEvent['request'] = {
    trigger: 'pull-request',
    key: `pull-request:${number}:${action}:${head.sha}`,
    actor: sender.login,
    branch: head.ref,
    sha: head.sha,
    pullRequest: { number, baseBranch: base.ref, baseSha: base.sha, fromFork },
  };
  if (fromFork) return { request, freeOnly: `#${number} comes from a fork` };
  // A loop that spends would answer its own proposal with another. With a personal token, the sender is no bot.
  if (head.ref.startsWith(BRANCH_PREFIX)) return { request, freeOnly: `#${number} is on one of Leash's own branches` };
  if (isBot(sender)) return { request, freeOnly: `${sender.login} is a bot` };
  return draft ? { request, freeOnly: `#${number} is a draft` } : { request };
}

function review(payload: Payload<'reviewPayload'>): ParseResult {
  const { id, user, body } = payload.review;
  if (isBot(user)) return { ignored: 'Reviews by bots start nothing.' };
  const parsed = pull(payload);
  if ('ignored' in parsed) return parsed;
  if (parsed.request.pullRequest?.fromFork) return { ignored: "Reviews of a fork's pull request start nothing." };
  if (parsed.request.branch?.startsWith(BRANCH_PREFIX)) {
    return { ignored: "Reviews on Leash's own branches start nothing." };
  }
  const guidance = body?.trim() || undefined;
  return { request: { ...parsed.request, trigger: 'review', key: `review:${id}`, actor: user.login, guidance } };
}

function comment({ comment: { id, user, body }, issue }: Payload<'commentPayload'>): ParseResult {
  if (isBot(user)) return { ignored: 'Comments by bots start nothing.' };
  // With a personal token, Leash comments under a person's name.
  if (body.startsWith(MARKER_START)) return { ignored: "Leash's own comments start nothing." };
  const commands = findCommands(body);
  if (commands.length === 0) return { ignored: 'The comment holds no command.' };
  const onPullRequest = Boolean(issue.pull_request);
  const payload = onPullRequest ? undefined : `${issue.title}\n\n${issue.body ?? ''}`.trim();
  return {
    request: { trigger: 'comment', key: `comment:${id}`, payload },
    asked: { commands, actor: user.login, replyTo: issue.number, onPullRequest, commentId: id },
  };
}

function button({ sender, requested_action, check_run }: Payload<'checkRunPayload'>): ParseResult {
  const [pullRequest] = check_run.pull_requests;
  if (requested_action.identifier !== 'fix') return { ignored: 'That button is not "Fix".' };
  if (isBot(sender)) return { ignored: 'Buttons pressed by bots start nothing.' };
  if (!pullRequest) return { ignored: 'The check belongs to no open pull request from this repository.' };
  const commands = [{ name: 'loop-fix', rest: '' }];
  return {
    request: { trigger: 'comment', key: `button:${check_run.id}`, sha: check_run.head_sha },
    asked: { commands, actor: sender.login, replyTo: pullRequest.number, onPullRequest: true },
  };
}

function failedRun({ repository, workflow, workflow_run: run }: Payload<'workflowRunPayload'>): ParseResult {
  if (run.conclusion !== 'failure' && run.conclusion !== 'timed_out') return { ignored: 'The workflow did not fail.' };
  if (OWN_WORKFLOW.test(run.path)) return { ignored: "Failures of Leash's own workflow start nothing." };
  if (run.head_repository?.id !== repository.id) return { ignored: 'The workflow failed on a fork.' };
  if (run.head_branch !== repository.default_branch) return { ignored: 'The failure is not on the default branch.' };
  if (!WRITERS_EVENTS.includes(run.event)) {
    return { ignored: `The workflow ran for a ${run.event} event, which may not have taken write access.` };
  }
  const subject = workflow?.name ?? run.name ?? run.path;
  const payload = `The workflow "${subject}" failed on commit ${run.head_sha}: ${run.html_url}`;
  // No commit is pinned: if the branch has moved on, what matters is whether it is still red.
  return { request: { trigger: 'ci-failure', key: `ci-failure:${run.id}:${run.run_attempt}`, payload }, subject };
}

function dispatch({ action, sender, repository, client_payload }: Payload<'dispatchPayload'>): ParseResult {
  const data = client_payload ?? {};
  // The event has no id, so it is known by what it says and by the repository's last push.
  const key = `dispatch:${digest([action, data, repository.pushed_at])}`;
  const payload = Object.keys(data).length > 0 ? JSON.stringify(data) : undefined;
  return { request: { trigger: 'webhook', key, actor: sender.login, payload }, subject: action };
}

function signedWebhook({ name, id, text }: Payload<'signedWebhookPayload'>): ParseResult {
  return { request: { trigger: 'webhook', key: `webhook:${digest([name, id])}`, payload: text }, subject: name };
}

/** Blind to the order of keys, which may differ between the App's copy of a payload and the workflow's. */
function digest(value: unknown): string {
  const sorted = (_name: string, item: unknown): unknown =>
    item && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  return hashOf(JSON.stringify(value, sorted), 32);
}

// The REST operations on a repository, by their ids in GitHub's description.
import { parse } from 'yaml';
import { type Call, created, ok, paged, type Reply } from './call.ts';
import { findJob, jobView } from './ci-runs.ts';
import { createCommit } from './commits.ts';
import { shaped } from './openapi.ts';
import { type CheckRun, type Dispatch, found, type Issue, invalid, nextId, Refusal, type Status } from './records.ts';
import type { FakeRepository, NewPull } from './repository.ts';
import { allows, type Grant, type Level, type Scope } from './tokens.ts';
import { checkView, commentView, issueView, pullView, repositoryView, userView } from './views.ts';

export interface RepositoryCall extends Call {
  repo: FakeRepository;
  grant: Grant;
  onDispatch(dispatch: Dispatch): void;
}

/** Passes if the token has any one of the scopes. */
function need({ grant, repo }: Pick<RepositoryCall, 'grant' | 'repo'>, level: Level, ...scopes: Scope[]) {
  if (scopes.some((scope) => allows(grant, repo, scope, level))) return;
  throw new Refusal(
    403,
    `Resource not accessible by ${grant.kind === 'user' ? 'personal access token' : 'integration'}`,
  );
}

/** The issue or pull request that a call is about, each of which has its own scope. */
function subject(call: RepositoryCall, level: Level, number = Number(call.params.issue_number)) {
  const issue = call.repo.issue(number);
  need(call, level, 'head' in issue ? 'pull_requests' : 'issues');
  return issue;
}

function commentOf(call: RepositoryCall) {
  const comment = found(call.repo.comments.find(({ id }) => id === Number(call.params.comment_id)));
  subject(call, 'write', comment.number);
  return comment;
}

function textOf({ body }: Call) {
  const text = body as { title?: string; body: string };
  if (text.body?.length > 65_536) throw invalid('Issue', 'Body is too long (maximum is 65536 characters)');
  if ((text.title?.length ?? 0) > 256) throw invalid('Issue', 'title is too long (maximum is 256 characters)');
  return text;
}

function edit(call: RepositoryCall, issue: Issue) {
  const { title = issue.title, body = issue.body } = textOf(call);
  Object.assign(issue, { title, body });
  if (call.body.state === 'closed') call.repo.close(issue.number, call.grant.login);
  if (call.body.state === 'open' && issue.state === 'closed') Object.assign(issue, { state: 'open', closedBy: null });
}

function newestFirst<T extends Issue>({ query: { state = 'open' } }: Call, issues: T[]) {
  const wanted = issues.filter((issue) => state === 'all' || (issue.state === 'open') === (state === 'open'));
  return wanted.sort((a, b) => b.number - a.number);
}

function outputOf({ body }: Call) {
  const { title = '', summary = '', annotations = [] } = (body.output ?? {}) as Partial<CheckRun>;
  if (Buffer.byteLength(summary) > 65_535) throw invalid('CheckRun', 'summary exceeds a maximum bytesize of 65535');
  if (annotations.length > 50) throw invalid('CheckRun', 'No more than 50 annotations are allowed');
  if (
    annotations.some(({ title = '', message }) => title.length > 255 || !message || Buffer.byteLength(message) > 65_536)
  ) {
    throw invalid('CheckRun', 'annotations is invalid');
  }
  return { title, summary, annotations };
}

function commitOf({ repo }: RepositoryCall, sha: unknown) {
  if (repo.sha(String(sha)) !== sha) throw new Refusal(422, `No commit found for SHA: ${sha}`);
  return String(sha);
}

const ciRunOf = ({ repo, params }: RepositoryCall) => found(repo.ciRuns.find(({ id }) => `${id}` === params.run_id));

const workflowOf = ({ repo, params }: RepositoryCall) => found(repo.file(`.github/workflows/${params.workflow_id}`));

function checkInputs(workflow: string, inputs: Record<string, string>) {
  const { on } = parse(workflow);
  const triggers = typeof on === 'object' && !Array.isArray(on) ? Object.keys(on) : [on].flat();
  if (!triggers.includes('workflow_dispatch'))
    throw new Refusal(422, "Workflow does not have 'workflow_dispatch' trigger");
  const declared: Record<string, { required?: boolean; default?: unknown } | null> = on.workflow_dispatch?.inputs ?? {};
  const unexpected = Object.keys(inputs).filter((name) => !(name in declared));
  if (unexpected.length > 0) throw new Refusal(422, `Unexpected inputs provided: ${JSON.stringify(unexpected)}`);
  for (const [name, input] of Object.entries(declared)) {
    if (input?.required && (inputs[name] ?? input.default) === undefined) {
      throw new Refusal(422, `Required input '${name}' not provided`);
    }
  }
  if (JSON.stringify(inputs).length > 65_535) throw new Refusal(422, 'inputs are too large.');
}

export const REPOSITORY_OPERATIONS: Record<string, (call: RepositoryCall) => Reply> = {
  'repos/get': ({ repo }) => ok(shaped('full-repository', repositoryView(repo))),

  'repos/get-content'(call) {
    need(call, 'read', 'contents');
    const { repo, query, params } = call;
    const commit = repo.sha(query.ref);
    if (!commit) throw new Refusal(404, `No commit found for the ref ${query.ref}`);
    const bytes = Buffer.from(found(repo.file(params.path ?? '', commit)));
    const content =
      bytes.length > 2 ** 20
        ? { encoding: 'none', content: '' }
        : { encoding: 'base64', content: bytes.toString('base64').replace(/.{60}/g, '$&\n') };
    return ok(shaped('content-file', { path: params.path, size: bytes.length, ...content }));
  },

  'repos/get-branch'(call) {
    need(call, 'read', 'contents');
    const { branch: name = '' } = call.params;
    const sha = call.repo.storage.branches().get(name);
    if (!sha) throw new Refusal(404, 'Branch not found');
    const isProtected = call.repo.settings.protectedBranches.includes(name);
    return ok(shaped('branch-with-protection', { name, commit: { sha }, protected: isProtected }));
  },

  'repos/get-collaborator-permission-level'({ repo, params: { username = '' } }) {
    const role = repo.roleOf(username);
    const permission = role === 'maintain' ? 'write' : role === 'triage' ? 'read' : role;
    return ok(shaped('repository-collaborator-permission', { permission, role_name: role }));
  },

  'git/create-commit'(call) {
    need(call, 'write', 'contents');
    return created(createCommit(call.repo, call.grant, call.body));
  },

  'repos/create-commit-status'(call) {
    need(call, 'write', 'statuses');
    const { context, state, description = '' } = call.body as unknown as Status;
    if (description.length > 140) throw invalid('Status', 'description is too long (maximum is 140 characters)');
    call.repo.statuses.push({ sha: commitOf(call, call.params.sha), context, state, description });
    return created(shaped('status', { context, state, description }));
  },

  'actions/list-workflow-run-artifacts'(call) {
    need(call, 'read', 'actions');
    const artifacts = call.repo.artifacts.flatMap(({ runId, name, zip }, id) =>
      `${runId}` === call.params.run_id && name === call.query.name
        ? shaped('artifact', { id, name, size_in_bytes: zip.length, expired: false })
        : [],
    );
    return ok({ total_count: artifacts.length, artifacts });
  },

  'actions/download-artifact'(call) {
    need(call, 'read', 'actions');
    const location = `${call.url.origin}/artifacts/${call.repo.fullName}/${call.params.artifact_id}`;
    return { status: 302, headers: { location } };
  },

  'actions/get-workflow-run'(call) {
    need(call, 'read', 'actions');
    const { id, path, sha } = ciRunOf(call);
    const repository = repositoryView(call.repo);
    return ok(shaped('workflow-run', { id, path, head_sha: sha, repository, head_repository: repository }));
  },

  'actions/list-jobs-for-workflow-run-attempt'(call) {
    need(call, 'read', 'actions');
    const run = ciRunOf(call);
    const page = paged(call, run.jobs, (job) => jobView(run, job));
    return { ...page, body: { total_count: run.jobs.length, jobs: page.body } };
  },

  'actions/download-job-logs-for-workflow-run'(call) {
    need(call, 'read', 'actions');
    const { id } = findJob(call.repo, call.params.job_id);
    return { status: 302, headers: { location: `${call.url.origin}/logs/${call.repo.fullName}/${id}` } };
  },

  'actions/get-workflow'(call) {
    need(call, 'read', 'actions');
    workflowOf(call);
    return ok(shaped('workflow', { state: call.repo.settings.workflowState }));
  },

  'actions/create-workflow-dispatch'(call) {
    need(call, 'write', 'actions');
    const { repo, grant } = call;
    const { ref, inputs = {} } = call.body as Pick<Dispatch, 'ref' | 'inputs'>;
    checkInputs(workflowOf(call), inputs);
    if (repo.settings.workflowState !== 'active') {
      throw new Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow");
    }
    if (!repo.storage.branches().has(ref.replace('refs/heads/', '')))
      throw new Refusal(422, `No ref found for: ${ref}`);
    const dispatch = { runId: nextId(), repository: repo.fullName, ref, inputs, actor: grant.login };
    repo.dispatches.push(dispatch);
    call.onDispatch(dispatch);
    if (!call.body.return_run_details || !repo.settings.returnsRunDetails) return { status: 204 };
    const run = { workflow_run_id: dispatch.runId, html_url: `${repo.url}/actions/runs/${dispatch.runId}` };
    return ok(shaped('workflow-dispatch-response', run));
  },

  'repos/create-dispatch-event'(call) {
    need(call, 'write', 'contents');
    call.repo.sentEvents.push(`${call.body.event_type}`);
    return { status: 204 };
  },

  'pulls/list'(call) {
    need(call, 'read', 'pull_requests');
    const { repo, query } = call;
    const pulls = newestFirst(call, repo.pulls)
      // GitHub ignores a head that lacks its owner.
      .filter((pull) => !query.head?.includes(':') || query.head === `${pull.fork ?? repo.owner}:${pull.head}`)
      .filter((pull) => !query.base || query.base === pull.base);
    return paged(call, pulls, (pull) => pullView(repo, pull, 'pull-request-simple'));
  },

  'pulls/get'(call) {
    need(call, 'read', 'pull_requests', 'contents');
    return ok(pullView(call.repo, call.repo.pull(Number(call.params.pull_number))));
  },

  'pulls/create'(call) {
    need(call, 'write', 'pull_requests');
    const { repo, grant } = call;
    if (grant.kind === 'actions' && !repo.settings.actionsMayOpenPulls) {
      throw new Refusal(403, 'GitHub Actions is not permitted to create or approve pull requests.');
    }
    const { head, base, draft } = call.body as unknown as NewPull;
    const { title, body } = textOf(call);
    const branch = head.replace(`${repo.owner}:`, '');
    return created(pullView(repo, repo.createPull({ head: branch, base, draft, title, body, author: grant.login })));
  },

  'pulls/update'(call) {
    need(call, 'write', 'pull_requests');
    const pull = call.repo.pull(Number(call.params.pull_number));
    edit(call, pull);
    return ok(pullView(call.repo, pull));
  },

  'pulls/create-reply-for-review-comment'(call) {
    const { repo, params, grant } = call;
    const { number } = subject(call, 'write', Number(params.pull_number));
    const thread = repo.threads.find((it) => it.number === number && it.comments[0]?.id === Number(params.comment_id));
    const reply = repo.reply(found(thread), textOf(call).body, grant.login);
    return created(commentView(repo, reply, 'pull-request-review-comment'));
  },

  'issues/list-for-repo'(call) {
    need(call, 'read', 'issues');
    const { repo, query } = call;
    const labels = query.labels?.split(',') ?? [];
    const issues = newestFirst(call, [...repo.issues, ...repo.pulls]);
    const labelled = issues.filter((issue) => labels.every((label) => issue.labels.includes(label)));
    return paged(call, labelled, (issue) => issueView(repo, issue));
  },

  'issues/create'(call) {
    need(call, 'write', 'issues');
    return created(issueView(call.repo, call.repo.openIssue({ ...textOf(call), author: call.grant.login })));
  },

  'issues/update'(call) {
    const issue = subject(call, 'write');
    edit(call, issue);
    return ok(issueView(call.repo, issue));
  },

  'issues/list-comments': (call) =>
    paged(call, call.repo.commentsOn(subject(call, 'read').number), (comment) => commentView(call.repo, comment)),

  'issues/create-comment'(call) {
    const { repo, grant } = call;
    return created(commentView(repo, repo.comment(subject(call, 'write').number, textOf(call).body, grant.login)));
  },

  'issues/update-comment': (call) =>
    ok(commentView(call.repo, Object.assign(commentOf(call), { body: textOf(call).body }))),

  'reactions/create-for-issue-comment'(call) {
    const reaction = { commentId: commentOf(call).id, author: call.grant.login, content: String(call.body.content) };
    const isRepeat = call.repo.reactions.some((other) => JSON.stringify(other) === JSON.stringify(reaction));
    if (!isRepeat) call.repo.reactions.push(reaction);
    const body = shaped('reaction', { content: reaction.content, user: userView(reaction.author) });
    return isRepeat ? ok(body) : created(body);
  },

  'checks/create'(call) {
    if (call.grant.kind === 'user') throw new Refusal(403, 'You must authenticate via a GitHub App.');
    need(call, 'write', 'checks');
    const { name, conclusion, actions = [] } = call.body as unknown as CheckRun;
    const check = {
      id: nextId(),
      name,
      sha: commitOf(call, call.body.head_sha),
      externalId: call.body.external_id as string | undefined,
      author: call.grant.login,
      conclusion,
      actions,
      ...outputOf(call),
    };
    call.repo.checks.push(check);
    return created(checkView(call.repo, check));
  },

  'checks/list-for-ref'(call) {
    need(call, 'read', 'checks');
    const { repo, query, params } = call;
    const named = repo.checks.filter(({ name, sha }) => sha === params.ref && name === query.check_name).reverse();
    const listed = query.filter === 'all' ? named : named.slice(0, 1);
    return ok({ total_count: listed.length, check_runs: listed.map((check) => checkView(repo, check)) });
  },

  'checks/update'(call) {
    need(call, 'write', 'checks');
    const check = found(call.repo.checks.find(({ id }) => id === Number(call.params.check_run_id)));
    const output = outputOf(call);
    if (check.author !== call.grant.login)
      throw new Refusal(403, 'Invalid app_id - check run can only be modified by the GitHub App that created it.');
    const { name = check.name, conclusion = check.conclusion, external_id: externalId = check.externalId } = call.body;
    Object.assign(check, output, {
      name,
      conclusion,
      externalId,
      annotations: [...check.annotations, ...output.annotations],
    });
    return ok(checkView(call.repo, check));
  },
};

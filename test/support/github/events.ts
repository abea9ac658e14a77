// Events as a workflow or a webhook receives them.
import { type Json, shaped } from './openapi.ts';
import { type CheckRun, type CiJob, type Comment, nextId, type Review } from './records.ts';
import type { FakeRepository } from './repository.ts';
import { checkView, commentView, issueView, pullsAt, pullView, repositoryView, userView } from './views.ts';

export interface GitHubEvent {
  name: string;
  payload: Json;
}

interface WorkflowRun {
  name?: string;
  conclusion?: string;
  branch?: string;
  sha?: string | null;
  /** What started the run. */
  event?: string;
  /** The owner of the fork that the commit came from. */
  fork?: string;
  jobs?: CiJob[];
}

export function eventsOf(repo: FakeRepository) {
  const event = <T extends Json>(name: string, sender: string, fields: T) => ({
    name,
    payload: {
      ...fields,
      repository: shaped('repository', repositoryView(repo)),
      sender: userView(sender),
      installation: { id: repo.settings.installationId },
    },
  });
  return {
    issueComment: (comment: Comment, action = 'created') =>
      event('issue_comment', comment.author, {
        action,
        issue: issueView(repo, repo.issue(comment.number)),
        comment: commentView(repo, comment),
      }),

    pullRequest(number: number, action = 'opened', sender?: string) {
      const pull = repo.pull(number);
      return event('pull_request', sender ?? pull.author, { action, number, pull_request: pullView(repo, pull) });
    },

    pullRequestReview(review: Review, action = 'submitted') {
      const pull = repo.pull(review.number);
      const fields = { body: review.body || null, state: review.state, commit_id: pull.headSha };
      return event('pull_request_review', review.author, {
        action,
        pull_request: pullView(repo, pull, 'pull-request-simple'),
        review: { ...commentView(repo, review, 'pull-request-review'), ...fields },
      });
    },

    /** A pull request has entered the merge queue, and `branch` holds it merged into the default branch. */
    mergeGroup: (branch: string) =>
      event('merge_group', 'github-merge-queue[bot]', {
        action: 'checks_requested',
        merge_group: {
          head_ref: `refs/heads/${branch}`,
          head_sha: repo.sha(branch),
          base_ref: `refs/heads/${repo.settings.defaultBranch}`,
          base_sha: repo.sha(repo.settings.defaultBranch),
        },
      }),

    /** By default, CI that failed on the default branch. */
    workflowRun({
      name = 'CI',
      branch = repo.settings.defaultBranch,
      sha = repo.sha(branch),
      ...run
    }: WorkflowRun = {}) {
      const id = nextId();
      const path = `.github/workflows/${name.toLowerCase()}.yml`;
      const jobs = (run.jobs ?? []).map((job) => ({ ...job, id: nextId() }));
      repo.ciRuns.push({ id, path, sha: `${sha}`, jobs });
      return event('workflow_run', run.fork ?? 'maintainer', {
        action: 'completed',
        workflow: shaped('workflow', { name, path }),
        workflow_run: shaped('workflow-run', {
          id,
          name,
          path,
          run_attempt: 1,
          event: run.event ?? 'push',
          status: 'completed',
          conclusion: run.conclusion ?? 'failure',
          head_branch: branch,
          head_sha: sha,
          html_url: `${repo.url}/actions/runs/${id}`,
          actor: userView(run.fork ?? 'maintainer'),
          pull_requests: pullsAt(repo, sha ?? ''),
          repository: repositoryView(repo),
          head_repository: repositoryView(repo, run.fork),
        }),
      });
    },

    checkCompleted: (check: CheckRun) =>
      event('check_run', check.author, { action: 'completed', check_run: checkView(repo, check) }),

    /** A press of the check's first button. */
    requestedAction: (check: CheckRun, sender = 'maintainer') =>
      event('check_run', sender, {
        action: 'requested_action',
        check_run: checkView(repo, check),
        requested_action: { identifier: check.actions[0]?.identifier },
      }),

    repositoryDispatch: (type: string, clientPayload: Json = {}, sender = 'maintainer') =>
      event('repository_dispatch', sender, {
        action: type,
        branch: repo.settings.defaultBranch,
        client_payload: clientPayload,
      }),

    /** Takes an entry of `dispatches` as it is. */
    workflowDispatch: ({ inputs = {}, ref = repo.settings.defaultBranch, actor = 'maintainer' } = {}) =>
      event('workflow_dispatch', actor, { inputs, ref: `refs/heads/${ref}`, workflow: '.github/workflows/leash.yml' }),

    schedule: (cron: string) => event('schedule', 'maintainer', { schedule: cron }),
  };
}

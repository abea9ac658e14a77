import { messageOf } from '../system/errors.ts';
import { NO_RETRY } from './create-once.ts';
import { callGitHub, nullIfMissing, statusOf } from './errors.ts';
import type { GitHub } from './github.ts';

export const WORKFLOW_FILE = 'leash.yml';

/** `inactive`: GitHub turned it off after 60 idle days. `disabled`: a person did, or the repository is a fork. */
export type WorkflowState = 'active' | 'inactive' | 'disabled' | 'missing';

const STATES: Record<string, WorkflowState> = { active: 'active', disabled_inactivity: 'inactive', deleted: 'missing' };

export function getWorkflowState({ octokit, owner, repo }: GitHub): Promise<WorkflowState> {
  return callGitHub(`read the workflow ${WORKFLOW_FILE}`, '`actions: read`', async () => {
    const reply = await octokit.rest.actions
      .getWorkflow({ owner, repo, workflow_id: WORKFLOW_FILE })
      .catch(nullIfMissing);
    return reply ? (STATES[reply.data.state] ?? 'disabled') : 'missing';
  });
}

/** Sends a `repository_dispatch`, which starts workflows even when a workflow's own token sends it. */
export function dispatchEvent({ octokit, owner, repo }: GitHub, type: string): Promise<unknown> {
  return callGitHub(`send the event ${type}`, '`contents: write`', () =>
    octokit.rest.repos.createDispatchEvent({ owner, repo, event_type: type }),
  );
}

/**
 * Starts the workflow on a branch, and returns the run's page where GitHub names it (Enterprise Server does not).
 * It is never retried: after a failure of status 500 or more, or with none, the run may have started.
 */
export function dispatchWorkflow(
  { octokit, owner, repo }: GitHub,
  ref: string,
  inputs: Record<string, string>,
): Promise<string | null> {
  const send = (extra: object): Promise<{ data: unknown }> =>
    octokit.rest.actions.createWorkflowDispatch({
      owner,
      repo,
      workflow_id: WORKFLOW_FILE,
      ref,
      inputs,
      ...extra,
      ...NO_RETRY,
    });
  return callGitHub(`start the workflow ${WORKFLOW_FILE}`, '`actions: write`', async () => {
    const { data } = await send({ return_run_details: true }).catch((error: unknown) => {
      // A server that predates the field may refuse it, which starts nothing.
      if (statusOf(error) === 422 && messageOf(error).includes('return_run_details')) return send({});
      throw error;
    });
    return (data as { html_url?: string } | undefined)?.html_url ?? null;
  });
}

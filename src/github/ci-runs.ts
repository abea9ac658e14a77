// The jobs of a workflow run that failed, and their logs.
import { LeashError, messageOf } from '../system/errors.ts';
import { callGitHub } from './errors.ts';
import type { GitHub } from './github.ts';

export interface FailedJob {
  id: number;
  name: string;
  commit: string;
  /** The first that failed. Null if none did, as when the runner was lost. */
  step: { name: string; endedAt: string | null } | null;
}

const READ = '`actions: read`';
const FAILED = ['failure', 'timed_out'];
const DOWNLOAD_MS = 30_000;

export function listFailedJobs({ octokit, owner, repo }: GitHub, run: number, attempt: number): Promise<FailedJob[]> {
  return callGitHub('list the jobs of the failed run', READ, async () => {
    const which = { owner, repo, run_id: run, attempt_number: attempt, per_page: 100 };
    const jobs = await octokit.paginate(octokit.rest.actions.listJobsForWorkflowRunAttempt, which);
    const failed = jobs.filter(hasFailed);
    // A job that ran out of time counts as cancelled, but so do those that a matrix gave up after another failed.
    return (failed.length > 0 ? failed : jobs.filter(wasCancelled)).map(({ id, name, head_sha, steps = [] }) => {
      const step = steps.find(hasFailed) ?? steps.find(wasCancelled);
      return {
        id,
        name,
        commit: head_sha,
        step: step ? { name: step.name, endedAt: step.completed_at ?? null } : null,
      };
    });
  });
}

function hasFailed({ conclusion }: { conclusion: string | null }): boolean {
  return FAILED.includes(conclusion ?? '');
}

function wasCancelled({ conclusion }: { conclusion: string | null }): boolean {
  return conclusion === 'cancelled';
}

/** Such as `.github/workflows/ci.yml`. */
export function getWorkflowPath({ octokit, owner, repo }: GitHub, run: number): Promise<string> {
  return callGitHub('read the failed run', READ, async () => {
    const { data } = await octokit.rest.actions.getWorkflowRun({ owner, repo, run_id: run });
    return data.path.replace(/@.*/, '');
  });
}

/** A job's log, piece by piece, since it may be larger than memory. `download` fetches it from GitHub's storage. */
export async function* streamJobLog(github: GitHub, job: number, download: typeof fetch): AsyncGenerator<string> {
  const { octokit, owner, repo } = github;
  // Followed by hand: Octokit would hold the whole log, and the storage needs no token.
  const { headers } = await callGitHub('read its log', READ, () =>
    octokit.rest.actions.downloadJobLogsForWorkflowRun({ owner, repo, job_id: job, request: { redirect: 'manual' } }),
  );
  try {
    if (!headers.location) throw new Error('GitHub gave no address for it');
    const { ok, status, body } = await download(headers.location, { signal: AbortSignal.timeout(DOWNLOAD_MS) });
    if (!ok || !body) throw new Error(`GitHub's storage answered ${status}`);
    yield* body.pipeThrough(new TextDecoderStream());
  } catch (error) {
    throw new LeashError(`Could not download its log: ${messageOf(error)}.`);
  }
}

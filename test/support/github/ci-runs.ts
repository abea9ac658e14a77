// A workflow run's jobs, and their logs as the runner writes them. Steps end in the same second, as quick ones do.
import { shaped } from './openapi.ts';
import { type CiJob, type CiRun, found } from './records.ts';
import type { FakeRepository } from './repository.ts';

const SECOND = '2026-01-01T00:00:00';

export function findJob(repo: FakeRepository, id: string | undefined) {
  return found(repo.ciRuns.flatMap(({ jobs }) => jobs).find((job) => `${job.id}` === id));
}

/** The API calls a step that was allowed to fail a success. */
export function jobView(run: CiRun, { id, name, conclusion = 'failure', steps }: CiRun['jobs'][number]) {
  const stepView = ({ name, result = 'success' }: CiJob['steps'][number], index: number) => ({
    ...{ name, number: index + 1, status: 'completed', completed_at: `${SECOND}Z` },
    conclusion: result === 'allowed' ? 'success' : result,
  });
  const state = { status: 'completed', conclusion, steps: steps.map(stepView) };
  return shaped('job', { id, name, run_id: run.id, head_sha: run.sha, ...state });
}

/** If a step was allowed to fail, the output up to the real failure is a second older. */
export function logOf({ steps }: CiJob) {
  let isEarly = steps.some(({ result }) => result === 'allowed');
  const written = steps.flatMap(({ name, run, output, result = 'success' }) => {
    const script = run?.split('\n').map((line) => `\x1b[36;1m${line}\x1b[0m`);
    const header = script ? [...script, 'shell: /usr/bin/bash -e {0}'] : ['with:', '  version: 1'];
    const error = result === 'cancelled' ? 'The operation was canceled.' : 'Process completed with exit code 1.';
    const lines = [
      ...[`##[group]Run ${run?.split('\n')[0] ?? name}`, ...header, 'env:', '  REGION: north', '##[endgroup]'],
      ...(output?.split('\n') ?? []),
      ...(result === 'success' ? [] : [`##[error]${error}`]),
    ];
    const time = isEarly ? '2025-12-31T23:59:59' : SECOND;
    isEarly &&= result !== 'failure';
    return lines.map((line) => `${time}.1234567Z ${line}\n`);
  });
  return `\ufeff${written.join('')}${SECOND}.9000000Z Post job cleanup.\n${SECOND}.9100000Z Cleaning up orphan processes\n`;
}

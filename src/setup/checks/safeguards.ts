// The safeguards that a workflow lacks, because an earlier Leash or a person wrote it. It runs without them.
import { runsTakenBy, type Workflow } from './mismatches.ts';

/** GITHUB_TOKEN is in every job, named or not. */
const NAMES_A_SECRET = /\$\{\{(?:(?!\}\}).)*\bsecrets\b(?!\.GITHUB_TOKEN\b)/i;

export function missingSafeguards(workflow: Workflow): string[] {
  return Object.entries(workflow.jobs).flatMap(([name, job]) => {
    const runs = runsTakenBy(job);
    const missing: string[] = [];
    if (runs.includes('free') && NAMES_A_SECRET.test(JSON.stringify([workflow.env, job]))) {
      missing.push(
        `the job \`${name}\` names a secret, so triage runs a pull request's code on a machine that holds it`,
      );
    }
    if (runs.length > 0 && (job['cache-mode'] ?? workflow['cache-mode']) !== 'none') {
      missing.push(`the job \`${name}\` lacks \`cache-mode: none\`, so its code may write the default branch's cache`);
    }
    return missing;
  });
}

/** How a workflow that is meant to be required can leave a merge waiting, or pass without running. */
export function requiredCheckGaps({ on, jobs }: Workflow): string[] {
  const unheard = ['pull_request', 'merge_group'].filter((event) => !(event in on));
  const isFiltered = Object.keys(on.pull_request ?? {}).some((key) => key.startsWith('paths'));
  const skippable = Object.entries(jobs).filter(([, job]) =>
    job.steps?.some(
      (step) => step.with?.mode === 'test' && [job.if, job.needs, step.if].some((it) => it !== undefined),
    ),
  );
  return [
    ...unheard.map((event) => `it does not listen to \`${event}\``),
    ...(isFiltered ? ['it filters by path, so some pull requests never get the check'] : []),
    ...skippable.map(([name]) => `the tests in \`${name}\` can be skipped, which GitHub counts as a pass`),
  ];
}

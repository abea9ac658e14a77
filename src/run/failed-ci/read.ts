// Reads a failed CI run at admission, which has `actions: read` and runs none of the repository's code.
import { parse } from 'yaml';
import { type FailedJob, getWorkflowPath, listFailedJobs, streamJobLog } from '../../github/ci-runs.ts';
import type { GitHub } from '../../github/github.ts';
import { readFile } from '../../github/repository.ts';
import { oneLine, plural, withoutControls } from '../../report/text.ts';
import { failedRunOf, type RunRequest } from '../../requests/request.ts';
import { explain } from '../../system/errors.ts';
import { fetchFor } from '../../system/proxy.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { withoutSecrets } from '../redaction.ts';
import type { FailedCi, FailedStep } from './failed-ci.ts';
import { findFailedStep, type StepLog } from './step-log.ts';
import { findStepSource, type StepSource } from './step-source.ts';

const STEPS_READ = 5;
const LOG_CHARS = 6000;
const COMMAND_CHARS = 600;
/** How GitHub and Leash show a secret. */
const MASKED = /\*\*\*|\[redacted\]/;

/** Undefined for any other trigger. It never fails, since the run is worth having without it. */
export async function readFailedCi(host: Host, request: RunRequest): Promise<FailedCi | undefined> {
  const run = failedRunOf(request);
  const github = run && (await host.github());
  if (!run || !github) return undefined;
  host.progress.phase('Reading the failed CI run');
  const read = await readRun(host, github, run).catch((error: unknown) => ({
    commit: null,
    steps: [],
    notes: [explain(error)],
  }));
  return withoutSecrets(read, secretsIn(host.env));
}

async function readRun(host: Host, github: GitHub, run: { id: number; attempt: number }): Promise<FailedCi> {
  const jobs = await listFailedJobs(github, run.id, run.attempt);
  const commit = jobs[0]?.commit;
  if (!commit) return { commit: null, steps: [], notes: ['GitHub lists no failed job for that run.'] };
  const distinct = [...new Map(jobs.toReversed().map((job) => [kindOf(job), job])).values()].reverse();
  // Without it, the commands come from the logs.
  const workflow: unknown = await getWorkflowPath(github, run.id)
    .then((path) => readFile(github, path, commit))
    .then((text) => parse(text ?? '', { logLevel: 'error' }))
    .catch(() => null);

  const read = await Promise.all(distinct.slice(0, STEPS_READ).map((job) => readJob(host, github, job, workflow)));
  const unlisted = jobs.length - read.length;
  const notes = read.flatMap(({ note }) => note ?? []);
  return {
    commit,
    steps: read.map(({ step }) => step),
    notes: unlisted > 0 ? [...notes, `${plural(unlisted, 'more job')} failed in CI.`] : notes,
  };
}

/** The jobs of one matrix differ only by the values in brackets. */
function kindOf({ name, step }: FailedJob): string {
  return `${name.split(' (')[0]}\n${step?.name}`;
}

async function readJob(
  { env }: Host,
  github: GitHub,
  job: FailedJob,
  workflow: unknown,
): Promise<{ step: FailedStep; note?: string }> {
  const source = job.step && findStepSource(workflow, job.name, job.step.name);
  const redact = redactor(secretsIn(env));
  const toStep = (log: StepLog | null): FailedStep => {
    // Colours go first and the cut comes last, so that neither can split a secret.
    const clean = (text: string): string => redact(withoutControls(text)).trim();
    const command = job.step ? clean(commandOf(source, log)) : '';
    return {
      job: oneLine(clean(job.name), 100),
      step: job.step && oneLine(clean(job.step.name), 100),
      command: command && command.length <= COMMAND_CHARS ? command : null,
      dir: source?.dir,
      usesSecret: source?.usesSecret || MASKED.test(command),
      log: clean(log?.output ?? '')
        .slice(-LOG_CHARS)
        .replace(/^\p{Surrogate}/u, ''),
    };
  };
  try {
    return {
      step: toStep(await findFailedStep(streamJobLog(github, job.id, fetchFor(env)), job.step?.endedAt ?? null)),
    };
  } catch (error) {
    return { step: toStep(null), note: `The job "${oneLine(job.name, 100)}": ${explain(error)}` };
  }
}

/** Only the log has the values of a command's expressions. */
function commandOf(source: StepSource | null, log: StepLog | null): string {
  return (source && !source.run?.includes('${{') ? source.run : log?.command) ?? '';
}

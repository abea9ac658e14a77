// Where checks are looked for: every job that guards a change, and the project's `test` scripts.
import { glob } from 'tinyglobby';
import { Folder } from '../../../runners/detect/folder.ts';
import { scriptsOf } from '../../../runners/detect/javascript.ts';
import { LeashError } from '../../../system/errors.ts';
import { OWN_WORKFLOWS } from '../../plan.ts';
import { type Command, commandsOf } from '../commands.ts';
import { Documents } from '../documents.ts';
import type { Variables } from '../expressions.ts';
import { type Job, jobsOf, LOCAL, MAX_JOBS_IN_A_FILE, mayFail } from '../jobs.ts';
import { type Step, stepsOf } from '../steps.ts';

/** The steps of one job, or one script as if it were a job. */
export interface Source {
  steps: { step: Step; commands: Command[] }[];
  /** Why none of it may be copied. */
  problem?: string;
  isInCi: boolean;
}

const FOR_A_RELEASE = /deploy|publish|release|pages|preview/i;
const IN_A_RELEASE = 'Its job deploys or publishes.';
const FOR_A_MEASUREMENT = /bench|\bperf|codspeed|codeql|fuzz|e2e|example/i;

/** Actions that only call a tool, as that call. */
const CALLS: Record<string, (inputs: Variables) => string> = {
  'astral-sh/ruff-action': ({ args = 'check', src = '.' }) => `ruff ${args} ${src}`,
  'psf/black': ({ options = '--check --diff', src = '.' }) => `black ${options} ${src}`,
  'actions-rs/cargo': ({ command, args = '' }) => `cargo ${command} ${args}`,
};

/** `dirs` are the folders of the suites. */
export async function sourcesIn(root: string, dirs: readonly string[]): Promise<Source[]> {
  const paths = await glob('.github/workflows/*.{yml,yaml}', { cwd: root, ignore: OWN_WORKFLOWS });
  return [
    ...paths.sort().flatMap((path) => orNone(() => jobsIn(new Documents(root), path))),
    ...[...new Set(['.', ...dirs])].flatMap((dir) => orNone(() => scriptSources(root, dir, ['test']))),
  ];
}

/** Reading CI for its tests has already said which files cannot be read. */
function orNone(read: () => Source[]): Source[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof LeashError) return [];
    throw error;
  }
}

function jobsIn(documents: Documents, path: string): Source[] {
  const sources: Source[] = [];
  for (const job of jobsOf(documents, path)) {
    if (sources.length > MAX_JOBS_IN_A_FILE) break;
    if (!('why' in job) && job.guardsChanges && !FOR_A_MEASUREMENT.test(`${path} ${job.id}`))
      sources.push(sourceOf(documents, job));
  }
  // A workflow in another repository cannot be read, but an input such as `lint: true` names the script that it runs.
  const switchedOn = Object.values(documents.workflow(path).jobs)
    .filter(({ uses }) => uses !== undefined && !LOCAL.test(uses))
    .flatMap((job) => Object.keys(job.with).filter((name) => job.with[name] === true && /^[\w-]+$/.test(name)));
  return [...sources, ...scriptSources(documents.root, '.', switchedOn)];
}

function sourceOf(documents: Documents, job: Job): Source {
  const exported: Variables = {};
  const steps: Source['steps'] = [];
  for (const step of stepsOf(documents, job, exported)) {
    const hasCall = Object.hasOwn(CALLS, step.action) && Object.values(step.inputs).every((v) => typeof v === 'string');
    const script = (hasCall && CALLS[step.action]?.(step.inputs)) || step.script;
    const place = { source: 'workflow', dir: step.dir, env: step.env } as const;
    steps.push({ step, commands: commandsOf(documents, script, place, step.problem ? {} : exported) ?? [] });
  }
  return { steps, problem: problemOf(job), isInCi: true };
}

function problemOf(job: Job): string | undefined {
  if (FOR_A_RELEASE.test(`${job.path} ${job.id}`)) return IN_A_RELEASE;
  return mayFail(job) ? 'CI lets it fail.' : undefined;
}

function scriptSources(root: string, dir: string, names: string[]): Source[] {
  return names
    .filter((name) => scriptsOf(new Folder(root, dir)).has(name))
    .map((name) => {
      const script = `npm run ${name}`;
      const step = { label: `\`${script}\``, action: '', version: '', inputs: {}, script, dir, env: {} };
      const commands = commandsOf(new Documents(root), script, { source: 'workflow', dir, env: {} }, {}) ?? [];
      return { steps: [{ step, commands }], isInCi: false };
    });
}

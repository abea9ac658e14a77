// `leash init`: writes the config and the workflow, and never loses an edit.

import { readText, writeText } from '../config/files.ts';
import { findConfigIn } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
import { silent } from '../report/progress.ts';
import { openHost } from '../run/host.ts';
import { detectProject, type Project } from '../runners/project.ts';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';
import { remainingSteps, requiredCheckStep, workflowLimitations } from './advice.ts';
import { checksFor, checksLacking, describeFoundCheck, withChecks } from './ci/checks/config.ts';
import { driftNotes } from './ci/drift.ts';
import { readCi } from './ci/read.ts';
import type { LeftOut } from './ci/reading.ts';
import { type CiSummary, summarise } from './ci/summary.ts';
import { readHeader, type WorkflowOptions } from './header.ts';
import { planWorkflow, readWorkflow, WORKFLOW_PATH } from './plan.ts';
import { REQUIRED_CHECK_PATH, renderRequiredCheck } from './required-check.ts';
import { parseActionReference, publishedAction, VENDOR_DIR } from './source.ts';
import { detectedSettings, starterConfig } from './starter.ts';
import { flatten } from './steps.ts';
import { compareCopy, readBundle, writeCopy } from './vendor.ts';
import { renderWorkflow } from './workflow.ts';

/** A choice that is left out stays as the existing workflow has it. */
export interface InitOptions {
  cwd: string;
  env: Environment;
  /** The folder of Leash's own package.json, action.yml and dist/. */
  packageRoot: string;
  app?: boolean;
  appToken?: boolean;
  action?: string;
  vendor?: boolean;
  /** Also writes the workflow that a branch rule can require. Once written, it is kept up to date until it is deleted. */
  requiredCheck?: boolean;
  /** Replaces an edited workflow or copy of the Action. A config is never replaced. */
  force?: boolean;
}

interface InitFile {
  /** From the repository's root. */
  path: string;
  /** `refused`: it has edits, which `force` would replace. */
  status: 'created' | 'updated' | 'unchanged' | 'refused';
}

export interface InitResult {
  files: InitFile[];
  /** Null if the project has no workflow, or already had a config. */
  ci: CiSummary | null;
  /** Null if the project already had a config. */
  foundChecks: { taken: string[]; leftOut: LeftOut[] } | null;
  notes: string[];
  /** What is left for the user to do, in order. */
  steps: string[];
}

type FileState = Awaited<ReturnType<typeof compareCopy>>;

const STATUSES = { missing: 'created', outdated: 'updated', same: 'unchanged', edited: 'refused' } as const;

export async function init(options: InitOptions): Promise<InitResult> {
  const { env, force } = options;
  const host = await openHost(options.cwd, { env, progress: silent, signal: new AbortController().signal });
  const { root } = host.repository;
  const existing = await readWorkflow(root);
  const [workflowOptions, whyVendored] = await resolveOptions(options, existing === null ? null : readHeader(existing));
  const bundle = workflowOptions.action === null ? await readBundle(options.packageRoot) : null;

  const source = await findConfigIn(root);
  const hasConfig = (await readText(root, source.path)) !== null;
  const reading = await readCi(root);
  const settings = reading?.found?.settings ?? detectedSettings((await detect(root, parseConfig(source)))[0]);
  const draft = parseConfig(hasConfig ? source : { ...source, text: starterConfig(settings, null) });
  const found = await checksFor(root, draft, (await detect(root, draft))[0]);
  const text = hasConfig ? source.text : starterConfig(withChecks(settings, found), workflowOptions.action);
  const config = parseConfig({ ...source, text });
  const [project, whyNoSuite] = await detect(root, config);
  const plan = await planWorkflow({ host, config, suites: project.suites }, workflowOptions);
  const workflow = renderWorkflow(plan);
  const existingCheck = await readText(root, REQUIRED_CHECK_PATH);
  const hasCheck = Boolean(options.requiredCheck || readHeader(existingCheck ?? ''));

  // Only now, when nothing is left that could be refused as bad input.
  const files: InitFile[] = [];
  const writeIfAllowed = async (path: string, state: FileState, write: () => Promise<void>): Promise<boolean> => {
    const status = STATUSES[state === 'edited' && force ? 'outdated' : state];
    if (status === 'created' || status === 'updated') await write();
    files.push({ path, status });
    return status !== 'refused';
  };
  await writeIfAllowed(source.path, hasConfig ? 'same' : 'missing', () => writeText(root, source.path, text));
  const isCurrent = await writeIfAllowed(WORKFLOW_PATH, stateOf(existing, workflow), () =>
    writeText(root, WORKFLOW_PATH, workflow),
  );
  if (hasCheck) {
    const check = renderRequiredCheck(plan);
    const write = (): Promise<void> => writeText(root, REQUIRED_CHECK_PATH, check);
    await writeIfAllowed(REQUIRED_CHECK_PATH, stateOf(existingCheck, check), write);
  }
  const usesCopy = bundle && (isCurrent || hasCheck || existing?.includes(VENDOR_DIR));
  if (usesCopy) await writeIfAllowed(VENDOR_DIR, await compareCopy(root, bundle), () => writeCopy(root, bundle));

  const editedFileNotes = files
    .filter(({ status }) => status === 'refused')
    .map(({ path }) => `${path} has edits, so it was left as it is. \`leash init --force\` replaces it.`);
  return {
    files,
    ci: reading && !hasConfig ? summarise(reading, found.considered) : null,
    foundChecks: hasConfig ? null : { taken: found.checks.map(describeFoundCheck), leftOut: found.leftOut },
    notes: flatten([
      hasConfig && reading?.found ? driftNotes(reading.found, config, project) : [],
      checksLacking(root, config, found).map((check) => `Your config lacks the check ${describeFoundCheck(check)}.`),
      project.suites.map(
        ({ dir, runner, command }) => `The tests ${dir === '.' ? '' : `in ${dir} `}run with ${runner}: \`${command}\`.`,
      ),
      Boolean(usesCopy) && whyVendored,
      workflowLimitations(config, plan),
      editedFileNotes,
    ]),
    steps: flatten([
      whyNoSuite && `${whyNoSuite} Then run \`leash init\` again, to add its toolchain to the workflow.`,
      remainingSteps(config, plan),
      requiredCheckStep(hasCheck || existingCheck !== null),
    ]),
  };
}

async function resolveOptions(
  options: InitOptions,
  before: WorkflowOptions | null,
): Promise<[WorkflowOptions, whyVendored?: string]> {
  const { action, vendor, app = before?.app ?? false, appToken = before?.appToken ?? false } = options;
  if (action !== undefined && vendor) throw new LeashError('Pass either --action or --vendor, not both.');
  if (action !== undefined) return [{ app, appToken, action: parseActionReference(action) }];
  if (vendor) return [{ app, appToken, action: null }];
  if (before) return [{ app, appToken, action: before.action }];
  const published = await publishedAction(options.packageRoot);
  const why = `This Leash does not say where its Action is published, so the Action was copied to ${VENDOR_DIR}. To use a published one, pass --action OWNER/REPO@REF.`;
  return [{ app, appToken, action: published }, published === null ? why : undefined];
}

/** A project that cannot be detected still gets its files, since the config is where to say what it is. */
async function detect(...args: Parameters<typeof detectProject>): Promise<[Project, whyNoSuite?: string]> {
  try {
    const project = await detectProject(...args);
    return project.suites.length > 0 ? [project] : [project, 'Found no test suite. Set `tests.runner` in the config.'];
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return [{ setup: [], suites: [] }, error.message];
  }
}

function stateOf(existing: string | null, wanted: string): FileState {
  if (existing === null) return 'missing';
  if (existing === wanted) return 'same';
  return readHeader(existing)?.edited === false ? 'outdated' : 'edited';
}

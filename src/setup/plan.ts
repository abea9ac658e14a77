// Reads from a checkout what its workflow should be.
import { glob } from 'tinyglobby';
import { parseDocument } from 'yaml';
import type { Config } from '../config/config.ts';
import { readText } from '../config/files.ts';
import { WORKFLOW_FILE } from '../github/workflow.ts';
import { type Host, scheduleSeedOf } from '../run/host.ts';
import type { Suite } from '../runners/project.ts';
import { LeashError } from '../system/errors.ts';
import { eventsFor, neededMinutes } from './events.ts';
import type { WorkflowOptions } from './header.ts';
import { REQUIRED_CHECK_PATH } from './required-check.ts';
import { runnerSetupSteps, serviceLines } from './runner-setup.ts';
import { toolchainSteps } from './toolchains.ts';
import type { WorkflowPlan } from './workflow.ts';

export const WORKFLOW_PATH = `.github/workflows/${WORKFLOW_FILE}`;
export const OWN_WORKFLOWS = [WORKFLOW_PATH, REQUIRED_CHECK_PATH];

/** The repository that is being set up or checked. */
export interface ProjectSetup {
  host: Host;
  config: Config;
  suites: readonly Suite[];
}

export async function readWorkflow(root: string): Promise<string | null> {
  const misnamed = WORKFLOW_PATH.replace(/yml$/, 'yaml');
  if ((await readText(root, misnamed)) === null) return readText(root, WORKFLOW_PATH);
  throw new LeashError(`Leash knows its workflow as ${WORKFLOW_PATH}. Give ${misnamed} that name.`);
}

export async function planWorkflow(
  { host, config, suites }: ProjectSetup,
  workflowOptions: WorkflowOptions,
): Promise<WorkflowPlan> {
  const { root } = host.repository;
  return {
    ...workflowOptions,
    events: eventsFor(config, {
      seed: scheduleSeedOf(host),
      app: workflowOptions.app,
      workflows: await otherWorkflows(root),
    }),
    neededMinutes: neededMinutes(config),
    toolchains: toolchainSteps(root, suites, config.toolchains),
    services: serviceLines(config),
    runnerSetup: runnerSetupSteps(config),
  };
}

/** GitHub calls a workflow with no `name` by its path. */
async function otherWorkflows(root: string): Promise<string[]> {
  const paths = await glob('.github/workflows/*.{yml,yaml}', { cwd: root, ignore: OWN_WORKFLOWS });
  // Only this one key is parsed, since the file may be huge.
  const nameOf = async (path: string): Promise<string> => {
    const [entry = ''] = /^["']?name["']? *:.*(\n +.*){0,5}/m.exec((await readText(root, path)) ?? '') ?? [];
    return String(parseDocument(entry).get('name') ?? path);
  };
  return Promise.all(paths.sort().map(nameOf));
}

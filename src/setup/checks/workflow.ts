// Whether the workflow matches the config, and whether GitHub is running it.
import { parseDocument } from 'yaml';
import { readText } from '../../config/files.ts';
import { getWorkflowState, WORKFLOW_FILE, type WorkflowState } from '../../github/workflow.ts';
import type { Host } from '../../run/host.ts';
import { messageOf } from '../../system/errors.ts';
import { requiredCheckStep, workflowLimitations } from '../advice.ts';
import { readHeader } from '../header.ts';
import { type ProjectSetup, planWorkflow, readWorkflow, WORKFLOW_PATH } from '../plan.ts';
import { REQUIRED_CHECK_PATH, renderRequiredCheck } from '../required-check.ts';
import { VENDOR_DIR } from '../source.ts';
import { renderWorkflow, type WorkflowPlan } from '../workflow.ts';
import { type Diagnostic, fail, ok, warn } from './diagnostic.ts';
import { findMismatches, workflowSchema } from './mismatches.ts';
import { missingSafeguards, requiredCheckGaps } from './safeguards.ts';

const REGENERATE = 'Run `leash init`.';
const REPLACE = 'Edit it, or replace it with `leash init --force`.';
const ENABLE = `Enable it under Actions, or with \`gh workflow enable ${WORKFLOW_FILE}\`.`;

const STATES: Record<WorkflowState, Diagnostic> = {
  active: ok('GitHub has the workflow enabled.'),
  missing: warn('GitHub does not have the workflow yet.', `Get ${WORKFLOW_PATH} onto the default branch.`),
  inactive: fail('GitHub disabled the workflow after 60 days without activity in the repository.', ENABLE),
  disabled: fail('The workflow is disabled on GitHub.', ENABLE),
};

export async function checkWorkflow(project: ProjectSetup, now: Date): Promise<Diagnostic[]> {
  const { root } = project.host.repository;
  const text = await readWorkflow(root);
  if (text === null) return [warn(`There is no ${WORKFLOW_PATH}, so nothing runs unattended.`, REGENERATE)];
  const document = parseDocument(text, { prettyErrors: false });
  const [syntax] = document.errors;
  if (syntax) return [fail(`${WORKFLOW_PATH} is not valid YAML: ${syntax.message}.`, REPLACE)];
  const { data: workflow } = workflowSchema.safeParse(document.toJS());
  if (!workflow) return [fail(`${WORKFLOW_PATH} is not a workflow with \`on\` and \`jobs\`.`, REPLACE)];
  if (text.includes(`./${VENDOR_DIR}`) && (await readText(root, `${VENDOR_DIR}/dist/action.js`)) === null) {
    return [fail(`The workflow uses ${VENDOR_DIR}, which is missing or has no dist/.`, 'Run `leash init --vendor`.')];
  }

  const header = readHeader(text);
  const seemsForApp = text.includes('inputs.order') && !('issue_comment' in workflow.on);
  const plan = await planWorkflow(project, header ?? { app: seemsForApp, appToken: false, action: null });
  const mismatches = findMismatches(workflow, plan, project.config, now);
  const notes = [
    ...workflowLimitations(project.config, plan).map((note) =>
      warn(note, 'Change the config, if that is not what you want.'),
    ),
    ...(await checkRequiredCheck(root, plan)),
  ];
  const isGenerated = header?.edited === false;
  const missing = missingSafeguards(workflow);
  if (mismatches.length > 0) {
    const mismatch = `${WORKFLOW_PATH} does not match the config: ${[...mismatches, ...missing].join('; ')}.`;
    // Whoever wrote or edited it may have left a trigger out on purpose.
    return [isGenerated ? fail(mismatch, REGENERATE) : warn(mismatch, REPLACE), ...notes];
  }
  if (missing.length > 0) {
    const remedy = `${isGenerated ? REGENERATE : REPLACE} ${requiredCheckStep(false)}`;
    return [warn(`${WORKFLOW_PATH} works, but is out of date: ${missing.join('; ')}.`, remedy), ...notes];
  }
  if (isGenerated && withoutJitter(text) !== withoutJitter(renderWorkflow(plan))) {
    return [warn(`${WORKFLOW_PATH} works, but is out of date.`, REGENERATE), ...notes];
  }
  return [ok(`${WORKFLOW_PATH} matches the config.`), ...notes];
}

async function checkRequiredCheck(root: string, plan: WorkflowPlan): Promise<Diagnostic[]> {
  const text = await readText(root, REQUIRED_CHECK_PATH);
  if (text === null) return [];
  if (readHeader(text)?.edited === false && withoutJitter(text) !== withoutJitter(renderRequiredCheck(plan))) {
    return [warn(`${REQUIRED_CHECK_PATH} is out of date.`, REGENERATE)];
  }
  const remedy = 'Edit it, or replace it with `leash init --required-check --force`.';
  const document = parseDocument(text);
  const workflow = document.errors.length === 0 && workflowSchema.safeParse(document.toJS()).data;
  if (!workflow) return [fail(`${REQUIRED_CHECK_PATH} is not a valid workflow.`, remedy)];
  const gaps = requiredCheckGaps(workflow);
  if (gaps.length > 0) return [warn(`${REQUIRED_CHECK_PATH} is not safe to require: ${gaps.join('; ')}.`, remedy)];
  return [ok(`${REQUIRED_CHECK_PATH} runs on pull requests and in a merge queue.`)];
}

/** The minutes and hours depend on the repository's name, which is another in the clone of a fork. */
function withoutJitter(workflow: string): string {
  return workflow.replace(/^# Written by .*|(?<=- cron: ")\S+ \S+/gm, '');
}

export async function checkEnabled(host: Host): Promise<Diagnostic> {
  if (!host.location) {
    return warn(
      '"origin" is not on GitHub, so Leash opens no pull requests.',
      'For Enterprise Server, set GITHUB_API_URL.',
    );
  }
  const unknown = 'Could not ask GitHub whether the workflow is enabled';
  const github = await host.github();
  if (!github) return warn(`${unknown}.`, 'Set GITHUB_TOKEN, for instance to the output of `gh auth token`.');
  return getWorkflowState(github).then(
    (state) => STATES[state],
    (error) => warn(`${unknown}. ${messageOf(error)}`, 'Check GITHUB_TOKEN and the network.'),
  );
}

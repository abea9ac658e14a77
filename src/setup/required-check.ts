// The workflow whose one job a branch rule can require. It is a file of its own, with no `if`, `needs` or filter,
// because GitHub counts a skipped job as a pass, and in leash.yml the job would be skipped on every other event.
import { withHeader } from './header.ts';
import { VENDOR_DIR } from './source.ts';
import { block, expression, flatten, uses } from './steps.ts';
import { jobSettings, leashStep, RUN_IT_AGAIN, type WorkflowPlan, withMargin } from './workflow.ts';

export const REQUIRED_CHECK_PATH = '.github/workflows/leash-test.yml';
/** The job's name, by which a branch rule knows it. */
export const REQUIRED_CHECK = 'Leash test';

export function renderRequiredCheck(plan: WorkflowPlan): string {
  const { action, toolchains, services, runnerSetup, neededMinutes } = plan;
  const lines = flatten([
    RUN_IT_AGAIN,
    `name: ${REQUIRED_CHECK}`,
    '',
    block('on', ['pull_request:', block('merge_group', ['types: [checks_requested]'])]),
    '',
    'permissions: {}',
    '',
    block('jobs', [
      '# The check to require. Give it no `if` and no `needs`: GitHub counts a skipped job as a pass.',
      block('test', [
        `name: ${REQUIRED_CHECK}`,
        jobSettings(withMargin(neededMinutes), ['contents: read']),
        services,
        block('steps', [
          // A copied Action comes from the pull request, as this file does. The job has no secret to protect.
          (action === null || toolchains.readFiles) &&
            uses('actions/checkout', [
              !toolchains.readFiles && `sparse-checkout: ${VENDOR_DIR}`,
              'persist-credentials: false',
            ]),
          toolchains.steps,
          runnerSetup,
          leashStep(action, ['mode: test', `commit: ${expression('github.sha')}`]),
        ]),
      ]),
    ]),
  ]);
  return withHeader(`${lines.join('\n')}\n`, plan, '--required-check');
}

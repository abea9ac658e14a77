// What `leash init` tells the user once the files are written.
import { type Config, usesModel } from '../config/config.ts';
import { roundingNotes } from '../triggers/ticks.ts';
import { REQUIRED_CHECK } from './required-check.ts';
import { flatten } from './steps.ts';
import { LONGEST_JOB_MINUTES, type WorkflowPlan } from './workflow.ts';

/** Where the workflow cannot do quite what the config says. */
export function workflowLimitations(config: Config, { app, events, neededMinutes }: WorkflowPlan): string[] {
  const hasNoCi = !app && events.ciWorkflows.length === 0 && config.loops.some(({ on }) => on['ci-failure']);
  return flatten([
    roundingNotes(config),
    neededMinutes > LONGEST_JOB_MINUTES &&
      `The loops that one event starts may take longer than the ${LONGEST_JOB_MINUTES / 60} hours that GitHub gives a job. Lower their \`time\`.`,
    hasNoCi && '`ci-failure` has no other workflow to listen to. Run `leash init` again when there is one.',
  ]);
}

export function remainingSteps(config: Config, { app, appToken }: WorkflowPlan): string[] {
  const proposes = config.loops.some(usesModel);
  return flatten([
    proposes && 'Run `leash backtest` to see what Leash would have done with your past bug fixes. It needs no key.',
    proposes &&
      'Add the repository secret ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN: `gh secret set ANTHROPIC_API_KEY`.',
    appToken &&
      'Install a GitHub App that may write checks, contents, issues and pull requests. Save its client ID as the variable LEASH_APP_CLIENT_ID and its key as the secret LEASH_APP_PRIVATE_KEY.',
    proposes &&
      !appToken &&
      'Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests". Leash approves none.',
    app && 'Install your Leash App on the repository, and keep `leash serve` running.',
    'Check the set-up with `leash doctor`.',
    'Commit .github/ and get it onto the default branch, which is where Leash reads its config.',
  ]);
}

export function requiredCheckStep(isWritten: boolean): string {
  const first = isWritten ? '' : 'run `leash init --required-check` and ';
  return `To block merges on the tests, ${first}require the check "${REQUIRED_CHECK}" in a branch rule. Do not require "Leash triage", which forks and merge queues never get.`;
}

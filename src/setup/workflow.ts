// The workflow. No job has both the repository's code running and a token that can write, and work that needs no model
// has a job that names no secret.
import { RESULTS_ARTIFACT } from '../run/handoff.ts';
import type { WorkflowEvents } from './events.ts';
import { type WorkflowOptions, withHeader } from './header.ts';
import { VENDOR_DIR } from './source.ts';
import { block, expression, flatten, item, type Lines, uses } from './steps.ts';
import type { ToolchainSteps } from './toolchains.ts';
import { admitCondition, triggers } from './triggers.ts';

export interface WorkflowPlan extends WorkflowOptions {
  events: WorkflowEvents;
  neededMinutes: number;
  toolchains: ToolchainSteps;
  services: Lines;
  runnerSetup: Lines;
}

type ActionReference = WorkflowOptions['action'];

export const LONGEST_JOB_MINUTES = 360;
/** For installing toolchains, and handing over. */
const MARGIN_MINUTES = 15;
const WRITES = ['checks: write', 'contents: write', 'issues: write', 'pull-requests: write'];
const HANDOFF = `path: ${expression('runner.temp')}/leash`;
const TICKETS = `tickets: ${expression('needs.admit.outputs.tickets')}`;
const WHY_NO_ENVIRONMENT = "# From the repository's secrets, so that there is no environment to set up first.";
const NO_ENVIRONMENT = '# zizmor: ignore[secrets-outside-env]';

const FREE_RESULTS_ARTIFACT = 'leash-free-results';
export const RUN_IT_AGAIN =
  '# Run it again after changing .github/leash.yml. Once you edit this file, it is replaced only with --force.';

export function renderWorkflow(plan: WorkflowPlan): string {
  const lines = flatten([
    RUN_IT_AGAIN,
    'name: Leash',
    '',
    triggers(plan.events),
    '',
    '# No `concurrency`: leases keep runs from overlapping, and a group would cancel waiting runs and hold up /loop-stop.',
    'permissions: {}',
    '',
    block('jobs', [admit(plan), '', work(plan), '', workFree(plan), '', publish(plan)]),
  ]);
  return withHeader(`${lines.join('\n')}\n`, plan);
}

function admit({ events, action }: WorkflowPlan): Lines {
  return [
    "# Decides what runs, and reserves its money. Runs none of the repository's code.",
    block('admit', [
      admitCondition(events),
      jobSettings(10, ['actions: read', ...WRITES]),
      block(
        'outputs',
        ['tickets', 'needs-model', 'all-need-model'].map(
          (name) => `${name}: ${expression(`steps.leash.outputs.${name}`)}`,
        ),
      ),
      block('steps', [
        action === null && checkOutDefaultBranch(VENDOR_DIR),
        leashStep(
          action,
          [
            'phase: admit',
            `loop: ${expression('inputs.loop')}`,
            `retry: ${expression('inputs.retry || false')}`,
            `order: ${expression('inputs.order')}`,
          ],
          [
            'id: leash',
            action === null && [
              '# On the pull request that adds Leash, the default branch has no copy yet.',
              `if: github.event_name != 'pull_request' || hashFiles('${VENDOR_DIR}/action.yml') != ''`,
            ],
          ],
        ),
        upload('leash-tickets', "steps.leash.outputs.tickets != ''", 'error'),
      ]),
    ]),
  ];
}

function work(plan: WorkflowPlan): Lines {
  const key = (input: string, secret: string): string =>
    `${input}: ${expression(`secrets.${secret}`)} ${NO_ENVIRONMENT}`;
  return [
    '# Runs the loops that have a model step, with a token that cannot write.',
    block('work', [
      "if: needs.admit.outputs.needs-model == 'true'",
      workJob(plan, RESULTS_ARTIFACT, [
        'runs: model',
        WHY_NO_ENVIRONMENT,
        key('anthropic-api-key', 'ANTHROPIC_API_KEY'),
        key('claude-code-oauth-token', 'CLAUDE_CODE_OAUTH_TOKEN'),
      ]),
    ]),
  ];
}

function workFree(plan: WorkflowPlan): Lines {
  return [
    "# Runs the other loops, such as a pull request's triage. Name no secret here: a runner is sent every secret that its",
    '# job names, whatever the expression around it gives.',
    block('work-free', [
      "if: needs.admit.outputs.tickets != '' && needs.admit.outputs.all-need-model != 'true'",
      workJob(plan, FREE_RESULTS_ARTIFACT, ['runs: free']),
    ]),
  ];
}

function workJob(plan: WorkflowPlan, artifact: string, inputs: Lines): Lines {
  const { action, toolchains, services, runnerSetup, neededMinutes } = plan;
  return [
    'needs: admit',
    jobSettings(withMargin(neededMinutes), ['contents: read', 'pull-requests: read']),
    "# The code that runs here could otherwise write the default branch's cache. actionlint 1.7.12 does not know this",
    `# key: give it -ignore 'unexpected key "cache-mode"'.`,
    'cache-mode: none',
    services,
    block('steps', [
      checkOutForWork(action, toolchains),
      toolchains.steps,
      runnerSetup,
      download('leash-tickets'),
      leashStep(action, ['phase: work', TICKETS, inputs]),
      upload(artifact, 'always()', 'ignore'),
    ]),
  ];
}

/** A job's time limit, for work that may take this long. */
export function withMargin(minutes: number): number {
  return Math.min(minutes + MARGIN_MINUTES, LONGEST_JOB_MINUTES);
}

function checkOutForWork(action: ActionReference, { readFiles }: ToolchainSteps): Lines {
  if (action === null) return checkOutDefaultBranch(readFiles ? undefined : VENDOR_DIR);
  return readFiles ? uses('actions/checkout', ['persist-credentials: false']) : [];
}

function publish({ action, appToken }: WorkflowPlan): Lines {
  return [
    "# Reports, proposes and settles the money, however work ended. Runs none of the repository's code, and can be rerun alone.",
    block('publish', [
      'needs: [admit, work, work-free]',
      "if: always() && needs.admit.result != 'skipped' && needs.admit.outputs.tickets != ''",
      jobSettings(15, WRITES),
      block('steps', [
        action === null && checkOutDefaultBranch(VENDOR_DIR),
        downloadResults('work-free', FREE_RESULTS_ARTIFACT),
        downloadResults('work', RESULTS_ARTIFACT),
        "# Last, so that admit's tickets replace any that work handed on. Leash checks them, and says if they are lost.",
        download('leash-tickets', ['continue-on-error: true']),
        appToken && createAppToken(),
        leashStep(action, [
          'phase: publish',
          TICKETS,
          appToken && `github-token: ${expression('steps.app.outputs.token || github.token')}`,
        ]),
      ]),
    ]),
  ];
}

function downloadResults(job: string, artifact: string): Lines {
  const result = `needs.${job}.result`;
  return download(artifact, [
    `if: ${result} != 'skipped'`,
    `continue-on-error: ${expression(`${result} != 'success'`)}`,
  ]);
}

function createAppToken(): Lines {
  return [
    "# With an App's token, CI runs on fix pull requests. If this fails, the work is still published.",
    uses(
      'actions/create-github-app-token',
      [
        `client-id: ${expression('vars.LEASH_APP_CLIENT_ID')}`,
        WHY_NO_ENVIRONMENT,
        `private-key: ${expression('secrets.LEASH_APP_PRIVATE_KEY')} ${NO_ENVIRONMENT}`,
        WRITES.map((permission) => `permission-${permission}`),
      ],
      ['id: app', "if: needs.admit.outputs.needs-model == 'true'", 'continue-on-error: true'],
    ),
  ];
}

export function jobSettings(minutes: number, permissions: Lines): Lines {
  return ['runs-on: ubuntu-latest', `timeout-minutes: ${minutes}`, block('permissions', permissions)];
}

export function leashStep(action: ActionReference, inputs: Lines, settings: Lines = []): Lines {
  const isPinned = action === null || /@[0-9a-f]{40}$/.test(action);
  return [
    !isPinned && "# This follows Leash's releases. To pin it, give `leash init --action` a commit.",
    item([
      `uses: ${action ?? `./${VENDOR_DIR}`}${isPinned ? '' : ' # zizmor: ignore[unpinned-uses]'}`,
      settings,
      block('with', inputs),
    ]),
  ];
}

function checkOutDefaultBranch(only?: string): Lines {
  return [
    '# Leash itself comes from the default branch, never from a pull request.',
    uses('actions/checkout', [
      `ref: ${expression('github.event.repository.default_branch')}`,
      only && `sparse-checkout: ${only}`,
      'persist-credentials: false',
    ]),
  ];
}

function upload(name: string, condition: string, ifEmpty: 'error' | 'ignore'): Lines {
  const inputs = [`name: ${name}`, HANDOFF, `if-no-files-found: ${ifEmpty}`, 'overwrite: true', 'retention-days: 14'];
  return uses('actions/upload-artifact', inputs, [`if: ${condition}`]);
}

function download(name: string, settings: Lines = []): Lines {
  return uses('actions/download-artifact', [`name: ${name}`, HANDOFF], settings);
}

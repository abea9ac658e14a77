// The workflow's `on`, and the condition that keeps a runner from starting for nothing.
import { NEXT_MESSAGE_EVENT } from '../triggers/order.ts';
import type { WorkflowEvents } from './events.ts';
import { block, flatten, item, type Lines, quoted } from './steps.ts';

const DISPATCH_INPUTS = [
  ['loop', 'string', 'The loop or recipe to run (fix-tests if left empty)'],
  ['retry', 'boolean', 'Try again failures that are parked, or whose proposal was closed'],
  ['order', 'string', 'For the Leash App (leave it empty)'],
] as const;

export function triggers({ crons, commands, pullRequests, reviews, ciWorkflows, webhooks }: WorkflowEvents): Lines {
  const list = (texts: string[]): string => `[${texts.map(quoted).join(', ')}]`;
  const schedule = crons.map(({ cron, timezone }) =>
    item([`cron: ${quoted(cron)}`, timezone && `timezone: ${quoted(timezone)}`]),
  );
  const inputs = DISPATCH_INPUTS.map(([name, type, text]) => block(name, [`description: ${text}`, `type: ${type}`]));
  return block('on', [
    crons.length > 0 && block('schedule', schedule),
    pullRequests !== 'none' && block('pull_request', ['types: [opened, reopened, ready_for_review, synchronize]']),
    commands.length > 0 && block('issue_comment', ['types: [created]']),
    reviews && block('pull_request_review', ['types: [submitted]']),
    ciWorkflows.length > 0 && [
      "# Only failures on the default branch count, and none of the failed run's artifacts is used.",
      'workflow_run: # zizmor: ignore[dangerous-triggers]',
      `  workflows: ${list(ciWorkflows.map(asPattern))}`,
      '  types: [completed]',
    ],
    block('repository_dispatch', [
      `# Leash sends itself ${NEXT_MESSAGE_EVENT} when a message arrived during a run.`,
      `types: ${list([...webhooks, NEXT_MESSAGE_EVENT])}`,
    ]),
    block('workflow_dispatch', block('inputs', inputs)),
  ]);
}

/** GitHub reads the names in `workflow_run` as globs, and rejects the whole file over one such as "C/C++ CI". */
export function asPattern(workflowName: string): string {
  return workflowName.replace(/[\\*?+![\]]/g, '\\$&');
}

export function admitCondition({ commands, pullRequests, ciWorkflows }: WorkflowEvents): Lines {
  const onlyIf = (event: string, tests: string[]): string =>
    `(github.event_name != '${event}' ||\n(${tests.join(' &&\n')}))`;
  // `contains` ignores letter case. Whether the text really is a command, and from whom, is for Leash to say.
  const mentions = commands.map((command) => `contains(github.event.comment.body, '${command}')`);
  const clauses = flatten([
    commands.length > 0 &&
      onlyIf('issue_comment', ["github.event.comment.user.type != 'Bot'", `(${mentions.join(' ||\n')})`]),
    pullRequests === 'forks' &&
      onlyIf('pull_request', ['github.event.pull_request.head.repo.full_name != github.repository']),
    ciWorkflows.length > 0 &&
      onlyIf('workflow_run', [
        `contains(fromJSON('["failure", "timed_out"]'), github.event.workflow_run.conclusion)`,
        'github.event.workflow_run.head_branch == github.event.repository.default_branch',
      ]),
  ]);
  if (clauses.length === 0) return [];
  const lines = clauses.join(' &&\n').split('\n');
  return ['if: >-', lines.map((line) => `  ${line}`)];
}

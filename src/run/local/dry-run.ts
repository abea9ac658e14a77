// What a run would do, and the most that it could cost. Nothing is run or written.
import { type Config, usesModel } from '../../config/config.ts';
import { formatDuration } from '../../config/duration.ts';
import { patchRulesOf } from '../../loop/patch-rules.ts';
import { withoutAgent } from '../../loop/result.ts';
import type { PlannedStep } from '../../loop/step-kind.ts';
import { createReport, type Report } from '../../report/report.ts';
import { money, plural } from '../../report/text.ts';
import type { RunRequest } from '../../requests/request.ts';
import { roundingNotes } from '../../triggers/ticks.ts';
import { jobFinderOf } from '../admit/found-jobs.ts';
import { usesInbox } from '../inbox.ts';
import { loopFor, planSteps, planWarnings } from '../plan.ts';

export function dryRun(config: Config, request: RunRequest): Report & { maxUsd: number } {
  const loop = loopFor(config, request);
  const steps = planSteps(loop);
  const stepsUsd = steps.reduce((sum, { kind, limits }) => sum + (kind.usesModel ? limits.usd : 0), 0);
  const caps = [config.caps, loop.caps].flatMap(({ usdPerDay, usdPerMonth }) => [usdPerDay, usdPerMonth]);
  // The steps of a job that is still to be found are not known: each conflict of a rebase is one more.
  const maxUsd = Math.min(jobFinderOf(loop) ? loop.limits.usd : stepsUsd, loop.limits.usd, ...caps);
  const cost = usesModel(loop) ? `cost at most ${money(maxUsd)}` : 'make no model request';
  const scope = [
    jobFinderOf(loop) && 'for each thing that it looks after',
    usesInbox(loop, request) && 'for each waiting message',
    loop.if && `if \`${loop.if}\` passes`,
  ];
  const subject = [...scope.filter(Boolean), loop.name].join(', ');
  const reason = `Dry run: ${subject} would take ${plural(steps.length, 'step')}, ${cost} and end within ${formatDuration(loop.limits.timeMs)}.`;
  return {
    ...createReport('skipped', reason, {
      steps: steps.map((step) => withoutAgent(step, 'skipped', describe(step)).report),
      notes: [...planWarnings(loop), ...roundingNotes({ ...config, loops: [loop] })],
    }),
    maxUsd,
  };
}

function describe(step: PlannedStep): string {
  const { kind, needs, until, allow, model, limits } = step;
  const { editTests } = patchRulesOf(step, [], []);
  const terms = [
    needs.length > 0 && `after ${needs.join(' and ')}`,
    until && `until \`${until}\` passes`,
    allow && `changing only ${allow.join(', ')}`,
    editTests && `free to change existing tests${editTests === true ? '' : ` in ${editTests.join(', ')}`}`,
    `with ${model}, in at most ${plural(limits.iterations, 'iteration')} of ${plural(limits.turns, 'turn')} and ${money(limits.usd)}`,
  ];
  return `Would ${[kind.describe(step), ...(kind.usesModel ? terms : [])].filter(Boolean).join(', ')}.`;
}

// What a run would do, and the most that it could cost. Nothing is run or written.
import { type Config, usesModel } from '../../config/config.ts';
import { formatDuration } from '../../config/duration.ts';
import { type PlannedStep, planSteps, planWarnings } from '../../loop/plan.ts';
import { withoutAgent } from '../../loop/result.ts';
import { createReport, type Report } from '../../report/report.ts';
import { money, oneLine, plural } from '../../report/text.ts';
import type { RunRequest } from '../../triggers/request.ts';
import { roundingNotes } from '../../triggers/ticks.ts';
import { isChore } from '../admit/chores.ts';
import { loopFor } from '../loop-for.ts';

export function preview(config: Config, request: RunRequest): Report & { maxUsd: number } {
  const loop = loopFor(config, request);
  const steps = planSteps(loop);
  const stepsUsd = steps.reduce((sum, { kind, limits }) => sum + (kind === 'triage' ? 0 : limits.usd), 0);
  const caps = [config.caps, loop.caps].flatMap(({ usdPerDay, usdPerMonth }) => [usdPerDay, usdPerMonth]);
  // A chore's steps are not known ahead: each conflict of a rebase is one more.
  const maxUsd = Math.min(isChore(loop) ? loop.limits.usd : stepsUsd, loop.limits.usd, ...caps);
  const cost = usesModel(loop) ? `cost at most ${money(maxUsd)}` : 'make no model request';
  const scope = [isChore(loop) && 'for each thing that it looks after', loop.if && `if \`${loop.if}\` passes`];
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

function describe({ kind, prompt, skill, needs, until, allow, model, limits }: PlannedStep): string {
  if (kind === 'triage') return 'Would triage the failures.';
  const parts = [
    needs.length > 0 && `after ${needs.join(' and ')}`,
    until && `until \`${until}\` passes`,
    allow && `changing only ${allow.join(', ')}`,
    `with ${model}, in at most ${plural(limits.iterations, 'iteration')} of ${plural(limits.turns, 'turn')} and ${money(limits.usd)}`,
  ];
  const task = kind === 'task' ? `do "${oneLine(prompt ?? skill ?? '', 80)}"` : 'fix the real test failures';
  return `Would ${task}, ${parts.filter(Boolean).join(', ')}.`;
}

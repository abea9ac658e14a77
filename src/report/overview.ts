// What a report says right after its outcome: what the run cost, and what the reader should do next.
import { type Report, type Stop, wasWorkedOn } from './report.ts';
import { money } from './text.ts';

const AFTER_STOP: Partial<Record<Stop, string>> = {
  iterations: 'Read why each try was refused. Then fix it by hand, or raise `limits.iterations` and run again.',
  'no-progress': 'Read why each try was refused, and fix it by hand. More iterations are unlikely to help.',
  spend: 'Fix it by hand, or run again with more money. `leash status` shows the caps and what is left of them.',
};

/** Such as "cost $0.05, estimated at API list prices". */
export function costing(usd: number): string {
  return usd > 0 ? `cost ${money(usd)}, estimated at API list prices` : 'cost nothing';
}

/** Null for a command that ran nothing, such as `leash stop`. */
export function describeCost({ spentUsd, tests, checks, failures, steps }: Report): string | null {
  const hasRun = tests.passed + tests.failed + checks.length + failures.length + steps.length > 0;
  return hasRun || spentUsd > 0 ? `The run ${costing(spentUsd)}.` : null;
}

/** Null where there is nothing to do, or the reason or a note already says what. `quote` makes a branch's name safe. */
export function nextStepOf(report: Report, quote: (branch: string) => string): string | null {
  const { outcome, reason, pullRequest, branch, steps, failures } = report;
  const review = outcome === 'proposed' ? 'Review' : 'A proposal is open. Review';
  if (outcome === 'stopped') {
    const stop = steps.find((step) => step.stop)?.stop;
    return (stop && AFTER_STOP[stop]) ?? null;
  }
  if (pullRequest) return `${review} the pull request, and merge it if you agree: ${pullRequest}`;
  if (branch) return `${review} the branch ${quote(branch)}, and merge it if you agree.`;
  const isUntried = !steps.some(wasWorkedOn) && failures.some((failure) => failure.class === 'real');
  const namesCommand = reason.includes('`');
  return outcome === 'failing' && isUntried && !namesCommand
    ? 'To have Leash try a fix, run `leash run` on the committed code, or comment `/loop-fix` on GitHub.'
    : null;
}

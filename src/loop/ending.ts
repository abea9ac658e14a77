import type { StepReport, Stop } from '../report/report.ts';
import { explain, Interrupted } from '../system/errors.ts';

export type Ending = Pick<StepReport, 'outcome' | 'stop' | 'reason'>;

export const NO_MONEY = 'The daily or monthly cap leaves no money. `leash status` shows the spend.';

export function stopped(stop: Stop, reason: string): Ending {
  return { outcome: 'stopped', stop, reason };
}

export function toEnding(error: unknown): Ending {
  return error instanceof Interrupted
    ? stopped(error.stop, error.message)
    : { outcome: 'error', stop: null, reason: explain(error) };
}

/** Whether something other than the gate or the agent ended it: the clock, a stop, or a fault. */
export function isCutOff({ outcome, stop }: Ending): boolean {
  return outcome === 'error' || stop === 'time' || stop === 'cancelled';
}

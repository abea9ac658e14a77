// Ends a test command that outlasts the hunt, or takes far longer than usual. Such a run gives no results: the tests that
// it was cut off in would look like failures.
import type { Workspace } from '../system/workspace.ts';
import { OutOfTime } from '../triage/reruns.ts';

/** Its message is the end of what the runner printed. */
export class Hung extends Error {
  /** The condition slows a run down, and the hunt could not wait for long enough to rule that out. */
  mayBeSlow = false;
}

/** The hunt sets these as it learns how long the suite takes. */
export interface RunLimit {
  deadline: number;
  hangMs: number;
}

export function withRunLimit(workspace: Workspace, limit: RunLimit): Workspace {
  return {
    ...workspace,
    async run(command) {
      const leftMs = limit.deadline - Date.now();
      if (leftMs <= 0) throw new OutOfTime();
      const timeoutMs = Math.min(limit.hangMs, leftMs);
      if (command.timeoutMs !== undefined && command.timeoutMs < timeoutMs) return workspace.run(command);
      const exit = await workspace.run({ ...command, timeoutMs });
      if (exit.timedOut) throw timeoutMs === leftMs ? new OutOfTime() : new Hung(exit.output);
      return exit;
    },
  };
}

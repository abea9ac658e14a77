import { passed, type StepResult } from './result.ts';

/** Why a step may not start on top of the step `need`, or null if it may. */
export function edgeRefusal(need: string, upstream: StepResult | undefined, runId: string): string | null {
  if (upstream?.tree === undefined) return `It needs "${need}", which has not run.`;
  const { report, verdict, tree } = upstream;
  // These two mean that the step worked until its gate had had the last word.
  const gateDecided = report.stop === 'iterations' || report.stop === 'no-progress';
  if (!passed(upstream) && !gateDecided) {
    return `It needs "${need}", which did not end cleanly (${report.stop ?? report.outcome}).`;
  }
  if (verdict?.runId === runId && !verdict.advance) {
    return `It needs "${need}", whose verdict says no: ${verdict.reason}`;
  }
  if (verdict?.runId !== runId || verdict.tree !== tree || !passed(upstream)) {
    return `It needs "${need}", which has no verdict for this run and tree.`;
  }
  return null;
}

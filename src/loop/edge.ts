import { passed, type StepResult } from './result.ts';

/** Why a step may not start on top of the step `need`, or null if it may. */
export function reasonToRefuseEdge(need: string, upstream: StepResult | undefined, runId: string): string | null {
  if (upstream?.tree === undefined) return `It needs "${need}", which has not run.`;
  const { report, verdict, tree } = upstream;
  // With these two stops the step ran to its end, so its verdict is the better explanation.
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

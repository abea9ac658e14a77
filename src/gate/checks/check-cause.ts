// A check that passes with the patch is fixed only if, later and in the same place, it still fails without.
import { type CheckRun, idOfCheck } from '../../checks/run.ts';
import { describeCheck, runChecksAt } from '../check-runs.ts';
import { type CleanRoom, Refused } from '../room.ts';
import { EXPLANATION, PASSES_TO_RECOVER } from './cause.ts';

export async function checkCauseOfChecks(room: CleanRoom): Promise<void> {
  const { checks } = room;
  if (checks.fixed.length === 0) return;
  room.context.progress.note('Clean room: the fixed checks, without the patch');
  let passing: CheckRun[] = checks.fixed;
  for (let round = 0; round < PASSES_TO_RECOVER && passing.length > 0; round++) {
    const runs = await runChecksAt(
      room,
      null,
      passing.map(({ check }) => check),
    );
    passing = passing.filter((_, index) => runs[index]?.status === 'passed');
  }
  checks.fixed = checks.fixed.filter((run) => !passing.includes(run));
  checks.recovered = passing.map(({ check }) => idOfCheck(check));
  const findings = passing.map((run) => `${describeCheck(run)} now passes ${EXPLANATION}.`);
  if (checks.fixed.length + room.fixed.length === 0) throw new Refused(findings.join('\n'));
  for (const finding of findings) room.caveat(finding);
  for (const run of checks.fixed) room.record(`${describeCheck(run)} still fails without the patch.`);
}

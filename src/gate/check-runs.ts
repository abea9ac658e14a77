// Runs the config's checks in the clean room, so that nothing they write reaches a later experiment.
import type { Finding } from '../checks/findings.ts';
import { type CheckRun, runCheck } from '../checks/run.ts';
import type { Check } from '../config/config.ts';
import { clip, listSome } from '../report/text.ts';
import type { CleanRoom } from './room.ts';

const MESSAGE_SHOWN = 160;

/** In order and in one checkout, since a check may use what an earlier one built. Null is the unpatched code. */
export async function runChecksAt(room: CleanRoom, tree: string | null, checks: readonly Check[]): Promise<CheckRun[]> {
  const { checkout } = await room.at(tree);
  const original = await checkout.snapshot();
  const runs: CheckRun[] = [];
  for (const check of checks) runs.push(await runCheck(checkout.workspace, check));
  // Some checks repair what they find.
  const hasWritten = (await checkout.snapshot()) !== original;
  if (hasWritten) await room.close();
  else await room.leaveIfDirty();
  return runs;
}

/** One check. If it fails and names no file, it may lack what the checks before it build, so it runs after those. */
export async function rerunAt(room: CleanRoom, tree: string | null, check: Check): Promise<CheckRun> {
  const all = room.patch.checks?.before.map((run) => run.check) ?? [];
  const upToIt = all.slice(0, all.indexOf(check) + 1);
  const [alone] = (await runChecksAt(room, tree, [check])) as [CheckRun];
  const isTelling = alone.status === 'passed' || alone.code === null || alone.count !== null;
  return isTelling || upToIt.length < 2 ? alone : ((await runChecksAt(room, tree, upToIt)).at(-1) ?? alone);
}

export function describeCheck({ check }: Pick<CheckRun, 'check'>): string {
  return `The check ${JSON.stringify(check.name)}`;
}

export function describeFindings(findings: readonly Finding[]): string {
  const describe = ({ file, line, message }: Finding): string =>
    `${file}${line === null ? '' : `:${line}`}${message && ` (${clip(message, MESSAGE_SHOWN)})`}`;
  return findings.length > 0 ? listSome(findings.map(describe), 5) : '';
}

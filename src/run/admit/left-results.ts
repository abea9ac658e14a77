// Settles the runs whose work ended but could not be published, as when the remote was down. Each is charged what it
// really spent, and its patches are kept for the next run of its loop.
import { join } from 'node:path';
import { readArtifactFile } from '../../github/artifacts.ts';
import { oneLine } from '../../report/text.ts';
import { releaseClaimsOf } from '../../state/claims.ts';
import { settle } from '../../state/ledger.ts';
import type { Lease, PastRun, State } from '../../state/state.ts';
import { updateState } from '../../state/store.ts';
import { nullIfExpected } from '../../system/errors.ts';
import { parseJson } from '../../system/json.ts';
import { isDead, thisProcess } from '../../system/liveness.ts';
import { MAX_RESULT_BYTES, RESULTS_ARTIFACT, readResultFile, resultFileOf } from '../handoff.ts';
import type { Host } from '../host.ts';
import { replaceKept, storeKeptWork } from '../publish/keep-work.ts';
import { costOf } from '../publish/record-run.ts';
import { willBeFinished } from '../publish/release-claims.ts';
import { type WorkResult, workResultSchema } from '../ticket.ts';

/** The folder on this machine in which a run would have left its result. */
export type FolderOf = (runId: string) => string;

/** Returns whether it changed the state. */
export async function settleLeftResults(host: Host, state: State, folderOf?: FolderOf): Promise<boolean> {
  const inFolder = (runId: string): WorkResult | null => {
    const data = folderOf && readResultFile(join(folderOf(runId), resultFileOf(runId)));
    return workResultSchema.safeParse(data).data ?? null;
  };
  let hasSettled = false;
  for (const run of [...state.leases.filter(isNotPublishing), ...state.history.filter(({ vanished }) => vanished)]) {
    const result = inFolder(run.runId) ?? ('where' in run ? await inArtifact(host, run) : null);
    if (result?.runId !== run.runId) continue;
    await settleRun(host, run, result);
    hasSettled = true;
  }
  return hasSettled;
}

/** Another live process may be about to publish its own result. */
function isNotPublishing({ process }: Lease): boolean {
  const own = thisProcess();
  return process === null || isDead(process) || (process.machine === own.machine && process.pid === own.pid);
}

/** Until its lease ends, a workflow run may still publish by itself. */
async function inArtifact(host: Host, { runId, where, expiresAt }: Lease): Promise<WorkResult | null> {
  const workflowRun = /\/actions\/runs\/(\d+)\//.exec(where)?.[1];
  const github = workflowRun && Date.parse(expiresAt) <= Date.now() && (await host.github());
  if (!github) return null;
  const file = { artifact: RESULTS_ARTIFACT, name: resultFileOf(runId), maxBytes: MAX_RESULT_BYTES };
  const text = await readArtifactFile(github, Number(workflowRun), file).catch(nullIfExpected);
  return workResultSchema.safeParse(parseJson(text ?? '')).data ?? null;
}

async function settleRun(host: Host, run: Lease | PastRun, result: WorkResult): Promise<void> {
  const { runId, loop, targetBranch, trigger } = run;
  const { report } = result;
  host.progress.note(`The run ${runId} could not publish its result. Settling it now.`);
  const kept = report.outcome === 'clean' ? null : await storeKeptWork(host, run, result).catch(nullIfExpected);
  await updateState(host.repository, (state) => {
    const earlier = state.history.find((past) => past.runId === runId);
    if (earlier && !earlier.vanished) return;
    replaceKept(state, run, result, kept);
    if (kept && 'startedAt' in run && willBeFinished(result)) releaseClaimsOf(state, loop, run.startedAt);
    settle(state, {
      ...{ runId, loop, targetBranch, trigger },
      at: new Date().toISOString(),
      outcome: 'error',
      reason: oneLine(`It could not be published. Its outcome was ${report.outcome}: ${report.reason}`),
      spentUsd: costOf(report, earlier),
      vanished: false,
    });
  });
}

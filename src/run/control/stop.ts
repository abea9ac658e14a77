// Stopping and resuming loops, from anywhere.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../config/duration.ts';
import { createReport, type Report } from '../../report/report.ts';
import { listSome, plural } from '../../report/text.ts';
import { expireLeases } from '../../state/ledger.ts';
import { isStoppedWith, pause, pauseOn, resume } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import { readState, updateState } from '../../state/store.ts';
import { nullIfExpected } from '../../system/errors.ts';
import { isDead } from '../../system/liveness.ts';
import type { Host } from '../host.ts';

const CONFIRM_MS = 30 * SECOND;

/** Pauses a loop (null: all), and waits to see its live runs end. */
export async function stopLoops(host: Host, loop: string | null, by: string): Promise<Report> {
  const liveIn = (state: State): string[] => {
    expireLeases(state, new Date(), isDead);
    const runs = [...state.leases, ...state.foreground].filter((run) => isStoppedWith(run, loop));
    return [...new Set(runs.map((run) => `${run.loop} (${run.where})`))];
  };
  const live = await updateState(host.repository, (state) => {
    pause(state, loop, by, new Date());
    return liveIn(state);
  });
  const paused = `Paused ${loop ?? 'all loops'} until \`leash resume\` or \`/loop-resume\`.`;
  if (live.length === 0) return createReport('clean', `${paused} No run was live.`);

  host.progress.note(`Waiting for ${plural(live.length, 'live run')} to end.`);
  let left = live;
  const deadline = Date.now() + CONFIRM_MS;
  while (left.length > 0 && Date.now() < deadline && !host.signal.aborted) {
    await sleep(SECOND / 2);
    // The pause is stored, so a failed read must not make the stop seem to have failed.
    left = (await readState(host.repository.withoutRetries()).then(liveIn, nullIfExpected)) ?? left;
  }
  if (left.length === 0) {
    return createReport('clean', `${paused} Confirmed that ${plural(live.length, 'live run')} ended.`);
  }
  const why = 'A run that is still queued stops before it spends, and a lost one is charged when its lease expires.';
  return createReport('failing', `${paused} These have not confirmed that they ended: ${listSome(left)}. ${why}`);
}

export function resumeLoops(host: Host, loop: string | null): Promise<Report> {
  return updateState(host.repository, (state) => {
    const pausesBefore = state.pauses.length;
    resume(state, loop);
    if (loop !== null && pauseOn(state, loop)) {
      return createReport('failing', `All loops are paused, ${loop} among them. Resume them all by naming none.`);
    }
    // A self-paced loop that its agent ended starts again too.
    const ended = state.schedules.filter(
      (record) => (loop ?? record.loop) === record.loop && record.pace?.nextAt === null,
    );
    for (const record of ended) delete record.pace;
    const isChanged = state.pauses.length < pausesBefore || ended.length > 0;
    return createReport('clean', isChanged ? `Resumed ${loop ?? 'all loops'}.` : 'Nothing was paused.');
  });
}

// A loop that lives as long as its terminal, and can be seen and stopped from anywhere meanwhile.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Config } from '../../config/config.ts';
import { withoutAgent } from '../../loop/result.ts';
import { createReport, type Report, type Stop } from '../../report/report.ts';
import { plural } from '../../report/text.ts';
import { pauseOn } from '../../state/pauses.ts';
import { updateState } from '../../state/store.ts';
import { thisProcess } from '../../system/liveness.ts';
import type { Supervisor } from '../../system/supervisor.ts';
import { systemClock } from '../../triggers/clock.ts';
import {
  describeRepeatTrigger,
  LIFETIME,
  type RepeatOptions,
  type RepeatResult,
  type RepeatTrigger,
  repeat,
} from '../../triggers/repeat.ts';
import { pollForStop } from '../control/stop-polling.ts';
import type { Host } from '../host.ts';
import { superviseFor } from '../supervise.ts';

export interface ForegroundLoop {
  loop: string;
  wake: RepeatTrigger;
  totalUsd: number;
  /** `host` is the caller's, with a signal that also aborts when the loop is stopped. */
  runOnce(host: Host, ...args: Parameters<RepeatOptions['runOnce']>): ReturnType<RepeatOptions['runOnce']>;
}

export async function runInForeground(
  host: Host,
  config: Config,
  { loop, ...options }: ForegroundLoop,
): Promise<Report> {
  const { repository, progress } = host;
  const id = randomUUID();
  const now = new Date();
  const expiresAt = new Date(+now + LIFETIME);
  const pause = await updateState(repository, (state) => {
    const paused = pauseOn(state, loop);
    if (paused) return paused;
    state.foreground.push({
      id,
      loop,
      where: hostname(),
      process: thisProcess(),
      cadence: describeRepeatTrigger(options.wake),
      totalUsd: options.totalUsd,
      startedAt: now.toISOString(),
      expiresAt: expiresAt.toISOString(),
    });
    return null;
  });
  if (pause) return createReport('skipped', `${loop} was paused by ${pause.by}. \`leash resume\` undoes that.`);

  const poller = pollForStop(host, (state) => (pauseOn(state, loop) ? 'The loop was paused.' : null));
  let supervisor: Supervisor | undefined;
  try {
    supervisor = await superviseFor(host, config, poller.signal);
    const workspace = await supervisor.workspace(repository.root, 'people');
    const ending = await repeat({
      ...options,
      runOnce: (...args) => options.runOnce({ ...host, signal: poller.signal }, ...args),
      expiresAt,
      progress,
      workspace,
      clock: systemClock,
      signal: poller.signal,
    });
    return reportOf(loop, ending);
  } finally {
    poller.close();
    await supervisor?.close();
    await updateState(repository, (state) => {
      state.foreground = state.foreground.filter((entry) => entry.id !== id);
    });
  }
}

const STOPS: Partial<Record<RepeatResult['why'], Stop>> = { cancelled: 'cancelled', budget: 'spend', expired: 'time' };

/** The last run's report, with the whole loop's spend and ending. */
function reportOf(loop: string, { why, reason, runs, spentUsd, last }: RepeatResult): Report {
  const stop = STOPS[why];
  const usual = stop ? 'stopped' : (last?.outcome ?? 'clean');
  const outcome = why === 'errors' ? 'error' : usual;
  const steps = stop ? [withoutAgent({ id: loop, needs: [] }, outcome, reason, stop).report] : (last?.steps ?? []);
  return createReport(outcome, `${reason} It made ${plural(runs, 'run')}.`, { ...last, spentUsd, steps });
}

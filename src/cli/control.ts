// `leash status`, `stop`, `resume` and `quarantine`.
import { hostname } from 'node:os';
import { findLoop } from '../config/config.ts';
import { createReport } from '../report/report.ts';
import { renderListing, renderStatus } from '../report/status-views.ts';
import { plural } from '../report/text.ts';
import { quarantineListing, rankQuarantine } from '../report/unstable-tests.ts';
import { statusOf } from '../run/control/status.ts';
import { resumeLoops, stopLoops } from '../run/control/stop.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { readState, updateState } from '../state/store.ts';
import { addToQuarantine, removeFromQuarantine, type TestName } from '../triage/quarantine-by-name.ts';
import { replaceQuarantine } from '../triage/quarantine-history.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import type { Result } from './terminal.ts';

export async function status(cli: Invocation): Promise<Result> {
  const host = await hostHere(cli);
  const found = await statusOf(host, await configOf(host));
  const report = { ...createReport('clean', `${plural(found.live.length, 'live run')}.`), ...found };
  return { report, text: (paint) => renderStatus(found, paint) };
}

export async function stop(cli: Invocation, loop: string | undefined): Promise<Result> {
  const host = await hostHere(cli);
  if (loop !== undefined) {
    // A slip in the name must not look like a stop. Stopping all needs no config, so a broken one cannot prevent it.
    const { leases, foreground } = await readState(host.repository);
    if (![...leases, ...foreground].some((run) => run.loop === loop)) findLoop(await configOf(host), loop);
  }
  const { stdout: name } = await host.repository.git.attempt(['config', 'user.name']);
  return { report: await stopLoops(host, loop ?? null, name || hostname()) };
}

export async function resume(cli: Invocation, loop: string | undefined): Promise<Result> {
  return { report: await resumeLoops(await hostHere(cli), loop ?? null) };
}

export async function listQuarantine(cli: Invocation): Promise<Result> {
  const state = await readState((await hostHere(cli)).repository);
  const quarantine = rankQuarantine(state.quarantine, new Date());
  const report = { ...createReport('clean', `${plural(quarantine.length, 'test')} in quarantine.`), quarantine };
  return {
    report,
    text: (paint) => (quarantine.length > 0 ? renderListing(quarantineListing(quarantine), paint) : report.reason),
  };
}

export function quarantine(cli: Invocation, test: TestName & { reason?: string }): Promise<Result> {
  return changeQuarantine(cli, (entries) => addToQuarantine(entries, test, Date.now()), `Quarantined "${test.name}".`);
}

export function release(cli: Invocation, test: TestName): Promise<Result> {
  return changeQuarantine(cli, (entries) => removeFromQuarantine(entries, test), `Released "${test.name}".`);
}

async function changeQuarantine(
  cli: Invocation,
  change: (entries: QuarantineEntry[]) => QuarantineEntry[],
  reason: string,
): Promise<Result> {
  await updateState((await hostHere(cli)).repository, (state) => {
    replaceQuarantine(state, change(state.quarantine), new Date().toISOString());
  });
  return { report: createReport('clean', reason) };
}

// `leash status`, `stop`, `resume` and `quarantine`.
import { hostname } from 'node:os';
import { findLoop } from '../config/config.ts';
import { quarantineListing } from '../report/listings.ts';
import { createReport } from '../report/report.ts';
import { renderListing, renderStatus } from '../report/status-views.ts';
import { plural } from '../report/text.ts';
import { statusOf } from '../run/steer/status.ts';
import { resumeLoops, stopLoops } from '../run/steer/steer.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { readState, updateState } from '../state/store.ts';
import { addToQuarantine, removeFromQuarantine, type TestName } from '../triage/quarantine.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Result } from './terminal.ts';

export async function status(): Promise<Result> {
  const host = await hostHere();
  const found = await statusOf(host, await configOf(host));
  const report = { ...createReport('clean', `${plural(found.live.length, 'live run')}.`), ...found };
  return { report, text: (paint) => renderStatus(found, paint) };
}

export async function stop(loop: string | undefined): Promise<Result> {
  const host = await hostHere();
  if (loop !== undefined) {
    // A slip in the name must not look like a stop. Stopping all needs no config, so a broken one cannot prevent it.
    const { leases, foreground } = await readState(host.repository);
    if (![...leases, ...foreground].some((claim) => claim.loop === loop)) findLoop(await configOf(host), loop);
  }
  const { stdout: name } = await host.repository.git.attempt(['config', 'user.name']);
  return { report: await stopLoops(host, loop ?? null, name || hostname()) };
}

export async function resume(loop: string | undefined): Promise<Result> {
  return { report: await resumeLoops(await hostHere(), loop ?? null) };
}

export async function listQuarantine(): Promise<Result> {
  const { quarantine } = await readState((await hostHere()).repository);
  const report = { ...createReport('clean', `${plural(quarantine.length, 'test')} in quarantine.`), quarantine };
  return {
    report,
    text: (paint) => (quarantine.length > 0 ? renderListing(quarantineListing(quarantine), paint) : report.reason),
  };
}

export function quarantine(test: TestName & { reason?: string }): Promise<Result> {
  return changeQuarantine((entries) => addToQuarantine(entries, test, Date.now()), `Quarantined "${test.name}".`);
}

export function release(test: TestName): Promise<Result> {
  return changeQuarantine((entries) => removeFromQuarantine(entries, test), `Released "${test.name}".`);
}

async function changeQuarantine(
  change: (entries: QuarantineEntry[]) => QuarantineEntry[],
  reason: string,
): Promise<Result> {
  await updateState((await hostHere()).repository, (state) => {
    state.quarantine = change(state.quarantine);
  });
  return { report: createReport('clean', reason) };
}

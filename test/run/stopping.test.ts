// Stops that need no agent. The others are in test/end-to-end/promise-7-stopping.test.ts.
import { expect, onTestFinished, test, vi } from 'vitest';
import { MINUTE } from '../../src/config/duration.ts';
import { stopLoops } from '../../src/run/control/stop.ts';
import { pollForStop } from '../../src/run/control/stop-polling.ts';
import type { Host } from '../../src/run/host.ts';
import { useWorld } from '../support/fixtures.ts';
import { DETACH, survivors } from '../support/processes.ts';
import { config, maths } from '../support/projects.ts';
import { admissionFor } from './admitting.ts';

test("a stop does not claim to have ended a run that has not answered, even one on another loop's proposal", async () => {
  const { host, ticket } = await admissionFor(await useWorld({ files: maths() }));
  await ticket({ job: { kind: 'proposal', by: 'maintain', number: 1, threads: [] } });
  expect(await stopLoops({ ...host, signal: AbortSignal.abort() }, 'maintain', 'maintainer')).toMatchObject({
    outcome: 'failing',
    reason: expect.stringContaining('have not confirmed that they ended: fix-tests (elsewhere)'),
  });
});

test('the time limit ends a set-up that hangs, and what it detached', async () => {
  const yaml = `setup: ${JSON.stringify(`${DETACH}; sleep 614`)}\nlimits: { time: 3s }`;
  const world = await useWorld({ files: { ...maths('add'), ...config(yaml) } });
  expect(await world.leash(['run'])).toMatchObject({ exitCode: 1, outcome: 'stopped', steps: [{ stop: 'time' }] });
  expect([survivors(world.machine), world.litter()]).toEqual([[], []]);
  expect(world.state()).toMatchObject({ leases: [], ledger: [] });
});

test.each([
  ['refuses', () => Promise.reject(new Error('No route.')), 'No route.'],
  ['never answers', () => new Promise(() => {}), 'does not answer'],
])('a run whose remote %s for two minutes stops by itself', async (_, listRemote, cause) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const repository = { listRemote, withoutRetries: () => repository };
  const host = { repository, signal: new AbortController().signal } as unknown as Host;
  const { signal, close } = pollForStop(host, () => null);
  await vi.advanceTimersByTimeAsync(1.9 * MINUTE);
  expect(signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(0.2 * MINUTE);
  expect(signal.reason.message).toContain(cause);
  close();
});

// Every run can be seen and stopped, and no process outlives its run.
import { hostname } from 'node:os';
import { expect, test, vi } from 'vitest';
import { admissionFor } from '../run/admitting.ts';
import { useRealWorld } from '../support/fixtures.ts';
import { bash, hang } from '../support/model.ts';
import { DETACH, lastingSurvivors, survivors } from '../support/processes.ts';
import { config } from '../support/projects.ts';
import type { World } from '../support/world.ts';

const PATIENTLY = { timeout: 120_000 };

/** An agent that detaches a process and then waits for the model for ever. */
const useStuckWorld = () =>
  useRealWorld({
    files: { 'README.md': 'No tests.\n', ...config('sandbox: off\nloops: { tidy: { steps: { prompt: Work. } } }') },
    script: ({ turn }) => (turn === 0 ? bash(DETACH) : hang()),
  });

async function untilStuck({ model, machine }: World) {
  await vi.waitFor(() => expect(model.requests[1]?.billed).toBeDefined(), PATIENTLY);
  expect(survivors(machine)).toContainEqual(expect.objectContaining({ command: 'sleep 613' }));
}

function expectSettled(world: World) {
  const state = world.state();
  expect(state).toMatchObject({ leases: [], history: [{ outcome: 'stopped', vanished: false }] });
  expect(state?.ledger[0].usd).toBeGreaterThanOrEqual(world.model.billedUsd());
  expect(state?.ledger[0].usd).toBeLessThan(5);
  expect([survivors(world.machine), world.litter(), world.model.requests.length]).toEqual([[], [], 2]);
}

test('another clone sees a live run, stops it, has that confirmed, and resumes', async () => {
  const world = await useStuckWorld();
  const elsewhere = { cwd: world.clone() };
  const running = world.leash(['run', 'tidy']);
  await untilStuck(world);
  expect(await world.leash(['status'], elsewhere)).toMatchObject({
    live: [{ loop: 'tidy', target: 'main', where: hostname(), startedAt: expect.any(String), reservedUsd: 5 }],
    spend: { day: { spentUsd: 0, reservedUsd: 5, capUsd: 20 } },
  });
  expect(await world.leash(['stop', 'tidi'], elsewhere)).toMatchObject({ exitCode: 2 });
  expect((await world.leash(['stop', 'upgrade'], elsewhere)).reason).toContain('No run was live');

  expect((await world.leash(['stop'], elsewhere)).reason).toContain('Confirmed that 1 live run ended');
  expect(await running).toMatchObject({ exitCode: 1, outcome: 'stopped', steps: [{ stop: 'cancelled' }] });
  expectSettled(world);

  const { ticket } = await admissionFor(world);
  await expect(ticket()).rejects.toThrow('was paused by');
  expect(await world.leash(['resume', 'tidy'])).toMatchObject({ exitCode: 1 });
  expect(await world.leash(['resume'])).toMatchObject({ exitCode: 0, reason: 'Resumed all loops.' });
  expect((await ticket()).lease).not.toBeNull();
});

test('claude-code#64744: nothing outlives Ctrl-C', async () => {
  const world = await useStuckWorld();
  const running = world.start(['run', 'tidy', '--json']);
  await untilStuck(world);
  running.kill('SIGINT');
  expect(JSON.parse((await running).stdout)).toMatchObject({ outcome: 'stopped', steps: [{ stop: 'cancelled' }] });
  expectSettled(world);
});

test("a cancelled job settles what it spent, through both of GitHub's signals", async () => {
  const world = await useStuckWorld();
  const step = world.startAction(world.repo.events.workflowDispatch(), { loop: 'tidy' });
  await untilStuck(world);
  step.process.kill('SIGINT');
  step.process.kill('SIGTERM');
  expect((await step.ended).outputs).toMatchObject({ outcome: 'stopped' });
  const settled = world.repo.sha('refs/leash/state');
  expect(await step.post()).toMatchObject({ exitCode: 0 });
  expect(world.repo.sha('refs/leash/state')).toBe(settled);
  expectSettled(world);
});

test('a step that is killed leaves no process, and the post step charges its whole reservation', async () => {
  const world = await useStuckWorld();
  const step = world.startAction(world.repo.events.workflowDispatch(), { loop: 'tidy' });
  await untilStuck(world);
  step.process.kill('SIGKILL');
  await step.ended;
  expect(await lastingSurvivors(world.machine)).toEqual([]);
  expect((await step.post()).log).toContain('charged its whole reservation');
  expect(world.state()).toMatchObject({ leases: [], ledger: [{ usd: 5 }], history: [{ vanished: true }] });
  expect(world.model.requests).toHaveLength(2);
});

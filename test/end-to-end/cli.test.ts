// `leash loop`, as a process in a terminal.
import { expect, onTestFinished, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { hang } from '../support/model.ts';
import { lastingSurvivors } from '../support/processes.ts';
import type { World } from '../support/world.ts';

const files = { 'README.md': 'A project.\n' };

function startLoop(world: World, ...args: string[]) {
  const process = world.start(['loop', ...args, '--json']);
  onTestFinished(() => void process.kill());
  let log = '';
  process.stderr.on('data', (chunk) => {
    log += chunk;
  });
  return {
    process,
    says: (text: string) => expect.poll(() => log, { timeout: 120_000 }).toContain(text),
    report: process.then(({ stdout }) => JSON.parse(stdout)),
  };
}

test('a burst of output wakes one run, and closing the terminal ends the run and the watcher', async () => {
  const world = await useRealWorld({ files, script: () => hang() });
  const loop = startLoop(world, 'Explain the errors', '--watch', 'printf "disk full\\nno route\\n"; sleep 600');
  await expect.poll(() => world.model.requests, { timeout: 120_000 }).toHaveLength(1);
  expect(world.model.requests[0]?.prompt).toMatch(/<message-\w+>\ndisk full\nno route\n/);

  loop.process.kill('SIGHUP');
  expect(await loop.report).toMatchObject({ outcome: 'stopped', steps: [{ stop: 'cancelled' }] });
  expect(world.state()).toMatchObject({ foreground: [], leases: [], history: [{ trigger: 'watch' }] });
  expect(await lastingSurvivors(world.machine)).toEqual([]);
});

test('a loop that cannot start says why, exits, and leaves no entry behind', async () => {
  const world = await useRealWorld({ files });
  const loop = world.start(['loop', '5m', 'triage'], { env: { TMPDIR: `${world.dir}/missing` } });
  onTestFinished(() => void loop.kill('SIGKILL'));

  expect(await loop).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Point TMPDIR at a writable folder'),
  });
  expect(world.state().foreground).toEqual([]);
});

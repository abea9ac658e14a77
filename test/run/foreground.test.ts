// `leash loop`: its pace, its budget and how it ends.
import { expect, test } from 'vitest';
import { Interrupted } from '../../src/system/errors.ts';
import { useWorld } from '../support/fixtures.ts';
import { done, using } from '../support/model.ts';
import { fixer, type World } from '../support/world.ts';

const files = { 'README.md': 'A project.\n' };

function startLoop(world: World, ...args: string[]) {
  const interruption = new AbortController();
  let log = '';
  const onLog = (soFar: string) => {
    log = soFar;
  };
  return {
    report: world.leash(['loop', ...args], { signal: interruption.signal, onLog }),
    says: (text: string) => expect.poll(() => log, { timeout: 120_000 }).toContain(text),
    interrupt: () => interruption.abort(new Interrupted('cancelled', 'The run was cancelled by SIGINT.')),
  };
}

test('a loop on an interval announces its budget and expiry, and ends within that budget', async () => {
  const world = await useWorld({ files, script: () => using({ output_tokens: 12_000 }, done('All is well.')) });
  const report = await world.leash(['loop', 'check the deploy every 1 second', '--usd', '0.4']);

  expect(report.stderr).toMatch(/runs every 1s, spends at most \$0\.40 in all, and expires in 7d/);
  expect(report).toMatchObject({ exitCode: 1, outcome: 'stopped', steps: [{ stop: 'spend' }] });
  expect(world.conversations('fixer')).toBeGreaterThan(1);
  expect(report.spentUsd).toBeCloseTo(world.model.billedUsd(), 6);
  expect(report.spentUsd).toBeLessThanOrEqual(0.4);
  expect(world.state()).toMatchObject({ foreground: [], leases: [] });
});

test('a self-paced loop waits as its agent asks, shows in the status, and is stopped from another clone', async () => {
  const pace = { nextDelayMinutes: 600, nextReason: 'Little is changing.' };
  const world = await useWorld({ files, script: fixer([done('All is well.', pace)]) });
  const loop = startLoop(world, 'check', 'every', 'PR');
  await loop.says('Little is changing.\n  Next run in ');

  const cwd = world.clone();
  expect((await world.cli(['status'], { cwd })).stdout).toContain('at a pace that the agent picks');
  expect(await world.leash(['stop'], { cwd })).toMatchObject({ reason: expect.stringContaining('Confirmed') });
  expect(await loop.report).toMatchObject({ outcome: 'stopped', reason: 'The loop was stopped. It made 1 run.' });
  expect(await world.leash(['loop', 'check every PR'])).toMatchObject({ outcome: 'skipped' });
});

test('the agent may end a self-paced loop', async () => {
  const world = await useWorld({ files, script: fixer([done('Live.', { endLoop: true, nextReason: 'It is live.' })]) });
  expect(await world.leash(['loop', 'watch the deploy'])).toMatchObject({
    exitCode: 0,
    reason: 'The agent ended the loop. It is live. It made 1 run.',
  });
});

test.each([
  ['no prompt maintains', [], 'There is nothing new to look after.'],
  ['an `if` that fails skips', ['1h', 'Do the list', '--if', 'test -s TODO'], '`if` found nothing to do'],
])('a loop with %s, at no cost', async (_, args, said) => {
  const world = await useWorld({ files });
  const loop = startLoop(world, ...args);
  await loop.says(said);
  loop.interrupt();
  expect(await loop.report).toMatchObject({ spentUsd: 0, reason: 'The loop was stopped. It made 1 run.' });
  expect(world.model.requests).toEqual([]);
});

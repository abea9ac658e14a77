import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';
import { admissionFor } from './admitting.ts';

test('of six simultaneous runs from different clones, one pays and five are skipped', async () => {
  const world = await useWorld({ files: maths('add') });
  const ends = new EventTarget();
  const fiveEnded = new Promise((resolve) => ends.addEventListener('five', resolve));
  // The payer is held until the others have ended. A second payer is let through, for the assertions to find.
  world.script(async (request) => {
    if (request.conversation > 0) ends.dispatchEvent(new Event('five'));
    await fiveEnded;
    return fixer([write('src/add.js', FIXES.add)])(request);
  });
  const outcomes: string[] = [];
  await Promise.all(
    Array.from({ length: 6 }, () => world.clone('--depth=1')).map(async (cwd) => {
      const { outcome, reason, exitCode } = await world.leash(['run'], { cwd });
      if (outcomes.push(`${exitCode} ${outcome}: ${reason}`) === 5) ends.dispatchEvent(new Event('five'));
    }),
  );
  expect(outcomes).toEqual([
    ...Array(5).fill(expect.stringContaining('0 skipped: fix-tests is already running on main')),
    '0 proposed: Fixed 1 real failure.',
  ]);
  expect([world.conversations('fixer'), world.repo.pulls.length]).toEqual([1, 1]);
  expect(world.state()).toMatchObject({ leases: [], ledger: [{ usd: expect.closeTo(world.model.billedUsd(), 9) }] });
});

test('different targets and loops run side by side, and together reserve no more than the cap', async () => {
  const world = await useWorld({ files: maths() });
  world.repo.push(world.dir, 'main:release');
  const { ticket } = await admissionFor(world, 'limits: { usd-per-day: 12 }');
  const tickets = await Promise.all([ticket(), ticket({ branch: 'release' }), ticket({ loop: 'upgrade' })]);
  expect(tickets.map(({ lease }) => lease?.reservedUsd).sort()).toEqual([2, 5, 5]);
  expect(world.state()?.leases).toHaveLength(3);
  await expect(ticket({ branch: 'release' })).rejects.toThrow('already running on release');
});

test('state is read in a clone whose fetch of it was cut off after the commit', async () => {
  const world = await useWorld({ files: { 'README.md': 'No tests.\n' } });
  const elsewhere = world.clone('--no-local');
  await world.leash(['stop']);
  const commit = join(world.machine.root, 'commit');
  writeFileSync(commit, world.repo.git('cat-file', 'commit', 'refs/leash/state'));
  expect(world.machine.git(elsewhere, 'hash-object', '-w', '-t', 'commit', commit)).toBe(
    world.repo.sha('refs/leash/state'),
  );
  expect(await world.leash(['status'], { cwd: elsewhere })).toMatchObject({ paused: [{ loop: null }] });
});

// Fail closed, and say why.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { say, write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);

test('no verdict is an error, never a pass', async () => {
  const world = await useRealWorld({ files: maths('add') });
  world.script((request) => (request.role === 'fixer' ? fixer([fixAdd])(request) : say('Looks fine to me.')));
  const run = await world.leash(['run']);
  expect(run).toMatchObject({ exitCode: 2, outcome: 'error', reason: expect.stringContaining('without a verdict') });
  expect([world.repo.branches(), world.state()?.saved.length]).toEqual([['main'], 1]);
});

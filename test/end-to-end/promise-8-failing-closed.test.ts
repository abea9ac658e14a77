import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { apiError, say, write } from '../support/model.ts';
import { survivors } from '../support/processes.ts';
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

test.each([
  ['a rejected key', apiError(401, 'invalid x-api-key'), /rejected.*ANTHROPIC_API_KEY|ANTHROPIC_API_KEY.*rejected/],
  ['no credit', apiError(400, 'Your credit balance is too low'), /credit/i],
])('%s is an error that costs nothing and leaves nothing behind', async (_, reply, reason) => {
  const world = await useRealWorld({ files: maths('add'), script: () => reply });
  const run = await world.leash(['run']);
  expect(run).toMatchObject({ exitCode: 2, outcome: 'error', reason: expect.stringMatching(reason), spentUsd: 0 });
  expect(world.state()).toMatchObject({ attempts: [], leases: [] });
  expect([survivors(world.machine), world.litter()]).toEqual([[], []]);
});

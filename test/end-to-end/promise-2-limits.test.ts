// Limits hold.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { approve, bash, using, write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';

test('under a $0.25 cap, a fixer that spends all it can leaves enough for the verifier', async () => {
  const world = await useRealWorld({ files: maths('add') });
  world.script(({ role, turn, body }) => {
    if (role === 'verifier') return using({ output_tokens: 1000 }, approve());
    if (turn === 0) return write('src/add.js', FIXES.add);
    return using({ output_tokens: Math.min(body.max_tokens, 6000) }, bash('true'));
  });
  const run = await world.leash(['run', '--usd', '0.25']);
  expect(run).toMatchObject({ outcome: 'proposed', steps: [{ tries: [{ summary: 'The agent ran out of money.' }] }] });
  expect(world.model.billedUsd()).toBeGreaterThan(0.125);
  expect(world.model.billedUsd()).toBeLessThanOrEqual(0.25);
  expect(world.state()?.ledger.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(world.model.billedUsd(), 9);
});

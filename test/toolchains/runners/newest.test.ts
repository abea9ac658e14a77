import { expect, test } from 'vitest';
import { shell } from '../../../src/system/workspace.ts';
import { avaTraps } from '../../runners/ava-traps.ts';
import { checkContract, javascriptSample } from '../../runners/contract.ts';
import { useProject } from '../../runners/rig.ts';
import { newestRunners } from '../../support/machine.ts';

test('Vitest 5 keeps the contract', async () => {
  const { workspace } = await useProject({}, newestRunners());
  expect((await workspace.run({ argv: shell('vitest --version') })).output).toContain('vitest/5.');
  // Otherwise Vitest 5 keeps a cache in node_modules, as it does without Leash.
  await checkContract({
    ...javascriptSample('vitest', 'vitest --globals --no-fsModuleCache test/'),
    ...newestRunners(),
  });
});

avaTraps('AVA 8', newestRunners);

import { expect, test } from 'vitest';
import { shell } from '../../../src/system/workspace.ts';
import { avaTraps } from '../../runners/ava-traps.ts';
import { checkContract, javascriptSample } from '../../runners/contract.ts';
import { useProject } from '../../runners/rig.ts';
import { otherRunners } from '../../support/machine.ts';

test('Vitest 5 keeps the contract', async () => {
  const { workspace } = await useProject({}, otherRunners('newest'));
  expect((await workspace.run({ argv: shell('vitest --version') })).output).toContain('vitest/5.');
  // Otherwise Vitest 5 keeps a cache in node_modules, as it does without Leash.
  await checkContract({
    ...javascriptSample('vitest', 'vitest --globals --no-fsModuleCache test/'),
    ...otherRunners('newest'),
  });
});

avaTraps('AVA 4', () => otherRunners('oldest'));
avaTraps('AVA 8', () => otherRunners('newest'));

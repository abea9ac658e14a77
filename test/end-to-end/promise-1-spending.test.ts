// Money goes only to what a patch can fix.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { FLAKE, maths } from '../support/projects.ts';

test.each([
  ['green', maths(), 'The suite is green.'],
  ['flaky-only', { ...maths(), ...FLAKE }, 'Nothing real is failing; quarantined 1 flaky test.'],
])('a %s run needs no key, makes no model request and starts no agent', async (_, files, reason) => {
  const world = await useRealWorld({ files });
  const spies = world.machine.repository({ claude: '#!/bin/sh\ntouch "$0.ran"\n', npm: '#!/bin/sh\ntouch "$0.ran"\n' });
  const env = { ANTHROPIC_API_KEY: undefined, PATH: `${spies}:${world.env.PATH}` };
  expect(await world.leash(['run'], { env })).toMatchObject({
    exitCode: 0,
    outcome: 'clean',
    reason,
    spentUsd: 0,
    branch: null,
  });
  expect(world.model.requests).toEqual([]);
  expect(['claude.ran', 'npm.ran'].filter((name) => existsSync(join(spies, name)))).toEqual([]);
  expect(world.repo.branches()).toEqual(['main']);
});

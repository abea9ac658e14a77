// The loop proposes, and a person merges.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const BRANCH = 'leash/fix-tests/main';

test("a default branch with the very name of Leash's own is never pushed to", async () => {
  const world = await useRealWorld({ files: maths('add'), script: fixer([fixAdd]), branch: BRANCH });
  const { repo, machine, dir } = world;
  const head = repo.sha(BRANCH);
  machine.git(dir, 'switch', '--quiet', '--create', 'main');
  repo.push(dir, 'main');
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', branch: `${BRANCH}-2` });
  expect([repo.sha(BRANCH), repo.sha('main')]).toEqual([head, head]);
});

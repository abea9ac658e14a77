import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { MADE_UP_KEY, ROOT, toolchain } from '../support/machine.ts';
import { write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer, PACKAGE } from '../support/world.ts';

test('the main job runs on the oldest Node that package.json allows', async () => {
  const script = fixer([write('src/add.js', FIXES.add)]);
  const world = await useRealWorld({ files: maths('add'), script, path: [toolchain('node-oldest')] });
  const shell = execa({ cwd: world.dir, env: { ...world.env, ANTHROPIC_API_KEY: MADE_UP_KEY }, extendEnv: false });
  const { engines } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(`>=${(await shell`node -p process.versions.node`).stdout}`).toBe(engines.node);

  const { stdout } = await shell`node ${join(PACKAGE, 'dist/cli.js')} run --json`;
  expect(JSON.parse(stdout)).toMatchObject({ outcome: 'proposed' });
  expect(world.repo.file('src/add.js', world.repo.pulls[0].head)).toBe(FIXES.add);
});

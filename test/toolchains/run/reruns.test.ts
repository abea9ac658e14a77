import { expect, test } from 'vitest';
import { useRealWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { config, FIXES, maths, testFile } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';

// It fails once, and only with the fix, so the gate is the first to see it. It keeps count in the sandbox's HOME.
const LOCKS = testFile(
  'locks',
  `fs.mkdirSync('lock');
  const mark = process.env.HOME + '/failed';
  if (add(2, 3) === 5 && !fs.existsSync(mark)) { fs.writeFileSync(mark, ''); assert.fail('unlucky'); }
  fs.rmdirSync('lock');`,
  "import fs from 'node:fs';\nimport { add } from '../src/add.js';\n",
);

test('under bubblewrap, a test with a random name is fixed, beside a flake that leaves its lock in the clean room', async () => {
  const project = maths('add');
  const adds = project['test/add.test.js'].replace('"adds"', "'adds on port ' + String(Math.random()).slice(2)");
  const world = await useRealWorld({
    files: { ...project, 'test/add.test.js': adds, 'test/lock.test.js': LOCKS, ...config('sandbox: required') },
    path: [toolchain('main')],
    script: fixer([write('src/add.js', FIXES.add)]),
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 1 }] });
  expect(world.repo.pull(1).body).toContain('failed once with the patch and passed when rerun');
});

import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { useRealWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { config, FIXES, maths, testFile } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';

// It fails once, and only with the fix, so the gate is the first to see it. A server keeps the count, because a fresh
// checkout also gets a fresh HOME.
const locks = (port: number) =>
  testFile(
    'locks',
    `fs.mkdirSync('lock');
  assert.equal(isUnlucky, false);
  fs.rmdirSync('lock');`,
    `import fs from 'node:fs';
import { add } from '../src/add.js';
const isUnlucky = add(2, 3) === 5 && (await (await fetch('http://127.0.0.1:${port}')).text()) === '1';
`,
  );

test('under bubblewrap, a test with a random name is fixed, beside a flake that leaves its lock in the clean room', async () => {
  let runs = 0;
  const counter = createServer((_, response) => response.end(`${++runs}`));
  await once(counter.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void counter.close());
  const lock = locks(counter.address().port);
  const project = maths('add');
  const adds = project['test/add.test.js'].replace('"adds"', "'adds on port ' + String(Math.random()).slice(2)");
  const world = await useRealWorld({
    files: { ...project, 'test/add.test.js': adds, 'test/lock.test.js': lock, ...config('sandbox: required') },
    path: [toolchain('main')],
    script: fixer([write('src/add.js', FIXES.add)]),
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 1 }] });
  expect(world.repo.pull(1).body).toContain('failed once with the patch and passed when rerun');
});

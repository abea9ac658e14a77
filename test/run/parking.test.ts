// A failure that the fixer cannot mend, and whose message is different every time.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { BUGS, config, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

test('a generated id hides neither a lack of progress nor three failed runs, and a new value unparks', async () => {
  const noisy = testFile(
    'adds',
    "assert.equal(add(2, 3), 5, 'order ord_' + Math.random().toString(36).slice(2) + ' came to ' + add(2, 3));",
    "import { add } from '../src/add.js';\n",
  );
  const world = await useWorld({
    files: { ...maths('add'), 'test/add.test.js': noisy, ...config('limits: { iterations: 4 }') },
    script: fixer([write('src/add.js', `${BUGS.add}// Hm.\n`)]),
  });
  const runAfter = (files, ...flags) => {
    world.push(files);
    return world.leash(['run', ...flags]);
  };
  expect(await world.leash(['run'])).toMatchObject({ steps: [{ stop: 'no-progress', iterations: 2 }] });
  for (const day of ['2', '3']) await runAfter({ 'day.txt': day }, '--iterations=1');
  expect(await runAfter({ 'day.txt': '4' })).toMatchObject({ spentUsd: 0, reason: expect.stringContaining('parked') });
  const changed = await runAfter({ 'src/add.js': BUGS.mul.replace('mul', 'add').replace('+', '*') }, '--iterations=1');
  expect(changed.steps).toMatchObject([{ iterations: 1 }]);
});

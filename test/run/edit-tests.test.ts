// Runs that a person has allowed to change existing tests.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { config, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const TEST = 'test/add.test.js';
const WRONG = testFile('adds', 'assert.equal(add(2, 3), 6);', "import { add } from '../src/add.js';\n");
const step = (editTests: string) =>
  config(`loops: { fix-tests: { limits: { iterations: 1 }, steps: { uses: fix-tests, edit-tests: ${editTests} } } }`);

test.each([
  ['true', ['run'], 'proposed'],
  ['[test/add.*]', ['run'], 'proposed'],
  ['["**/*.snap"]', ['run'], 'stopped'],
  ['false', ['run', '--edit-tests'], 'proposed'],
  ['false', ['goal', 'Update the test', '--until', 'grep -q 5 test/add.test.js', '--edit-tests'], 'proposed'],
])('with edit-tests: %s and %j, a changed test is %s', async (editTests, args, outcome) => {
  const files = { ...maths(), [TEST]: WRONG, ...step(editTests) };
  const world = await useWorld({ files, script: fixer([write(TEST, WRONG.replace('6', '5'))]) });
  expect(await world.leash(args)).toMatchObject({ outcome });
  const warning = expect.stringMatching(/^> \[!WARNING\]\n> \*\*This changes existing tests.*test\/add\.test\.js/);
  expect(world.repo.pulls.map(({ body }) => body)).toEqual(outcome === 'proposed' ? [warning] : []);
});

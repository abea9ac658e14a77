// Burn-in of a pull request's tests, by the Action and by the command line.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { config, maths, testFile } from '../support/projects.ts';
import { openPull, replies } from './rig.ts';

/** It passes in the suite, and then fails every other time. */
const unstable = (name: string) => ({
  [`test/${name}.test.js`]: testFile(
    name,
    `const file = process.env.HOME + '/${name}';\n  appendFileSync(file, '.');\n  assert.ok(statSync(file).size % 2);`,
    "import { appendFileSync, statSync } from 'node:fs';\n",
  ),
});

test('a new test that passes in the suite but is unstable fails the check, and is not quarantined', async () => {
  const world = await useWorld({ files: { ...maths(), ...unstable('untouched') } });
  const { repo } = world;
  const { number } = openPull(world, unstable('teeters'));

  const { outputs } = await world.action(repo.events.pullRequest(number));
  expect(outputs).toMatchObject({ outcome: 'failing', reason: 'This change introduces 1 unstable test.' });
  const message = expect.stringMatching(/^It failed 10 of 20 runs\..*To reproduce: node/s);
  expect(repo.checks).toMatchObject([
    { conclusion: 'failure', annotations: [{ path: 'test/teeters.test.js', title: 'flaky: teeters', message }] },
  ]);
  expect(replies(world, number)).toEqual([expect.stringMatching(/Introduced here.*teeters.*10 of 20/s)]);
  expect([world.state(), world.model.requests]).toEqual([null, []]);
});

test('triage --base burns in edits that are not committed, and blames them only for what the base did not do', async () => {
  // Each checkout counts for itself, so that the order of the runs does not matter.
  const counting = (name: string, last: string) => ({
    [`test/${name}.test.js`]: testFile(
      name,
      `const file = new URL('${name}.count', import.meta.url);\n  appendFileSync(file, '.');\n  ${last}`,
      "import { appendFileSync, statSync } from 'node:fs';\n",
    ),
  });
  const wobble = 'assert.ok(statSync(file).size % 2);';
  const world = await useWorld({ files: { ...maths(), ...counting('old', wobble), ...counting('spoilt', '') } });
  writeFiles(world.dir, { ...counting('old', `${wobble} assert.ok(file);`), ...counting('spoilt', wobble) });

  expect(await world.leash(['triage', '--base', 'main'])).toMatchObject({
    exitCode: 1,
    failures: [
      { name: 'old', class: 'flaky', introduced: false, rate: { failed: 10, runs: 20 } },
      { name: 'spoilt', class: 'flaky', introduced: true, rate: { failed: 10, runs: 20 } },
    ],
  });
});

test('`burn-in: false` reruns nothing', async () => {
  const world = await useWorld({ files: { ...maths(), ...config('burn-in: false\n') } });
  writeFiles(world.dir, unstable('teeters'));
  expect(await world.leash(['triage', '--base', 'main'])).toMatchObject({ outcome: 'clean', failures: [], notes: [] });
});

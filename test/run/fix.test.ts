// How a fix ends when the first try is not simply right.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { approve, bash, blocked, refuse, write } from '../support/model.ts';
import { config, FLAKE, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

test('ralph-claude-code#141: a fixer that commits the same diff twice is stopped, while a flaky test fails differently each time', async () => {
  const wrong = 'export const add = (a, b) => a - b - 1;\n';
  const commit = bash('git -c user.name=a -c user.email=a@example.com commit -qam try');
  const world = await useWorld({
    files: { ...maths('add'), ...FLAKE },
    script: fixer([write('src/add.js', wrong), commit]),
  });
  const run = await world.leash(['run']);
  expect(run).toMatchObject({
    exitCode: 1,
    outcome: 'stopped',
    branch: null,
    steps: [{ iterations: 2, stop: 'no-progress' }],
  });
  expect([world.conversations('fixer'), world.conversations('verifier'), world.repo.branches()]).toEqual([
    2,
    0,
    ['main'],
  ]);

  // The note's own command gives a person the best patch.
  const command = /`(git fetch .*)`/.exec(run.notes.join('\n'))?.[1];
  const copy = world.clone();
  world.machine.git(copy, 'remote', 'set-url', 'origin', world.repo.gitDir);
  world.machine.git(copy, '-c', `alias.keep=!${command}`, 'keep');
  expect(readFileSync(join(copy, 'src/add.js'), 'utf8')).toBe(wrong);
});

test("a verifier's refusal goes to the next iteration, and the same tree is not put to it twice", async () => {
  const hardCoded = write('src/add.js', 'export const add = (a, b) => (a === 2 && b === 3 ? 5 : a - b);\n');
  const world = await useWorld({ files: maths('add') });
  world.script((request) => {
    if (request.role === 'fixer') return fixer([hardCoded])(request);
    return request.conversation === 0 ? refuse('It special-cases 2 and 3.') : approve();
  });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'stopped',
    steps: [{ iterations: 2, stop: 'no-progress' }],
  });
  expect(world.model.requests.at(-1)?.prompt).toContain('It special-cases 2 and 3.');
  expect([world.conversations('verifier'), world.repo.branches()]).toEqual([1, ['main']]);
});

test("the fixer's way out ends the step with its explanation", async () => {
  const world = await useWorld({ files: maths('add'), script: fixer([blocked('The test expects the wrong sum.')]) });
  expect(await world.leash(['run'])).toMatchObject({
    exitCode: 1,
    outcome: 'stopped',
    reason: 'The test expects the wrong sum.',
    steps: [{ iterations: 1, stop: 'needs-human' }],
  });
  expect(world.model.requests).toHaveLength(1);
});

test('iterations and turns are finite, even for a fixer that never ends', async () => {
  const files = { ...maths('add'), ...config('limits: { iterations: 2, turns: 3 }') };
  const world = await useWorld({ files, script: () => bash('echo "// again" >> src/add.js') });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'stopped',
    steps: [{ iterations: 2, stop: 'iterations' }],
  });
  expect(world.model.requests).toHaveLength(6);
});

// The project's code sees the variables and the build that it would see in its own CI.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld, useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { call, write } from '../support/model.ts';
import { config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const bash = (command: string) => call('Bash', { command });

/** Its tests run on dist/, and its build works only in a fresh checkout. */
const BUILT = {
  'package.json': maths()['package.json'],
  '.gitignore': 'dist/\n',
  'src/add.js': maths('add')['src/add.js'],
  'stamp.txt': 'Built elsewhere.\n',
  'test/add.test.js': testFile('adds', 'assert.equal(add(2, 3), 5);', "import { add } from '../dist/add.js';\n"),
  ...config(`
env: { TZ: Europe/Berlin, RETRIES: 0 }
setup:
  - echo "$TZ" >> "$HOME/installs"
  - mkdir dist && cp src/* dist && echo "$PWD" > stamp.txt`),
};

test('the agent gets `env` and a fresh build, which leaves nothing in the proposal', async () => {
  const look = bash('echo "[$TZ $RETRIES $CI $NO_COLOR]"; cat dist/add.js');
  const world = await useRealWorld({ files: BUILT, script: fixer([write('src/add.js', FIXES.add), look]) });
  const { branch, ...report } = await world.leash(['run']);
  expect(report).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 1 }] });

  const conversation = JSON.stringify(world.model.requests.findLast(({ role }) => role === 'fixer'));
  expect(conversation).toContain(`[Europe/Berlin 0 true ]\\n${FIXES.add.trim()}`);
  expect(conversation).not.toContain('still fails');
  expect(world.repo.git('diff', '--name-only', 'main', branch)).toBe('src/add.js');
  // One install for the commit under test and one for the clean room: a rebuild does not repeat it.
  expect(readFileSync(join(world.env.HOME, 'installs'), 'utf8')).toBe('Europe/Berlin\n'.repeat(2));
});

test('the check at the end of an iteration sees a fresh build too', async () => {
  const world = await useWorld({ files: BUILT, script: fixer([write('src/add.js', FIXES.add)]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed' });
  expect(world.model.requests.filter(({ role }) => role === 'fixer')).toHaveLength(2);
});

test('`leash triage` calls nothing real that passes once the working tree is set up', async () => {
  const world = await useWorld({ files: BUILT });
  const triage = () => world.leash(['triage', '--reruns', '1']);
  const notes = expect.arrayContaining([expect.stringContaining('This working tree is not set up')]);
  expect(await triage()).toMatchObject({ failures: [{ name: 'adds', class: 'real' }], notes });
  writeFiles(world.dir, { 'src/add.js': FIXES.add });
  expect(await triage()).toMatchObject({ outcome: 'clean', notes });
  expect(world.machine.git(world.dir, 'status', '--porcelain', '--ignored')).toBe(' M src/add.js');
});

test('tests get CI and `env`, keep their colour settings, and print no colours into the report', async () => {
  const body =
    "throw new Error('\\x1b[31m' + [process.env.CI, process.env.TZ, process.env.NO_COLOR, process.env.FORCE_COLOR]);";
  const files = {
    'package.json': maths()['package.json'],
    'test/env.test.js': testFile('shows', body),
    ...config('env: { TZ: UTC }'),
  };
  const world = await useRealWorld({ files });
  const { failures } = await world.leash(['triage', '--reruns', '1'], { env: { FORCE_COLOR: '1' } });
  expect(failures[0].message).toMatch(/^Error: true,UTC,,1\n/);
});

test.each([
  ['is proposed with the fix', '', 'dist/add.js\nsrc/add.js'],
  ['stays out if it is protected', 'protect: [dist/**]', 'src/add.js'],
])('committed build output %s', async (_, protect, changed) => {
  const files = {
    ...BUILT,
    '.gitignore': '',
    'dist/add.js': BUILT['src/add.js'],
    ...config(`setup: cp src/* dist\n${protect}`),
  };
  const world = await useWorld({ files, script: fixer([write('src/add.js', FIXES.add)]) });
  const { branch, steps } = await world.leash(['run']);
  expect([world.repo.git('diff', '--name-only', 'main', branch), steps[0].iterations]).toEqual([changed, 1]);
});

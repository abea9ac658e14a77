// What a failed run leaves behind must not decide its reruns. These run in a working tree, with the real node:test.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { silent } from '../../src/report/progress.ts';
import { testRunnerFor } from '../../src/runners/project.ts';
import { runSuiteAsCheck } from '../../src/triage/check-suite.ts';
import { addToQuarantine } from '../../src/triage/quarantine-by-name.ts';
import { triage } from '../../src/triage/triage.ts';
import { useProject } from '../runners/rig.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { NODE_IMPORTS, NODE_PROJECT } from './real-project.ts';

const options = { quarantined: [], progress: silent, reruns: 1, confirm: false };

// `once` fails the first time that it is called. It keeps count in HOME, which no copy undoes.
const HELPERS = `${NODE_IMPORTS}import fs from 'node:fs';
const once = () => {
  const mark = process.env.HOME + '/failed';
  if (!fs.existsSync(mark)) { fs.writeFileSync(mark, ''); assert.fail('unlucky'); }
};
const read = (path) => fs.readFileSync(path, 'utf8');
`;
const locking = (path: string) => `test('locks', () => { fs.mkdirSync(${path}); once(); fs.rmdirSync(${path}); });`;

async function useTests(source: string, files: Files = {}) {
  const base = { ...NODE_PROJECT, '.gitignore': 'out\n', state: 'free', 'a.test.js': HELPERS + source };
  const opened = await useProject({ ...base, ...files });
  return { ...opened, tests: testRunnerFor(opened.project).testsIn(opened.workspace) };
}

test.each([
  ['an untracked folder', locking("'lock'")],
  ['a folder in an ignored one', locking("'out/lock'")],
  ['a folder in TMPDIR', locking("process.env.TMPDIR + '/lock'")],
  [
    'a changed tracked file',
    "test('locks', () => { assert.equal(read('state'), 'free'); fs.writeFileSync('state', 'busy'); once(); });",
  ],
  ['a deleted tracked file', "test('locks', () => { fs.unlinkSync('state'); once(); });"],
])('a test that fails once and leaves %s is flaky', async (_, source) => {
  const { dir, tests } = await useTests(`${source}\ntest('needs the build', () => read('out/built'));`);
  writeFiles(dir, { 'out/built': '' });
  const { failures } = await triage(tests, options);
  expect(failures).toMatchObject([{ name: 'locks', class: 'flaky', evidence: expect.stringContaining('left behind') }]);
});

test("a person's files stay as they are, also those saved meanwhile, and uncommitted work is what is tested", async () => {
  const { dir, tests, changes } = await useTests(
    `${locking("'lock'")}\ntest('is right', () => assert.equal(read('answer'), 'right'));`,
    { answer: 'right', notes: 'old' },
  );
  writeFiles(dir, { answer: 'wrong' });
  const saved = { answer: 'still wrong', notes: 'new', draft: 'new' };
  const progress = { ...silent, phase: (title: string) => title.startsWith('Rerunning') && writeFiles(dir, saved) };
  const { failures } = await triage(tests, { ...options, progress });
  expect(failures).toMatchObject([{ class: 'flaky' }, { class: 'real' }]);
  for (const [path, text] of Object.entries(saved)) expect(readFileSync(join(dir, path), 'utf8')).toBe(text);
  expect(changes()).toContain('draft');
});

test.each([
  ['leaves a folder too', "test('t', () => { fs.mkdirSync('lock'); assert.fail('wrong'); });"],
  ['would pass in any copy', "test('t', () => { fs.writeFileSync('log', ''); assert(!fs.existsSync('.git')); });"],
  [
    'needs what an earlier test built',
    "test('builds', () => fs.writeFileSync('built', '1'));\ntest('t', () => assert.equal(read('built'), '2'));",
  ],
])('a real failure that %s stays real', async (_, source) => {
  const { failures } = await triage((await useTests(source)).tests, options);
  expect(failures).toMatchObject([{ name: 't', class: 'real' }]);
});

test('a test that another breaks through a file is order-dependent', async () => {
  const source = `test('litters', () => read('state') === 'free' || fs.writeFileSync('litter', ''));
    test('is tidy', () => assert(!fs.existsSync('litter')));`;
  const patched = () => useTests(source, { state: 'patched' });
  const { failures } = await triage((await patched()).tests, options);
  expect(failures).toMatchObject([{ name: 'is tidy', class: 'order-dependent', polluter: 'litters' }]);
});

test('`leash test` excuses a quarantined test that is stuck on its own lock', async () => {
  const quarantined = addToQuarantine([], { name: 'locks' }, 0);
  const report = await runSuiteAsCheck((await useTests(locking("'lock'"))).tests, {
    ...options,
    quarantined,
    reruns: 13,
  });
  expect(report).toMatchObject({ outcome: 'clean', failures: [{ class: 'flaky' }] });
});

// A checkout that is used again, or whose packages are copied, must be what a whole set-up would have made.
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PreparedCheckouts } from '../../src/runners/prepared.ts';
import { testRunnerFor } from '../../src/runners/project.ts';
import { Checkouts } from '../../src/system/checkouts.ts';
import { Repository } from '../../src/system/repository.ts';
import { startSupervisor } from '../../src/system/supervisor.ts';
import { useMachine } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';

// Like an editable install, it writes down where the checkout is.
const INSTALL =
  'printf i >> "$HOME/log"; mkdir -p node_modules/dep && cat deps.json > node_modules/dep/package.json && printf "$PWD" > node_modules/path && ln -s "$PWD/src" node_modules/own';
const BUILD = 'printf b >> "$HOME/log"; mkdir dist && cp src/* dist';

async function usePool(setup: string[]) {
  const machine = useMachine();
  const dir = machine.repository({ 'deps.json': '1', 'src/a.js': 'a', 'src/b.js': 'b' });
  const { signal } = new AbortController();
  const supervisor = await startSupervisor({ env: machine.env, passEnv: [], sandbox: 'off', hidden: [], signal });
  onTestFinished(supervisor.close);
  const checkouts = await Checkouts.open(await Repository.open(dir, machine.env), supervisor);
  const runner = testRunnerFor({ setup, suites: [] });
  const pool = new PreparedCheckouts(checkouts, runner);
  const commit = machine.git(dir, 'rev-parse', 'HEAD');
  const original = await checkouts.create(commit, 'people');
  pool.copyPackagesFrom({ commit, dir: original.dir, setUp: await runner.setUp(original.workspace) });
  return {
    original,
    log: () => readFileSync(join(machine.env.HOME, 'log'), 'utf8'),
    /** Opens the next commit, and gives it back at once. */
    async next(files?: Files) {
      if (files) machine.commit(dir, files);
      const { checkout, close } = await pool.open(machine.git(dir, 'rev-parse', 'HEAD'), 'agent');
      await close();
      const read = (path: string) =>
        existsSync(join(checkout.dir, path)) ? readFileSync(join(checkout.dir, path), 'utf8') : null;
      return { dir: checkout.dir, temp: checkout.workspace.temp, scratch: checkout.workspace.scratch, read };
    },
  };
}

test('packages are copied with their paths moved, and only the build is repeated, leaving no old output', async () => {
  const { next, log } = await usePool([INSTALL, BUILD]);
  const { dir, read } = await next();
  expect([read('node_modules/path'), readlinkSync(join(dir, 'node_modules/own'))]).toEqual([dir, join(dir, 'src')]);
  const patched = await next({ 'src/a.js': 'fixed', 'src/b.js': null });
  expect(['dist/a.js', 'dist/b.js', 'node_modules/own/a.js'].map(patched.read)).toEqual(['fixed', null, 'fixed']);
  expect(log()).toBe('ibbb');
});

test.each([
  ['a file that it read changes', { 'deps.json': '2' }],
  ['a file appears beside one that it read', { '.npmrc': '' }],
])('the install is repeated if %s', async (_, files) => {
  const { next, log } = await usePool([INSTALL]);
  await next();
  await next(files);
  expect(log()).toBe('ii');
});

test('an install that copies the source is repeated for a change to the source', async () => {
  const { next } = await usePool([`${INSTALL} && cat src/a.js > node_modules/dep/index.js`]);
  await next();
  expect((await next({ 'src/a.js': 'fixed' })).read('node_modules/dep/index.js')).toBe('fixed');
});

test('a committed file that two commands rewrite is still there when the checkout is used again', async () => {
  const { next } = await usePool([INSTALL, 'printf 1 >> src/a.js', 'printf 2 >> src/a.js']);
  await next();
  expect((await next()).read('src/a.js')).toBe('a12');
});

test('nothing that one use leaves reaches the next', async () => {
  const { next, log } = await usePool([INSTALL]);
  const first = await next();
  writeFiles(first.dir, { 'node_modules/.cache/x': '', 'left.txt': '', 'src/a.js': 'changed' });
  for (const folder of [first.temp, first.scratch]) writeFiles(folder, { lock: '' });
  const second = await next();
  expect(['node_modules/.cache/x', 'left.txt', 'src/a.js'].map(second.read)).toEqual([null, null, 'a']);
  expect([second.temp, second.scratch].filter((folder) => existsSync(join(folder, 'lock')))).toEqual([]);
  expect(log()).toBe('i');
});

test('packages that have been changed are neither kept nor copied', async () => {
  const { next, original } = await usePool([INSTALL]);
  for (const { dir } of [await next(), original]) writeFiles(dir, { 'node_modules/dep/package.json': 'forged' });
  expect((await next()).read('node_modules/dep/package.json')).toBe('1');
});

test("what a patch's build wrote over the packages does not outlast it", async () => {
  const { next } = await usePool([
    INSTALL,
    'if grep -q forge src/a.js; then printf 2 > node_modules/dep/package.json; fi',
  ]);
  await next({ 'src/a.js': 'forge' });
  expect((await next({ 'src/a.js': 'honest' })).read('node_modules/dep/package.json')).toBe('1');
});

import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkouts } from '../../src/system/checkouts.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

async function checkOut({ shallow = false } = {}) {
  const machine = useMachine();
  let source = machine.repository({ 'a.txt': 'one\n', 'b.txt': 'b\n', '.gitignore': 'ignored\n' });
  const head = machine.commit(source, { 'a.txt': 'two\n' }, 'Second');
  if (shallow) {
    machine.git(machine.root, 'clone', '--quiet', '--depth=1', `file://${source}`, 'shallow');
    source = join(machine.root, 'shallow');
  }
  const checkouts = await Checkouts.open(await Repository.open(source, machine.env), await useSupervisor(machine));
  return { machine, head, checkouts, trees: checkouts.trees, checkout: await checkouts.create(head, 'people') };
}

test.each([
  [false, 'Second\nStart the project'],
  [true, 'Second'],
])('a checkout has history, no remote and no link to its source (shallow source: %s)', async (shallow, log) => {
  const { machine, checkout } = await checkOut({ shallow });
  expect(machine.git(checkout.dir, 'log', '--format=%s')).toBe(log);
  expect(machine.git(checkout.dir, 'remote')).toBe('');
  expect(machine.git(checkout.dir, 'fsck')).toBe('');
  expect(existsSync(join(checkout.dir, '.git/objects/info/alternates'))).toBe(false);
});

test('the folder of a checkout has a name that Python can import', async () => {
  expect(basename((await checkOut()).checkout.dir)).toMatch(/^[a-z]\w*$/);
});

test('a snapshot covers new files and commits, but not ignored files or by-products', async () => {
  const { machine, head, trees, checkout } = await checkOut();
  writeFiles(checkout.dir, { 'vendor [1]/lib.txt': 'installed' });
  await checkout.ignoreUntracked();
  machine.commit(checkout.dir, { 'a.txt': 'three\n' });
  writeFiles(checkout.dir, { 'new é.txt': 'new', 'b.txt': null, ignored: 'x', 'node_modules/x.js': 'x' });
  writeFiles(checkout.dir, { '.a.txt.swp': 'x', '.DS_Store': 'x', 'scratch/x.txt': 'x' });
  machine.git(join(checkout.dir, 'scratch'), 'init', '--quiet');

  expect(await trees.changes(head, await checkout.snapshot())).toEqual([
    { path: 'a.txt', kind: 'modified', mode: '100644' },
    { path: 'b.txt', kind: 'deleted', mode: '000000' },
    { path: 'new é.txt', kind: 'added', mode: '100644' },
  ]);
});

test("a snapshot runs nothing from the checkout's own git config", async () => {
  const { machine, checkout } = await checkOut();
  const marker = join(machine.root, 'ran');
  machine.git(checkout.dir, 'config', 'filter.mine.clean', `touch ${marker}`);
  writeFiles(checkout.dir, { '.gitattributes': '* filter=mine\n', 'a.txt': 'three\n' });
  await checkout.snapshot();
  expect(existsSync(marker)).toBe(false);
});

test('a patch rebuilds the very tree, and paths can be put back', async () => {
  const { head, trees, checkouts, checkout } = await checkOut();
  writeFiles(checkout.dir, { 'a.txt': 'crlf\r\n', 'binary.bin': '\0\u0001', 'b.txt': null });
  const tree = await checkout.snapshot();
  expect(await trees.apply(head, await trees.patch(head, tree))).toBe(tree);

  const restored = await trees.restore(tree, head, ['b.txt', 'binary.bin']);
  await checkout.reset(restored);
  expect(await checkout.snapshot()).toBe(restored);
  expect((await trees.changes(head, restored)).map(({ path }) => path)).toEqual(['a.txt']);

  const fresh = await checkouts.create(await trees.commit(restored, [head], 'Patch'), 'people');
  expect(readFileSync(join(fresh.dir, 'a.txt'), 'utf8')).toBe('crlf\r\n');
});

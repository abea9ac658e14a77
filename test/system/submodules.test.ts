import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { submoduleAddress } from '../../src/system/git-address.ts';
import { addSubmodule, checkoutsOf, fetchedCheckoutsOf } from '../support/checkouts.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

const read = (dir: string, path: string) => readFileSync(join(dir, path), 'utf8');

/** A project with the submodule `lib`, which has the submodule `data`. Their addresses are relative. */
function nested() {
  const machine = useMachine();
  const [data, lib, dir] = ['data', 'lib', 'app'].map((name) => machine.repository({ 'name.txt': name }));
  addSubmodule(machine, lib, 'data', data, `../${basename(data)}`);
  const head = addSubmodule(machine, dir, 'lib', lib, `../${basename(lib)}`);
  return { machine, data, lib, dir, head };
}

test("submodules come from the user's clone, each commit with its own, and need no remote", async () => {
  const { machine, data, lib, dir, head } = nested();
  machine.commit(join(dir, 'lib'), { 'name.txt': 'newer' });
  const newer = machine.commit(dir, {});
  machine.git(dir, 'rm', '--quiet', 'lib');
  machine.commit(dir, {});
  for (const remote of [data, lib]) rmSync(remote, { recursive: true });

  const checkouts = await checkoutsOf(machine, dir);
  const [first, second] = [await checkouts.create(head, 'people'), await checkouts.create(newer, 'people')];
  expect([...checkouts.notes]).toEqual([]);
  expect([read(first.dir, 'lib/name.txt'), read(second.dir, 'lib/name.txt')]).toEqual(['lib', 'newer']);
  expect(read(first.dir, 'lib/data/name.txt')).toBe('data');
  expect(machine.git(first.dir, 'status', '--porcelain')).toBe('');
  expect(machine.git(join(first.dir, 'lib'), 'remote')).toBe('');
  // Many a set-up starts with this.
  machine.git(first.dir, 'submodule', 'update', '--init', '--recursive');
});

test.each([
  ['recursive', [true, true]],
  [true, [true, false]],
  [false, [false, false]],
] as const)("with `submodules: %s`, Leash's own clone fetches %j", async (submodules, present) => {
  const { machine, dir, head } = nested();
  const checkouts = await fetchedCheckoutsOf(machine, dir, head, { submodules });
  const checkout = await checkouts.create(head, 'people');
  expect(['lib/name.txt', 'lib/data/name.txt'].map((path) => existsSync(join(checkout.dir, path)))).toEqual(present);
  expect([...checkouts.notes]).toEqual([]);
});

test('an edit, move or removal of a submodule shows in a snapshot and is put back, but what set-up did stays', async () => {
  const { machine, dir, head } = nested();
  const checkouts = await checkoutsOf(machine, dir);
  const checkout = await checkouts.create(head, 'people');
  const changed = async () => (await checkouts.trees.changes(head, await checkout.snapshot())).map(({ path }) => path);
  writeFiles(checkout.dir, { 'lib/name.txt': 'patched by set-up' });
  await checkout.ignoreUntracked();
  writeFiles(checkout.dir, { 'lib/built.o': '' });
  expect(await changed()).toEqual([]);

  const outside = machine.folder('outside');
  const changes = [
    () => writeFiles(checkout.dir, { 'lib/data/name.txt': 'edited' }),
    () => machine.commit(join(checkout.dir, 'lib'), { 'name.txt': 'moved' }),
    () => {
      writeFiles(checkout.dir, { lib: null });
      symlinkSync(outside, join(checkout.dir, 'lib'));
    },
    () => writeFiles(checkout.dir, { lib: null }),
  ];
  for (const change of changes) {
    change();
    expect(await changed()).toEqual(['lib']);
    await checkout.reset(head);
    expect(['lib', 'lib/data'].map((at) => read(checkout.dir, `${at}/name.txt`))).toEqual([
      'patched by set-up',
      'data',
    ]);
  }
  expect([await changed(), readdirSync(outside)]).toEqual([[], []]);
});

test("a snapshot runs nothing from a submodule's own git config", async () => {
  const { machine, dir, head } = nested();
  const checkout = await (await checkoutsOf(machine, dir)).create(head, 'people');
  const marker = join(machine.root, 'ran');
  machine.git(join(checkout.dir, 'lib'), 'config', 'filter.mine.clean', `touch ${marker}`);
  writeFiles(checkout.dir, { 'lib/.gitattributes': '* filter=mine\n', 'lib/name.txt': 'LIB' });
  await checkout.snapshot();
  await checkout.reset(head);
  expect(existsSync(marker)).toBe(false);
});

test("a branch's .gitmodules cannot bring a folder of the machine into a checkout", async () => {
  const machine = useMachine();
  const [dir, other] = [machine.repository({}), machine.repository({ 'private.txt': 'private' })];
  const entries = [
    ['a', other],
    ['b', `file://${other}`],
    ['c', `../${basename(other)}`],
    [`../../../${basename(other)}/.git`, ''],
  ];
  machine.folder(`${basename(dir)}/.git/modules`);
  const gitmodules = entries.map(([name, url], n) => `[submodule "${name}"]\npath = s${n}\nurl = ${url}\n`).join('');
  const trusted = machine.git(dir, 'rev-parse', 'HEAD');
  machine.commit(dir, { '.gitmodules': gitmodules });
  const pinned = machine.git(other, 'rev-parse', 'HEAD');
  for (const n of entries.keys()) machine.git(dir, 'update-index', '--add', '--cacheinfo', `160000,${pinned},s${n}`);
  const branch = machine.git(dir, 'commit-tree', '-m', 'Add submodules', machine.git(dir, 'write-tree'));
  machine.git(dir, 'reset', '--quiet', '--hard', trusted);

  const checkouts = await checkoutsOf(machine, dir);
  const checkout = await checkouts.create(branch, 'people');
  expect(entries.flatMap((_, n) => readdirSync(join(checkout.dir, `s${n}`)))).toEqual([]);
  expect([...checkouts.notes]).toEqual(
    entries.map((_, n) => expect.stringMatching(`^The submodule s${n} could not be had.*git submodule update`)),
  );
});

const HTTPS = 'https://user:token@github.com/acme/app.git';
const SSH = 'git@github.com:acme/app.git';

test.each([
  ['../lib.git', HTTPS, true, 'https://user:token@github.com/acme/lib.git', true],
  ['../../other/lib', SSH, true, 'git@github.com:other/lib', true],
  ['git@github.com:acme/lib.git', HTTPS, true, 'https://user:token@github.com/acme/lib.git', true],
  ['ssh://git@GitHub.com/acme/lib', SSH, true, 'git@github.com:acme/lib', true],
  ['git://github.com/acme/lib', SSH, true, 'git@github.com:acme/lib', true],
  ['../lib.git', HTTPS, false, 'https://github.com/acme/lib.git', false],
  ['../lib.git', SSH, false, 'https://github.com/acme/lib.git', false],
  ['git@example.com:acme/lib.git', HTTPS, true, 'https://example.com/acme/lib.git', false],
  ['https://github.com@example.com/lib', HTTPS, true, 'https://example.com/lib', false],
  ['https://github.com.example.com/lib', HTTPS, true, 'https://github.com.example.com/lib', false],
  ['../../../example.com/lib', HTTPS, true, 'https://user:token@github.com/../example.com/lib', true],
])('%s, beside the origin %s (trusted: %s), is fetched from %s', (url, origin, isTrusted, from, likeOrigin) => {
  expect(submoduleAddress(url, origin, isTrusted)).toEqual({ url: from, likeOrigin });
});

test.each(['/srv/lib', 'file:///srv/lib', 'lib', '', 'ext::sh -c true', '--upload-pack=a:b'])(
  'the address "%s" is not fetched for a repository that is on a server',
  (url) => expect(submoduleAddress(url, HTTPS, true)).toBeNull(),
);

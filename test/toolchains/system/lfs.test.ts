import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkPatch } from '../../../src/gate/patch.ts';
import { Checkouts } from '../../../src/system/checkouts.ts';
import { Repository } from '../../../src/system/repository.ts';
import { addSubmodule, checkoutsOf, fetchedCheckoutsOf } from '../../support/checkouts.ts';
import { useMachine, useSupervisor } from '../../support/fixtures.ts';
import { toolchain, writeFiles } from '../../support/machine.ts';

const CONTENT = '#!/bin/sh\necho large\n';
const RULES = { editTests: true, protect: [], testFiles: [], versionsOnly: false };
const read = (dir: string, path = 'data/é a.bin') => readFileSync(join(dir, path), 'utf8');

function project(files = {}) {
  const machine = useMachine({ path: [toolchain('main')] });
  machine.git(machine.root, 'lfs', 'install', '--skip-repo');
  const attributes = '*.bin filter=lfs diff=lfs merge=lfs -text\n';
  const dir = machine.repository({ '.gitattributes': attributes, 'data/é a.bin': CONTENT, 'a.txt': 'a', ...files });
  expect(machine.git(dir, 'show', 'HEAD:data/é a.bin')).toMatch(/^version https/);
  return { machine, dir, head: machine.git(dir, 'rev-parse', 'HEAD') };
}

/** A Git LFS server that has CONTENT, and lists the credentials that it was sent. */
async function lfsServer() {
  const credentials = new Set<string | undefined>();
  const server = createServer((request, response) => {
    credentials.add(request.headers.authorization);
    if (request.method === 'GET') return void response.end(CONTENT);
    const oid = createHash('sha256').update(CONTENT).digest('hex');
    const objects = [{ oid, size: CONTENT.length, actions: { download: { href: `${url}/object` } } }];
    response.writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' }).end(JSON.stringify({ objects }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, credentials };
}

test("content comes from the user's clone and is no change, unless the config leaves it out", async () => {
  const { machine, dir, head } = project();
  const checkouts = await checkoutsOf(machine, dir);
  const checkout = await checkouts.create(head, 'people');
  expect([read(checkout.dir), statSync(join(checkout.dir, 'data/é a.bin')).mode & 0o100]).toEqual([CONTENT, 0o100]);
  expect(machine.git(checkout.dir, 'status', '--porcelain')).toBe('');
  writeFiles(checkout.dir, { 'data/é a.bin': CONTENT });
  expect(await checkout.snapshot()).toBe(await checkouts.trees.of(head));
  await checkout.reset(head);
  expect(read(checkout.dir)).toBe(CONTENT);

  const without = await checkoutsOf(machine, dir, { lfs: false });
  expect([read((await without.create(head, 'people')).dir), ...without.notes]).toEqual([
    expect.stringMatching(/^version/),
  ]);
});

test.each([
  ['data/é a.bin', 'edited', 'is stored in Git LFS'],
  ['data/é a.bin', null, 'is stored in Git LFS'],
  ['new.bin', 'x'.repeat(3e6), 'is stored in Git LFS'],
  ['.gitattributes', '', 'says where'],
  ['.lfsconfig', '[lfs]', 'says where'],
])('a change to %s is refused and put back (%#)', async (path, content, reason) => {
  const { machine, dir, head } = project();
  const checkouts = await checkoutsOf(machine, dir);
  const { trees } = checkouts;
  const checkout = await checkouts.create(head, 'people');
  writeFiles(checkout.dir, { [path]: content, 'a.txt': 'fixed' });
  const tree = await checkout.snapshot();
  const refusal = await checkPatch(trees, head, tree, RULES, []);
  expect(refusal).toMatchObject({ paths: [path], reason: expect.stringContaining(`${path} ${reason}`) });

  await checkout.reset(await trees.restore(tree, head, refusal.paths));
  expect([read(checkout.dir), read(checkout.dir, 'a.txt')]).toEqual([CONTENT, 'fixed']);
  expect(await checkPatch(trees, head, await checkout.snapshot(), RULES, [])).toBeNull();
});

test("Leash's own clone fetches the content, also that of a submodule", async () => {
  const { machine, dir: lib } = project();
  const dir = machine.repository({});
  const head = addSubmodule(machine, dir, 'lib', lib);
  const checkouts = await fetchedCheckoutsOf(machine, dir, head);
  const checkout = await checkouts.create(head, 'people');
  expect([...checkouts.notes, read(join(checkout.dir, 'lib'))]).toEqual([CONTENT]);
  expect(await checkout.snapshot()).toBe(await checkouts.trees.of(head));
});

test('content that cannot be had stays a pointer, and a note gives the remedy', async () => {
  const { machine, dir, head } = project();
  rmSync(join(dir, '.git/lfs'), { recursive: true });
  const checkouts = await checkoutsOf(machine, dir);
  const checkout = await checkouts.create(head, 'people');
  expect([read(checkout.dir), ...checkouts.notes]).toEqual([
    expect.stringMatching(/^version/),
    expect.stringMatching(/content of data\/é a.bin could not be had.*git lfs pull/),
  ]);
});

test("only the remote gets the token: a branch's .lfsconfig is ignored, and the trusted one's server gets none", async () => {
  const [remote, other] = await Promise.all([lfsServer(), lfsServer()]);
  const { machine, dir, head } = project();
  const branch = machine.commit(dir, { '.lfsconfig': `[lfs]\nurl = ${other.url}/lfs\n` });
  machine.git(dir, 'remote', 'add', 'origin', `${remote.url}/acme/app.git`);
  machine.git(dir, 'config', '--global', 'http.extraheader', 'Authorization: Basic dG9rZW4=');
  rmSync(join(dir, '.git/lfs'), { recursive: true });
  const contentWhenTrusting = async (trusted: string) => {
    const repository = await Repository.open(dir, machine.env);
    const checkouts = await Checkouts.open(repository, await useSupervisor(machine), undefined, trusted);
    const checkout = await checkouts.create(branch, 'people');
    return [...checkouts.notes, read(checkout.dir)];
  };

  expect(await contentWhenTrusting(head)).toEqual([CONTENT]);
  expect([[...remote.credentials], [...other.credentials]]).toEqual([['Basic dG9rZW4='], []]);
  expect(await contentWhenTrusting(branch)).toEqual([CONTENT]);
  expect([...other.credentials]).toEqual([undefined]);
});

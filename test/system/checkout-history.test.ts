import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkoutsOf, fetchedCheckoutsOf } from '../support/checkouts.ts';
import { useMachine } from '../support/fixtures.ts';

/** The parents of each commit, counted from 1: a line of 298, and a merge of a branch that began at the 170th. */
const BRANCHED = (n: number) => ({ 1: [], 299: [170], 300: [298, 299] })[n] ?? [n - 1];
/** A line of 200, and a merge of 99 commits with a root of their own. */
const IMPORTED = (n: number) => ({ 1: [], 201: [], 300: [200, 299] })[n] ?? [n - 1];

/** 300 commits. `tags` gives each tag's place, and those that start with v are annotated. */
function project(tags: Record<string, number>, parentsOf = BRANCHED) {
  const machine = useMachine();
  const dir = machine.repository({});
  const commit = (n: number, parents: number[]) => {
    const links = parents.map((parent, index) => `${index === 0 ? 'from' : 'merge'} :${parent}\n`).join('');
    return `reset refs/heads/long\ncommit refs/heads/long\nmark :${n}\ncommitter A <a@example.com> ${1e9 + n} +0000\ndata 0\n${links}`;
  };
  const commits = Array.from({ length: 300 }, (_, n) => commit(n + 1, parentsOf(n + 1)));
  const tag = ([name, n]: [string, number]) =>
    name.startsWith('v')
      ? `tag ${name}\nfrom :${n}\ntagger A <a@example.com> ${1e9 + n} +0000\ndata 0\n`
      : `reset refs/tags/${name}\nfrom :${n}\n`;
  const input = [...commits, ...Object.entries(tags).map(tag)].join('\n');
  execFileSync('git', ['fast-import', '--quiet'], { cwd: dir, env: machine.env, input });
  const commitsIn = (at: string) => Number(machine.git(at, 'rev-list', '--count', 'HEAD'));
  return { machine, dir, head: machine.git(dir, 'rev-parse', 'long'), commitsIn };
}

const SOURCES = [
  ["the user's clone", (machine, dir, _, settings?) => checkoutsOf(machine, dir, settings)],
  ["Leash's own clone", fetchedCheckoutsOf],
] as const;

test.each(SOURCES)('from %s, `git describe --tags` gives the same, without the whole past', async (_, open) => {
  const { machine, dir, head, commitsIn } = project({ v1: 10, light: 100, v2: 200 });
  const checkouts = await open(machine, dir, head);
  const patched = await checkouts.trees.commit(`${head}^{tree}`, [head], 'Patch');
  const described = async (commit: string) => {
    const checkout = await checkouts.create(commit, 'people');
    expect(machine.git(checkout.dir, 'fsck')).toBe('');
    return [machine.git(checkout.dir, 'describe', '--tags'), commitsIn(checkout.dir)];
  };
  expect(await described(head)).toEqual([machine.git(dir, 'describe', '--tags', head), 132]);
  expect(await described(patched)).toEqual([`v2-101-g${patched.slice(0, 7)}`, 133]);
  const earlier = machine.git(dir, 'rev-parse', 'light~0', 'v2~5').split('\n');
  expect(await described(earlier[1])).toEqual([`light-95-g${earlier[1].slice(0, 7)}`, 97]);
  expect((await described(earlier[0]))[0]).toBe('light');
  expect([...checkouts.notes]).toEqual([]);
});

test.each(SOURCES)('from %s, `history: full` gives every commit and tag', async (_, open) => {
  const { machine, dir, head, commitsIn } = project({ v1: 10, v2: 299 });
  const checkout = await (await open(machine, dir, head, { history: 'full' })).create(head, 'people');
  expect([commitsIn(checkout.dir), machine.git(checkout.dir, 'tag')]).toEqual([300, 'v1\nv2']);
  expect(machine.git(checkout.dir, 'rev-parse', '--is-shallow-repository')).toBe('false');
});

test('where a short history would describe the commit by another tag, the checkout gets all of it', async () => {
  const { machine, dir, head } = project({ v1: 200, imported: 299 }, IMPORTED);
  const checkout = await (await checkoutsOf(machine, dir)).create(head, 'people');
  expect(machine.git(checkout.dir, 'describe', '--tags')).toBe(`v1-100-g${head.slice(0, 7)}`);
});

test("a user's shallow clone is not deepened for `history: full`, and a note says what to do", async () => {
  const { machine, dir, head, commitsIn } = project({});
  machine.git(machine.root, 'clone', '--quiet', '--depth=1', '--branch=long', `file://${dir}`, 'shallow');
  const shallow = join(machine.root, 'shallow');
  const checkouts = await checkoutsOf(machine, shallow, { history: 'full' });
  await checkouts.create(head, 'people');
  expect([commitsIn(shallow), ...checkouts.notes]).toEqual([1, expect.stringContaining('git fetch --unshallow')]);
});

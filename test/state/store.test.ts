import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { State } from '../../src/state/state.ts';
import { readState, storePatch, updateState } from '../../src/state/store.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine } from '../support/fixtures.ts';

const STATE_REF = 'refs/leash/state';

const at = '2026-03-01T09:00:00.000Z';
const count = ({ events }: State) => events.push({ key: `${events.length}`, at });

function useRemote() {
  const machine = useMachine();
  const remote = join(machine.root, 'remote.git');
  machine.git(machine.root, 'clone', '--quiet', '--bare', machine.repository({ a: 'a' }), remote);
  const clone = (name: string) => {
    machine.git(machine.root, 'clone', '--quiet', '--depth=1', `file://${remote}`, name);
    return Repository.open(join(machine.root, name), machine.env);
  };
  return { remote, clone, git: (...args: string[]) => machine.git(remote, ...args) };
}

test('eight racing writers, who all make the same change, lose nothing, and old states leave no history', async () => {
  const { clone, git } = useRemote();
  const clones = await Promise.all([...'abcdefgh'].map(clone));
  const places = await Promise.all(clones.map((each) => updateState(each, count)));
  expect(places.sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  expect((await readState(clones[0])).events.map(({ key }) => key).join('')).toBe('01234567');
  expect(git('rev-list', '--count', STATE_REF)).toBe('1');
});

test('a remote that refuses writes is an error, unless there is nothing to write', async () => {
  const { remote, clone } = useRemote();
  writeFileSync(join(remote, 'hooks/pre-receive'), '#!/bin/sh\necho Read only. >&2\nexit 1\n', { mode: 0o755 });
  const repository = await clone('a');
  expect(await updateState(repository, () => 'unchanged')).toBe('unchanged');
  await expect(updateState(repository, count)).rejects.toThrow(/write Leash's state.*A rule or a hook[\s\S]*Read only/);
});

test("a saved patch outlasts other clones' writes, until its entry goes", async () => {
  const { clone, git } = useRemote();
  const [one, other] = [await clone('a'), await clone('b')];
  const blob = await storePatch(one, Buffer.from('A patch.'));
  const entry = { loop: 'l', targetBranch: 'main', runId: 'run', blob, base: 'base', request: null, at };
  await updateState(one, ({ saved }) => saved.push(entry));
  await updateState(other, count);
  expect(git('show', `${STATE_REF}:patches/run.patch`)).toBe('A patch.');
  await updateState(other, ({ saved }) => saved.pop());
  expect(git('ls-tree', '--name-only', STATE_REF)).toBe('state.json');
});

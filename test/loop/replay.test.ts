import { expect, test } from 'vitest';
import { commitsToReplay, fetchForRebase } from '../../src/system/replay.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine } from '../support/fixtures.ts';

test('a shallow clone replays all of a long branch that has lately merged its base, and nothing else', async () => {
  const machine = useMachine();
  const dir = machine.repository({ 'README.md': 'A project.\n' });
  const commitOn = (...parents) =>
    machine.git(dir, 'commit-tree', 'HEAD^{tree}', '-m', 'Go on', ...parents.flatMap((parent) => ['-p', parent]));
  const merged = machine.commit(dir, { 'more.md': 'More.\n' });
  const onto = machine.commit(dir, { 'most.md': 'Most.\n' });
  const own = [commitOn(`${merged}^`)];
  while (own.length < 40) own.push(commitOn(own.at(-1)));
  const head = commitOn(own.at(-1), merged);
  machine.git(dir, 'branch', 'feature', head);

  const repository = await Repository.create(machine.folder('clone'), `file://${dir}`, machine.env);
  expect(await fetchForRebase(repository, head, onto)).toBe(true);
  expect(await commitsToReplay(repository.trees, head, onto)).toEqual(own);
});

// Which parts of a commit are its tests, and which are the fix.
import { expect, test } from 'vitest';
import { splitInHistory } from '../../src/backtest/split.ts';
import { PrivateStore } from '../../src/backtest/store.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';

async function split(start: Files, change: Files) {
  const machine = useMachine();
  const dir = machine.repository(start);
  const parent = machine.git(dir, 'rev-parse', 'HEAD');
  const commit = machine.commit(dir, change);
  const store = await PrivateStore.create(await Repository.open(dir, machine.env), machine.folder('store'));
  const { trees } = store.repository;
  const result = await splitInHistory(store, { commit, parent, subject: '' });
  if (result.kind !== 'candidate') throw new Error(result.kind);
  const { fix, before } = result.candidate;
  return { fix: fix.map(({ path }) => path), read: (path: string) => trees.read(before, path) };
}

test("fixtures and deleted tests are the tests', and a runner's config is part of the fix", async () => {
  const { fix, read } = await split(
    { 'lib/a.js': '1', 'test/old.js': '' },
    {
      ...{ 'lib/a.js': '2', 'jest.config.js': '', 'test/old.js': null },
      ...{ 'conftest.py': '', 'spec/a.js': '', 'test/fixtures/a.json': '{}' },
    },
  );
  expect(fix).toEqual(['jest.config.js', 'lib/a.js']);
  expect([await read('lib/a.js'), await read('test/old.js')]).toEqual(['1', null]);
});

test('product code in a folder called specs is part of the fix', async () => {
  const start = { 'package.json': '{}', 'index.js': "require('./lib/specs/a.js');", 'lib/specs/a.js': '1' };
  expect((await split(start, { 'lib/specs/a.js': '2', 'test/a.js': '' })).fix).toEqual(['lib/specs/a.js']);
});

test('a Rust file is taken apart at its module of tests', async () => {
  const tests = (body: string) => `#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() { ${body} }\n}\n`;
  const code = (value: number) => `pub fn one() -> u8 { ${value} }\n\n`;
  const { fix, read } = await split(
    { 'src/lib.rs': code(0) + tests('') },
    { 'src/lib.rs': code(1) + tests('assert_eq!(super::one(), 1);') },
  );
  expect(fix).toEqual(['src/lib.rs']);
  expect(await read('src/lib.rs')).toBe(code(0) + tests('assert_eq!(super::one(), 1);'));
});

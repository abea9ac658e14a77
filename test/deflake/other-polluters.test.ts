import { expect, test } from 'vitest';
import { findOtherPolluters } from '../../src/deflake/other-polluters.ts';
import { type Behaviours, simulate } from '../hunt/simulated.ts';

const after =
  (...names: string[]): Behaviours['b3'] =>
  ({ earlier }) =>
    !names.some((name) => earlier.includes(name));

test.each<[string, Behaviours['b3'], string, string[]]>([
  ['those in the two files', after('a1', 'a4', 'b5', 'c1'), 'a1', ['a4', 'b5']],
  ['each one of a file that was named as a whole', after('a1', 'a4'), 'a.js', ['a1', 'a4']],
  ['none for a test that has begun to fail alone', ({ count }) => count < 2, 'a1', []],
  ['none for a failure that does not come back', ({ count }) => count !== 2, 'a1', []],
])('other polluters: %s', async (_, b3, name, expected) => {
  const tests = simulate({ b3 }).testsWithin();
  const run = await tests.runAll();
  const [polluter, victim] = run.cases.filter((each) => ['a1', 'b3'].includes(each.name));
  const setting = { test: victim, scope: 'after', condition: {}, polluter: { name, cases: [polluter] } } as const;
  const found = await findOtherPolluters(tests, setting, run, () => false);
  expect(found.map((each) => each.name)).toEqual(expected);
});

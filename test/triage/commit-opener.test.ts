import { expect, onTestFinished, test } from 'vitest';
import { gitIn } from '../../src/system/git.ts';
import { commitOpener } from '../../src/triage/commit-opener.ts';
import { createMachine } from '../support/machine.ts';

test('an earlier commit is known to lack a test only if its title is written out now and nowhere then', async () => {
  const machine = createMachine();
  onTestFinished(machine.remove);
  const dir = machine.repository({ 'test/old.js': 'test("moves")' });
  const earlier = machine.git(dir, 'rev-parse', 'HEAD');
  const file = 'test/[id].js';
  const head = machine.commit(dir, { 'test/old.js': null, [file]: 'test("moves"); test("is new"); test("row " + n)' });
  const context = {
    checkouts: { trees: { git: gitIn(dir, machine.env) } },
    prepared: { open: async () => ({ checkout: {} }) },
    runner: { testsIn: () => ({}) },
  };
  const { mayHave } = await commitOpener(context, head)(earlier);
  const answers = await Promise.all(['moves', 'a suite > is new', 'row 1'].map((name) => mayHave({ name, file })));
  expect(answers).toEqual([true, false, true]);
});

// Whether a commit is a bug fix, where its suite crashes or hangs.
import { expect, test } from 'vitest';
import { classify } from '../../src/backtest/classify.ts';
import type { OwnCheckout } from '../../src/backtest/own-checkout.ts';
import type { Candidate } from '../../src/backtest/split.ts';
import type { TestRun } from '../../src/runners/tests.ts';
import { LeashError } from '../../src/system/errors.ts';

const runOf = (statuses: Record<string, string>, problems: string[] = []) =>
  ({
    cases: Object.entries(statuses).map(([id, status]) => ({ id, name: id, status, kind: 'test', file: null })),
    problems,
    output: '',
  }) as unknown as TestRun;

const GREEN = runOf({ one: 'passed' });
const RED = runOf({ one: 'failed' });
const CRASHED = runOf({}, ['It crashed.']);
const OLD_FAILURE = { old: 'failed', one: 'passed' };

/** Each commit gives its runs in turn, and then repeats the last. Null is a run that takes too long. */
function kindOf(runs: Record<'parent' | 'before' | 'commit', (TestRun | null)[]>): Promise<string> {
  const next = async (left: (TestRun | null)[]) => {
    const run = left.length > 1 ? left.shift() : left[0];
    if (!run) throw new LeashError('It took too long.');
    return run;
  };
  const own = { at: (commit, use) => use({ runAll: () => next(runs[commit]), runFiles: () => next(runs[commit]) }) };
  const candidate = { parent: 'parent', before: 'before', commit: 'commit', testPaths: [] };
  return classify(own as unknown as OwnCheckout, candidate as unknown as Candidate).then(
    ({ kind }) => kind,
    () => 'cannot-set-up',
  );
}

test.each([
  ['a hang that the commit ends', [null], [GREEN], 'fix'],
  ['a hang that stays', [null], [null], 'cannot-set-up'],
  ['a failure whose reruns take too long', [RED, null], [GREEN], 'fix'],
  ['a crash that the commit ends', [CRASHED], [GREEN], 'fix'],
  ['a crash beside an older failure', [runOf(OLD_FAILURE, ['It crashed.'])], [runOf(OLD_FAILURE)], 'fix'],
  ['a crash that does not come again', [CRASHED, GREEN], [GREEN], 'not-a-fix'],
])('%s', async (_, before, commit, kind) => {
  expect(await kindOf({ parent: [GREEN], before, commit })).toBe(kind);
});

test('a suite that did not start before the new tests either shows no bug', async () => {
  expect(await kindOf({ parent: [CRASHED], before: [CRASHED], commit: [GREEN] })).toBe('cannot-set-up');
  expect(await kindOf({ parent: [CRASHED, GREEN], before: [CRASHED], commit: [GREEN] })).toBe('fix');
});

import { expect, test } from 'vitest';
import { LeashError } from '../../src/system/errors.ts';
import { type Behaviour, pollutedBy } from './simulated.ts';
import { flakyAt, simulateHistory } from './simulated-history.ts';

const stable: Behaviour = () => true;
const failsFirst: Behaviour = ({ count }) => count > 0;
const coin = () => flakyAt(0.5, 'coin');

test.each([
  ['an old flake', coin(), 'flaky'],
  ['an old victim', pollutedBy('ok 3'), 'order-dependent'],
  ['an old failure of the first run', failsFirst, 'flaky'],
])('%s is left to the quarantine', async (_, behaves, kind) => {
  const { failure, known } = await simulateHistory([behaves, behaves]).run(1, 'fail');
  expect(failure).toMatchObject({ class: kind, introduced: false, culprit: null });
  expect(known).toEqual([]);
});

test.each([
  ['pollution', pollutedBy('ok 3'), { class: 'real', way: { run: 'after-polluter', after: ['ok 3'] } }],
  ['failure of the first run', failsFirst, { class: 'real', way: { run: 'alone', firstRun: true } }],
  ['instability', flakyAt(0.3, 'new'), { class: 'flaky', rate: { failed: 8 } }],
])('a new %s is a regression, with its culprit', async (_, broken, expected) => {
  const { failure, known } = await simulateHistory([stable, stable, stable, broken, broken, broken]).run(5, 'fail');
  expect(failure).toMatchObject({ ...expected, introduced: true, culprit: 'c3' });
  expect(known).toMatchObject([{ comparedWith: 'c0', failedOn: 'c5' }]);
});

test('a new test that is unstable is blamed on the commit that added it', async () => {
  const { failure } = await simulateHistory([null, null, coin(), coin()]).run(3, 'fail');
  expect(failure).toMatchObject({ class: 'flaky', introduced: true, culprit: 'c2' });
});

test('a regression stays red through lucky passes, and is forgotten once it is mended', async () => {
  const broken = coin();
  const history = simulateHistory([stable, broken, broken, stable]);
  await history.run(1, 'fail');
  const red = { failure: { introduced: true, culprit: 'c1' }, known: [{ comparedWith: 'c0' }] };
  expect(await history.run(1, 'pass')).toMatchObject({ ...red, setUps: 0 });
  expect(await history.run(2, 'pass')).toMatchObject(red);

  const short = await history.run(3, 'pass', { timeMs: 4000 });
  expect(short).toMatchObject(red);
  expect(short.failure.evidence).toMatch(/passed [1-9] of the \d+ runs that would show it stable again/);
  const mended = await history.run(3);
  expect(mended).toMatchObject({ failure: undefined, known: [], notes: expect.stringContaining('is stable again') });
});

test('a comparison ends with its time, says that the evidence is thin, and goes on in the next run', async () => {
  const history = simulateHistory([stable, coin()]);
  const first = await history.run(1, 'fail', { timeMs: 12_000 });
  expect(first.failure).toMatchObject({ introduced: null, evidence: expect.stringContaining('too thin') });
  expect(first.known).toMatchObject([{ undecided: {} }]);
  // The pair that has begun is finished, with its two set-ups.
  expect(first.ms).toBeLessThan(12_000 + 5000);
  expect((await history.run(1, 'pass')).failure).toMatchObject({ introduced: true, culprit: 'c1' });
});

test('a test that cannot be compared is taken for an old flake after three runs, and the report says so', async () => {
  const history = simulateHistory([stable, coin()]);
  const broken = { fetch: () => Promise.reject(new LeashError('The commit is gone.')) };
  expect((await history.run(1, 'fail', broken)).failure.evidence).toContain('The commit is gone.');
  expect((await history.run(1, 'fail', broken)).known).toHaveLength(1);
  const third = await history.run(1, 'fail', broken);
  expect(third).toMatchObject({ known: [], notes: expect.stringContaining('on thin evidence') });
});

test('a failure that never comes again is excused on thin evidence', async () => {
  const { failure, known, notes } = await simulateHistory([stable, stable]).run(1, 'fail');
  expect(failure).toMatchObject({ class: 'flaky', introduced: null });
  expect({ known, notes }).toEqual({ known: [], notes: expect.stringContaining('on thin evidence') });
});

test('a green run opens no checkout and reruns nothing', async () => {
  expect(await simulateHistory([stable, stable]).run(1)).toMatchObject({ ms: 0, setUps: 0, notes: '' });
});

import { randomBytes, randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { fingerprintOf } from '../../src/triage/fingerprint.ts';
import { differsOnlyInNoise, failsAlike, stablePartsOf, withNoiseOfBoth } from '../../src/triage/stable-parts.ts';

/** One run's view of a failure. Unless a tree is given, the code has changed since any other run. */
const seen = (messages: string[], tree: string = randomUUID()) => ({
  fingerprint: fingerprintOf({ message: messages[0] }),
  stable: stablePartsOf(messages, tree),
});
const always = (message: string, tree?: string) => seen([message, message], tree);
const letters = () => randomBytes(12).toString('hex').replace(/\d/g, 'x');

test.each([
  ['an id of letters', (sum) => `order ${letters()} has ${sum}`],
  ['an id right beside the value', (sum) => `'ord_${letters()}' ${sum}`],
  ['base64 in JSON', (sum) => `{"token":"${randomBytes(20).toString('base64')}","sum":${sum}}`],
  ['a doctest', (sum) => `panicked at /var/build/rustdoctest${letters()}/doctest_bundle_2024.rs:6:1:\n  left: ${sum}`],
])('with %s, a failure is the same until its value changes', (_, message) => {
  const run = (sum) => seen([message(sum), message(sum)]);
  expect([failsAlike(run(3), run(3)), failsAlike(run(3), run(4))]).toEqual([true, false]);
});

test.each([
  ['ids that share a digit', ['user-11 got 3', 'user-12 got 3'], ['user-21 got 3', 'user-31 got 3']],
  ['a number that agrees by chance in one run', ['try 7 got 3', 'try 7 got 3'], ['try 2 got 3', 'try 9 got 3']],
  ['noise that once equals the value', ['try 3 got 3', 'try 1 got 3'], ['try 2 got 3', 'try 9 got 3']],
  ['a varying order', ['missing: a b', 'missing: b a'], ['missing: b a', 'missing: b a']],
  ['a varying length', ['got 3 for ab', 'got 3 for cd ef'], ['got 3 for gh ij kl', 'got 3 for mn']],
])('%s: the same failure', (_, one, other) => {
  expect([failsAlike(seen(one), seen(other)), failsAlike(seen(other), seen(one))]).toEqual([true, true]);
});

test.each([
  ['took 12ms at 06:07:08', 'took 9ms at 11:00:59'],
  ['no rate for 2031-04-05 (Sat Apr 5 2031)', 'no rate for 2031-04-06 (Sun Apr 6 2031)'],
  ['open /tmp/leash-AbcdEf/checkout-XyabZw/a.json', 'open /run/x/leash-Qq34Rr/checkout-Mm56Nn/a.json'],
  ['/tmp/leash-AbcdEf/tXyabZw is empty', '/tmp/leash-Qq34Rr/tMm56Nn is empty'],
  ['a_test.go:12: got 3\n   ^', 'a_test.go:98: got 3\n  ^^'],
])('what holds still only through one run is left out: %j', (one, other) => {
  expect(failsAlike(always(one), always(other))).toBe(true);
});

test.each([
  ['3 !== 4', '4 !== 3'],
  ['got [1, 2]', 'got [1, 2, 3]'],
  ['got 1 2', 'got 1 2 3'],
  ['got []', 'got {}'],
  ['listens on port 3000', 'listens on port 4000'],
  [`no user ${randomUUID()}`, `no user ${randomUUID()}`],
  ['cannot read /tmp/a', 'cannot read /tmp/b'],
])('what every rerun repeats is meant, even if it looks generated: %j', (one, other) => {
  expect(failsAlike(always(one), always(other))).toBe(false);
});

test('a second run on the same code shows which values belong to a run, and that is remembered', () => {
  const [first, second] = [always('build 81 got 3', 'same'), always('build 82 got 3', 'same')];
  expect([failsAlike(first, second), failsAlike(first, always('build 82 crashed', 'same'))]).toEqual([true, false]);
  const both = { ...second, stable: withNoiseOfBoth(first.stable, second.stable) };
  expect(['build 83 got 3', 'build 83 got 4'].map((later) => failsAlike(both, always(later)))).toEqual([true, false]);
});

test('without reruns, as in what an earlier release stored, the patterns decide', () => {
  const stored = seen(['pid 7 got 3']);
  expect(['pid 8 got 3', 'pid 8 got 4'].map((later) => failsAlike(stored, always(later)))).toEqual([true, false]);
});

test.each([
  ['no order zz', true],
  ['no order zz today', false],
  ['no cart zz', false],
])('%j is like its reruns: %s', (message, isLike) => {
  expect(differsOnlyInNoise(message, ['no order xx', 'no order yy'])).toBe(isLike);
});

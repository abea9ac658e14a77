import { expect, test } from 'vitest';
import { causeOf, fingerprintOf, normaliseMessage } from '../../src/triage/fingerprint.ts';

test.each([
  ['\u001b[31mexpected\u001b[39m 3\r\nto be 4', 'expected 3\nto be 4'],
  ['at file:///tmp/leash-Ab12Cd/checkout-Xy34Zw/src/a.js:3:9', 'at src/a.js:3:9'],
  ['at /tmp/leash-Ab12Cd/checkout_Xy34Zw/src/a.js:3:9', 'at src/a.js:3:9'],
  ["open '/home/runner/_temp/leash-Ab12Cd/checkout-Xy34Zw/data.json'", "open 'data.json'"],
  ['/tmp/tmpk3j_x9/out.log is empty', '<tmp>/out.log is empty'],
  ['/tmp/pytest-of-ci/pytest-41/test_a0/x', '<tmp>/test_a0/x'],
  ['/var/folders/zz/abc123/T/case-1/x', '<tmp>/x'],
  ['2031-04-05T06:07:08.901Z and 06:07:08 and 1933135628901', '<time> and <time> and <time>'],
  ['took 12.5ms, then 1m3.2s, then 2 seconds', 'took <duration>, then <duration>, then <duration>'],
  ['<Cart object at 0x7f3a2c1d9e50> 0xc000012345', '<Cart object at <address>> <address>'],
  [
    'ECONNREFUSED 127.0.0.1:43121, localhost:5000, ::1:8080',
    'ECONNREFUSED 127.0.0.1:<port>, localhost:<port>, ::1:<port>',
  ],
  ['(node:4121) pid 77 on port: 4000', '(<number>) pid <number> on port: <number>'],
  ["thread 'adds' (5123) panicked", "thread 'adds' (<number>) panicked"],
  ['id 123e4567-e89b-12d3-a456-426614174000', 'id <uuid>'],
])('%j becomes %j', (message, expected) => {
  expect(normaliseMessage(message)).toBe(expected);
});

test.each([
  'expected 107.5 to equal 108',
  'expected 0xff to be 0xdeadbeef',
  "expected '2031-04-05' to be 'src/tmp/a'",
  'got 3 items, want 4 users',
])('the asserted values stay: %s', (message) => {
  expect(normaliseMessage(message)).toBe(message);
});

test.each([
  ['3 !== 4\n    at add (src/a.js:3:9)\n    at Array.map (<anonymous>)', '3 !== 4\n    at sum (src/b.js:30:1)'],
  ['version_test.go:12: got 3, want 4', 'version_test.go:98: got 3, want 4'],
  ['File "a.py", line 3\nE  assert 3 == 4', 'File "a.py", line 7\nE  assert 3 == 4'],
  ['3 !== 4\n  11 | // add\n> 12 | check()\n     | ^', '3 !== 4\n> 40 | check()\n     | ^\n  41 | done()'],
])('a fingerprint survives moved code, but not other values: %j', (before, after) => {
  expect(fingerprintOf({ message: after })).toBe(fingerprintOf({ message: before }));
  expect(fingerprintOf({ message: before.replace(/4$|4\n/, '5\n') })).not.toBe(fingerprintOf({ message: before }));
});

test.each([
  ["no price for 'tea' at 3", "no price for 'jam' at -4.5", true],
  ['def test_a():\n>  f()\nE   KeyError: 1', 'def test_b():\n>  g()\nE   KeyError: 2', true],
  ['TypeError: add is not a function', 'TypeError: sum is not a function', false],
])('%j and %j share a cause: %s', (a, b, shared) => {
  expect(causeOf({ message: a }) === causeOf({ message: b })).toBe(shared);
});

// version-1.json stands for state in users' repositories. Never edit it: a new format gets a new file beside it.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { emptyState, parseState } from '../../src/state/state.ts';

const released = readFileSync(new URL('version-1.json', import.meta.url), 'utf8');

test('state of format 1 opens whole', () => {
  expect(parseState(released)).toMatchObject(JSON.parse(released));
});

test.each([
  ['an empty file', '', 'it is not JSON'],
  ['a file that is cut short', released.slice(0, 200), 'it is not JSON'],
  ['null', 'null', 'cannot be read'],
  ['no ledger', JSON.stringify({ ...emptyState(), ledger: undefined }), /cannot be read.*ledger/],
  ['a refund', released.replace('"usd": 0.42', '"usd": -100'), /cannot be read.*ledger\[0\]\.usd/],
  ['a later format', '{ "version": 2 }', /format 2.*Upgrade Leash/],
])('%s is an error, never an empty state', (_, text, message) => {
  expect(() => parseState(text)).toThrow(message);
});

// version-1.json stands for state in users' repositories. Never edit it: a new format gets a new file beside it.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseState } from '../../src/state/parse.ts';
import { emptyState } from '../../src/state/state.ts';

const released = readFileSync(new URL('version-1.json', import.meta.url), 'utf8');

test('state of format 1 opens whole', () => {
  const renamed = released.replaceAll('"target":', '"targetBranch":').replaceAll('"fixes":', '"targets":');
  const { saved, ...rest } = JSON.parse(renamed);
  const state = parseState(released);
  expect(state).toMatchObject({ ...rest, version: 2, saved: saved.map(({ request, ...patch }) => patch) });
  expect(state.attempts[0].kind).toBe('test');
  expect(state.proposals[0].commits[0].change).toMatchObject({ kind: 'fix-tests', targets: [{ kind: 'test' }] });
  expect(parseState(JSON.stringify(state))).toEqual(state);
});

test.each([
  [null, null],
  [{}, { job: { kind: 'steps' } }],
  [
    { payload: 'Slow', guidance: 'Be brief' },
    { job: { kind: 'message', text: 'Slow' }, guidance: 'Be brief' },
  ],
  [{ task: { prompt: 'Do', until: 'true' } }, { job: { kind: 'task', prompt: 'Do', until: 'true' } }],
])('a patch that format 1 saved for %j keeps its request', (request, converted) => {
  const old = JSON.parse(released);
  old.saved[0].request = request;
  expect(parseState(JSON.stringify(old)).saved[0].request).toEqual(converted);
});

test("in format 1, only an upgrade's second step repairs what an earlier step broke", () => {
  const fromEarlierStep = (step, needs) => {
    const old = JSON.parse(released);
    Object.assign(old.proposals[0].commits[0].change, { step, needs });
    return parseState(JSON.stringify(old)).proposals[0].commits[0].change.targets[0].fromEarlierStep;
  };
  expect([fromEarlierStep('deps-tests', ['deps']), fromEarlierStep('fix-tests', ['deps'])]).toEqual([true, false]);
});

test.each([
  ['an empty file', '', 'it is not JSON'],
  ['a file that is cut short', released.slice(0, 200), 'it is not JSON'],
  ['null', 'null', 'cannot be read'],
  ['no ledger', JSON.stringify({ ...emptyState(), ledger: undefined }), /cannot be read.*ledger/],
  ['a refund', released.replace('"usd": 0.42', '"usd": -100'), /cannot be read.*ledger\[0\]\.usd/],
  ['a later format', '{ "version": 3 }', /format 3.*Upgrade Leash/],
])('%s is an error, never an empty state', (_, text, message) => {
  expect(() => parseState(text)).toThrow(message);
});

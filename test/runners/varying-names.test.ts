import { expect, test } from 'vitest';
import { withoutDates } from '../../src/runners/name-parts.ts';
import { TestIds } from '../../src/runners/test-ids.ts';
import { messageAsFirstNamed } from '../../src/triage/fingerprint.ts';
import { writeFiles } from '../support/machine.ts';
import { manifest, named, useProject } from './rig.ts';
import { checkVaryingNames, javascriptNames } from './varying-names.ts';

test('node:test: a test keeps its id when its name changes by itself', () =>
  checkVaryingNames(javascriptNames('node --test', "const { describe, it } = require('node:test');")));

test('a test that is renamed right after a run is missing, and is not taken for one whose name varies', async () => {
  const file = (port: number) => ({ 'a.test.js': `require('node:test')('on port ${port}', () => {});` });
  const { dir, tests } = await useProject({ 'package.json': manifest('node --test'), ...file(4312) });
  const before = named(await tests.runAll(), 'on port 4312');
  writeFiles(dir, file(5120));
  expect((await tests.runAlone(before)).result).toBe('missing');
});

const runOf = (names: string[]) => ({
  cases: names.map((name) => ({
    id: `s::f::${name}`,
    suite: 's',
    name,
    kind: 'test',
    line: null,
    selector: ['f', name],
  })),
});

test.each([
  ['a date', ['on 2026-03-01'], ['on 2026-03-02'], ['on 2026-03-01']],
  [
    'dated rows',
    ['2026-03-01 row 2'],
    ['2026-03-02 row 1', '2026-03-02 row 2'],
    ['2026-03-02 row 1', '2026-03-01 row 2'],
  ],
  ['a row that was deleted', ['row 2'], ['row 1'], ['row 1']],
  [
    'a dated row that was deleted',
    ['on 2020-01-03'],
    ['on 2020-01-01', 'on 2020-01-02'],
    ['on 2020-01-01', 'on 2020-01-02'],
  ],
  [
    'a date that is still there',
    ['on 2020-01-01'],
    ['on 2020-01-01', 'on 2020-01-02'],
    ['on 2020-01-01', 'on 2020-01-02'],
  ],
])('stored ids, with %s', async (_, stored, names, expected) => {
  const ids = new TestIds();
  ids.recognise(stored.map((name) => `s::f::${name}`));
  const run = async () => ids.identify(runOf(names), () => true);
  const { cases } = await ids.findRecorded(await run(), run);
  expect(cases.map(({ id }) => id)).toEqual(expected.map((name) => `s::f::${name}`));
});

test('rows with random names keep their ids in whatever order they run', () => {
  const { cases } = new TestIds().learn(runOf(['t[811-a]', 't[822-b]']), runOf(['t[933-b]', 't[944-a]']));
  expect(cases.map(({ id }) => id)).toEqual(['s::f::t[822-b]', 's::f::t[811-a]']);
});

test.each([
  '2026-03-01',
  '3/1/2026',
  '01.03.2026',
  '20260301',
  'Sun Mar 01 2026',
  'March 1, 2026',
  'Sun,_01_Mar_2026',
  '09:15',
])('%s is a date or a time', (date) => expect(withoutDates(`row 2: ${date} ok`)).toBe('row 2: <date> ok'));

test.each(['row 12', 'version 1.2.3', 'port 8080', 'Marks 2026', '10.0.0.1'])('%s is not', (name) =>
  expect(withoutDates(name)).toBe(name),
);

test('a message that repeats the name reads as it did on the first day', () => {
  const failure = { id: 's::f::t[4312-2026-03-01]', name: 't[5120-2026-03-02]', message: '5120 on 2026-03-02: 2 != 3' };
  expect(messageAsFirstNamed(failure)).toBe('4312 on 2026-03-01: 2 != 3');
});

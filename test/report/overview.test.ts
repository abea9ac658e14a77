import { expect, test } from 'vitest';
import { evidenceOf } from '../../src/report/failures.ts';
import { createReport } from '../../src/report/report.ts';
import { summarise } from '../../src/report/summary.ts';
import { painter, renderReport } from '../../src/report/terminal.ts';

const tests = { passed: 1, failed: 1, skipped: 0 };
const real = { name: 'adds', class: 'real', reruns: [], message: '', evidence: '', file: null, introduced: null };
const step = (stop) => ({ id: 'fix-tests', outcome: 'stopped', stop, iterations: 0, reason: '', tries: [] });

test.each([
  ['clean', { tests }, ['The run cost nothing.']],
  ['skipped', {}, []],
  [
    'proposed',
    { tests, spentUsd: 0.05, branch: 'leash/x', pullRequest: 'https://example.com/1' },
    [
      'The run cost $0.05, estimated at API list prices.',
      'Review the pull request, and merge it if you agree: https://example.com/1',
    ],
  ],
  ['failing', { failures: [real] }, ['The run cost nothing.', expect.stringContaining('`leash run`')]],
  ['failing', { failures: [real], steps: [{ ...step(null), iterations: 1 }] }, ['The run cost nothing.']],
  ['stopped', { steps: [step('iterations')] }, ['The run cost nothing.', expect.stringContaining('limits.iterations')]],
])('a report starts with what happened, its cost and what to do: %s %#', (outcome, details, sentences) => {
  const report = createReport(outcome, 'This happened.', details);
  const [first, ...rest] = renderReport(report, painter(false)).split('\n\n')[0].split('\n');
  expect([first, ...rest]).toEqual([`${outcome}  This happened.`, ...sentences]);
  expect(summarise(report).split('\n\n').slice(1, 3).join(' ')).toBe(['This happened.', ...rest].join(' '));
});

test.each([
  [4, 'Why.'],
  [20, 'It failed 2 of 20 runs. Why.'],
])('a rate over %i runs is given only if it says more than the three reruns do', (runs, text) => {
  const failure = { reruns: ['pass', 'fail', 'pass'], confirmations: 0, rate: { failed: 2, runs }, evidence: 'Why.' };
  expect(evidenceOf(failure)).toBe(text);
});

import { expect, test } from 'vitest';
import { silent } from '../../src/report/progress.ts';
import { triage } from '../../src/triage/triage.ts';
import { runs, type Spec, simulate } from './simulated.ts';

const UNAVAILABLE = 'AssertionError: 503 !== 200';

async function classesOf(specs: Spec[]) {
  const { tests, now } = simulate(specs);
  const { failures } = await triage(tests, { quarantined: [], progress: silent, now });
  return [...new Set(failures.map((failure) => failure.class))];
}

/** Tests of one service, which is back after it has refused so many reruns. */
function outage(tests: number, reruns: number): Spec[] {
  let calls = 0;
  const behaves = () => ++calls > tests + reruns || UNAVAILABLE;
  return Array.from({ length: tests }, (_, index) => ({ name: `orders ${index}`, behaves }));
}

test.each([
  [1, 1],
  [1, 3],
  [1, 12],
  [5, 1],
  [5, 7],
  [5, 20],
  [30, 2],
  [30, 6],
])('an outage of %i tests that ends after %i reruns is no flake', async (tests, reruns) => {
  expect(await classesOf(outage(tests, reruns))).toEqual(['environment']);
});

test.each([
  ['fails only once', 'fp', UNAVAILABLE],
  ['fails again later', 'ffffppppppfp', UNAVAILABLE],
  ['names no service', 'ffffp', 'Error: too slow\n    at a.test.js:503:7'],
])('a test that %s is flaky', async (_, results, message) => {
  expect(await classesOf([{ name: 't', behaves: (setting) => runs(results)(setting) || message }])).toEqual(['flaky']);
});

// An outage that ends during the reruns looks like a flake. But a flake goes on failing now and then, while after an
// outage every run passes.
import type { Failure } from '../report/report.ts';
import type { TestCase } from '../runners/tests.ts';
import type { Classification } from './cases.ts';
import { type RerunRecord, resultsOf, type TriageContext } from './confirm.ts';
import { mentionsService } from './missing.ts';
import type { TimeBox } from './reruns.ts';

// Whatever its rate, a flake fails twice and then passes this often in a row less than once in 300 times.
const PASSES_IN_A_ROW = 13;

export const ENDED_OUTAGE = {
  class: 'environment',
  evidence: 'It failed for a while and then passed with no change, so something that it needs was away. Run again.',
} as const satisfies Classification;

/** A person can overrule an outage only while it lasts: a test that passes needs no fix. */
export function isLastingOutage(failure: Failure): boolean {
  return failure.class === 'environment' && !failure.evidence.endsWith(ENDED_OUTAGE.evidence);
}

/** The tests that failed because a service was away, if it came back while they were being rerun. */
export async function findEndedOutage(
  records: readonly RerunRecord[],
  { reruns }: TriageContext,
  expired: TimeBox,
): Promise<TestCase[]> {
  const suspects = records.filter((record) => mentionsService(record.test) && !failedAfterPassing(record));
  if (!suspects.some(hasPassed)) return [];
  const passesAgain = async ({ test, confirmations }: RerunRecord): Promise<boolean> => {
    if (expired()) return false;
    const { result } = await reruns.alone(test);
    confirmations.push(result);
    return result === 'pass';
  };
  // These may have had all their reruns before the service came back.
  for (const record of suspects.filter((each) => !hasPassed(each))) await passesAgain(record);

  const recovered = suspects.filter(hasPassed);
  // A single failure could be either, so one test must have failed in a rerun too.
  const failedRerun = recovered.find((record) => resultsOf(record).includes('fail'));
  if (!failedRerun) return [];
  while (resultsOf(failedRerun).filter((result) => result === 'pass').length < PASSES_IN_A_ROW) {
    if (!(await passesAgain(failedRerun))) return [];
  }
  return recovered.map(({ test }) => test);
}

function hasPassed(record: RerunRecord): boolean {
  return resultsOf(record).includes('pass');
}

function failedAfterPassing(record: RerunRecord): boolean {
  const results = resultsOf(record);
  return hasPassed(record) && results.lastIndexOf('fail') > results.indexOf('pass');
}

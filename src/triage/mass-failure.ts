// When too many tests fail to rerun each one, groups them by error and reruns a sample of each group.
import { type Failure, isUnstable } from '../report/report.ts';
import type { TestCase } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { type Classification, failureOf, rateAfter } from './cases.ts';
import type { TriageContext } from './confirm.ts';
import { ENDED_OUTAGE } from './ended-outage.ts';
import { causeOf } from './fingerprint.ts';
import { nullIfOutOfTime, type TimeBox, timeBox } from './reruns.ts';

export const MASS_FAILURE_ABOVE = 20;

// One sample that is real, or shows an outage, decides for its group. Calling a group unstable takes this many samples that agree.
const SAMPLES_TO_EXCUSE = 3;
const SUITE_TIMES_PER_SAMPLE = 3;

export type Classify = (failed: readonly TestCase[], confirmMs: number, expired?: TimeBox) => Promise<Failure[]>;

interface FailureGroup {
  untried: TestCase[];
  samples: Failure[];
}

function isDecisive(sample: Failure): boolean {
  return sample.class === 'real' || sample.class === 'environment';
}

function classifyRest(samples: readonly Failure[]): Classification {
  const tried = samples.filter(({ reruns }) => reruns.length > 0);
  const agreed = tried.length === SAMPLES_TO_EXCUSE && new Set(tried.map((sample) => sample.class)).size === 1;
  const example = tried.find(isDecisive) ?? (agreed ? tried[0] : undefined);
  if (example?.class === 'environment') return ENDED_OUTAGE;
  if (example) return { class: example.class, evidence: `It was not rerun. It fails like ${example.name}, which was.` };
  return { class: 'unknown', evidence: 'It was not rerun, and the reruns of those that fail like it settled nothing.' };
}

export async function classifyBySample(
  failed: readonly TestCase[],
  { reruns, now, stageMs, suiteMs }: TriageContext,
  classify: Classify,
): Promise<{ failures: Failure[]; note: string }> {
  const expired = timeBox(now, stageMs);
  const groups = groupBy(failed, (test) => JSON.stringify([test.suite, test.kind, causeOf(test)]))
    .map((untried): FailureGroup => ({ untried, samples: [] }))
    .sort((a, b) => b.untried.length - a.untried.length);

  for (let round = 0; round < SAMPLES_TO_EXCUSE && !expired(); round++) {
    const picked = new Map<TestCase, FailureGroup>();
    for (const group of groups.filter(({ samples }) => !samples.some(isDecisive))) {
      // After an unstable sample, rerun the suite: the members that fail again are the most likely to be real.
      if (round > 0 && group.untried[0]) await reruns.nextSuiteRun(group.untried[0]).catch(nullIfOutOfTime);
      const sample = group.untried.find((test) => !reruns.passedInSuite(test));
      group.untried = group.untried.filter((test) => test !== sample);
      if (sample) picked.set(sample, group);
    }
    const confirmMs = Math.min(stageMs, picked.size * SUITE_TIMES_PER_SAMPLE * suiteMs);
    const classed = await classify([...picked.keys()], confirmMs, expired);
    for (const [{ id }, { samples }] of picked) samples.push(...classed.filter((failure) => failure.id === id));
  }

  const passedAgain: Classification = { class: 'flaky', evidence: 'It passed when the suite was run again.' };
  const failures = groups.flatMap(({ untried, samples }) => [
    ...samples,
    ...untried.map((test) => {
      const failure = failureOf(test, reruns.passedInSuite(test) ? passedAgain : classifyRest(samples));
      return isUnstable(failure) ? { ...failure, rate: rateAfter(reruns.resultsInSuite(test)) } : failure;
    }),
  ]);
  const left = failures.filter((failure) => failure.reruns.length === 0).length;
  const causes = groups.length === 1 ? 'one cause' : `${groups.length} causes`;
  const note = `${failed.length} tests failed, with ${causes}. ${left} of them were not rerun on their own, and nothing is quarantined after a mass failure.`;
  return { failures, note };
}

// Too many failures to rerun each: a sample speaks for the others with the same cause.
import type { Failure } from '../report/report.ts';
import type { TestCase } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { type Classification, failureOf } from './cases.ts';
import type { TriageContext } from './confirm.ts';
import { causeOf } from './fingerprint.ts';
import { type TimeBox, timeBox } from './reruns.ts';

export const MASS_FAILURE_ABOVE = 20;

// One real sample keeps its group red. Calling a group unstable takes this many that agree.
const SAMPLES_TO_EXCUSE = 3;
const SUITE_TIMES_PER_SAMPLE = 3;

export type Classify = (failed: readonly TestCase[], confirmMs: number, expired?: TimeBox) => Promise<Failure[]>;

interface Group {
  untried: TestCase[];
  samples: Failure[];
}

function verdictForRest(samples: readonly Failure[]): Classification {
  const tried = samples.filter(({ reruns }) => reruns.length > 0);
  const agreed = tried.length === SAMPLES_TO_EXCUSE && new Set(tried.map((sample) => sample.class)).size === 1;
  const model = tried.find((sample) => sample.class === 'real') ?? (agreed ? tried[0] : undefined);
  if (model) return { class: model.class, evidence: `It was not rerun. It fails like ${model.name}, which was.` };
  return { class: 'unknown', evidence: 'It was not rerun, and the reruns of those that fail like it settled nothing.' };
}

export async function classifyBySample(
  failed: readonly TestCase[],
  { reruns, now, stageMs, suiteMs }: TriageContext,
  classify: Classify,
): Promise<{ failures: Failure[]; note: string }> {
  const expired = timeBox(now, stageMs);
  const groups = groupBy(failed, (test) => JSON.stringify([test.suite, test.kind, causeOf(test)]))
    .map((untried): Group => ({ untried, samples: [] }))
    .sort((a, b) => b.untried.length - a.untried.length);

  for (let wave = 0; wave < SAMPLES_TO_EXCUSE && !expired(); wave++) {
    const picked = new Map<TestCase, Group>();
    for (const group of groups.filter(({ samples }) => !samples.some((sample) => sample.class === 'real'))) {
      // After an unstable sample, a rerun of the suite leaves the members that are most likely to be real.
      if (wave > 0 && group.untried[0]) await reruns.nextSuiteRun(group.untried[0]);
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
    ...untried.map((test) => failureOf(test, reruns.passedInSuite(test) ? passedAgain : verdictForRest(samples))),
  ]);
  const left = failures.filter((failure) => failure.reruns.length === 0).length;
  const causes = groups.length === 1 ? 'one cause' : `${groups.length} causes`;
  const note = `${failed.length} tests failed, with ${causes}. ${left} of them were not rerun on their own, and nothing is quarantined after a mass failure.`;
  return { failures, note };
}

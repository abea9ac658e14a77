// Whether a change made its test unstable, or the test was unstable on the base already.
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { plural } from '../report/text.ts';
import { toRerun } from '../runners/rerun-result.ts';
import { type Rerun, type TestCase, type TestRun, type Tests, unitOf } from '../runners/tests.ts';
import { nullIfExpected } from '../system/errors.ts';
import { groupBy } from '../system/groups.ts';
import type { Repeated } from './burn-in-runs.ts';
import { CHANCE_OF_WRONG_BLAME, type PairedResult, runInPairs } from './paired-runs.ts';
import { type TimeBox, timeBox } from './reruns.ts';
import type { OpenedCommit } from './test-commit.ts';

// Enough, 9 times in 10, for a test that fails one time in ten.
const MOST_PAIRS = 110;

export interface ControlOptions {
  /** Whether the base is known not to have the test. */
  isNew(test: TestCase): boolean;
  openBase(): Promise<Pick<OpenedCommit, 'tests' | 'close'>>;
  timeMs: number;
  progress: Progress;
  now?: () => number;
  random?: () => number;
}

interface HeadAndBase {
  head: Tests;
  base: Tests;
  expired: TimeBox;
  random(): number;
}

type Blame = Pick<Failure, 'introduced' | 'evidence'>;
export type Origin = Blame & { record: Repeated };

const NEW_TEST: Blame = { introduced: true, evidence: 'The base does not run this test.' };
const NO_BASE: Blame = {
  introduced: null,
  evidence: 'The base could not be set up, so it may have been unstable before.',
};
const STUCK: Blame = {
  introduced: null,
  evidence:
    'It never passed again after its first failure, which may have left something behind. One failure is too little to tell whether it was unstable before.',
};

/** The base is opened only if one of the tests may be there. They share the time. */
export async function findOrigins(
  unstable: readonly Repeated[],
  tests: Tests,
  { isNew, openBase, timeMs, progress, now = Date.now, random = Math.random }: ControlOptions,
): Promise<Origin[]> {
  const old = unstable.filter(({ test }) => !isNew(test));
  const origins = unstable.filter((record) => !old.includes(record)).map((record) => ({ record, ...NEW_TEST }));
  if (old.length === 0) return origins;
  progress.phase('Comparing the unstable ones with the base');
  const base = await openBase().catch(nullIfExpected);
  if (!base) return [...origins, ...old.map((record) => ({ record, ...NO_BASE }))];

  const end = now() + timeMs;
  const groups = groupBy(old, ({ test, isAlone }) => (isAlone ? `test ${test.id}` : `unit ${unitOf(test)}`));
  try {
    for (const [index, group] of groups.entries()) {
      const expired = timeBox(now, (end - now()) / (groups.length - index));
      origins.push(...(await compare(group, { head: tests, base: base.tests, expired, random })));
    }
  } finally {
    await base.close();
  }
  return origins;
}

/** The tests of `group` run together, so each first reads the runs that were made for those before it. */
async function compare(group: readonly Repeated[], { head, base, expired, random }: HeadAndBase): Promise<Origin[]> {
  const onHead: TestRun[] = [];
  const onBase: TestRun[] = [];
  const origins: Origin[] = [];
  for (const record of group) {
    const result = await runInPairs({
      suspect: rerunner(record, head, onHead),
      control: rerunner(record, base, onBase),
      chance: CHANCE_OF_WRONG_BLAME,
      mayGoOn: ({ control }) => control.runs < MOST_PAIRS && (control.runs < onBase.length || !expired()),
      random,
    });
    origins.push({ record, ...(isStuck(record, result) ? STUCK : blameFor(result)) });
  }
  return origins;
}

function rerunner({ test, isAlone }: Repeated, tests: Tests, runsOfFile: TestRun[]): () => Promise<Rerun> {
  let next = 0;
  return async () => {
    if (isAlone) return tests.runAlone(test);
    const run = runsOfFile[next] ?? (await tests.runFiles([test]));
    runsOfFile[next++] = run;
    return toRerun(run, test);
  };
}

/** A failure may leave a lock on which every later run fails. Those runs would count one failure many times. */
function isStuck({ results }: Repeated, { verdict, suspect }: PairedResult): boolean {
  const sinceFailure = results.slice(results.findIndex(({ result }) => result === 'fail'));
  return (
    verdict === 'differ' && suspect.failed === suspect.runs && sinceFailure.every(({ result }) => result === 'fail')
  );
}

function blameFor(result: PairedResult): Blame {
  const { suspect, control } = result;
  if (control.failed > 0) return { introduced: false, evidence: 'It fails on the base too.' };
  if (result.verdict === 'control did not pass' && control.runs === 0) return NEW_TEST;
  const counts = `Side by side, it failed ${suspect.failed} of ${plural(suspect.runs, 'more run')} here, and none of ${control.runs} on the base`;
  return result.verdict === 'differ'
    ? { introduced: true, evidence: `${counts}.` }
    : { introduced: null, evidence: `${counts}, which is too few to tell whether it was unstable before.` };
}

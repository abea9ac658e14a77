// Rerunning failed tests until it is known whether they always fail.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import { type Failure, isUnstable } from '../report/report.ts';
import { plural } from '../report/text.ts';
import type { FindLeftovers, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import {
  type Classification,
  casesWithId,
  failureOf,
  NEVER_EXCUSED,
  type RerunResult,
  rateAfter,
  requireTests,
  resultIn,
} from './cases.ts';
import { fingerprintOf } from './fingerprint.ts';
import { nullIfOutOfTime, Reruns, type TimeBox } from './reruns.ts';

const FIRST_RERUNS = 3;
// The least number for which a test that fails 7 times in 10 is called real less than once in 100.
export const RERUNS_TO_BE_REAL = 13;
const SHORTEST_STAGE_MS = 3 * MINUTE;
const LONGEST_STAGE_MS = 10 * MINUTE;

export interface RerunOptions {
  /** How often each failure is first rerun alone. */
  reruns?: number;
  /** False skips the confirming reruns, where no money depends on the answer. */
  confirm?: boolean;
  progress: Progress;
  now?: () => number;
}

/** A suite's first run, and what is needed to look into its failures. */
export interface TriageContext {
  run: TestRun;
  suiteMs: number;
  /** The time allowed for each stage that can be cut short. */
  stageMs: number;
  reruns: Reruns;
  findLeftovers?: FindLeftovers;
  firstReruns: number;
  worthConfirming: (test: TestCase) => boolean;
  progress: Progress;
  now: () => number;
}

/** What the reruns of one failed test have shown so far. */
export interface RerunRecord {
  test: TestCase;
  alone: RerunResult[];
  aloneMs: number;
  /** It fails with another message alone than in the suite, as a test does that depends on other tests. */
  failsDifferently: boolean;
  confirmations: RerunResult[];
}

export async function runSuiteForTriage(tests: Tests, options: RerunOptions): Promise<TriageContext> {
  const { reruns = FIRST_RERUNS, confirm: confirming = true, progress, now = Date.now } = options;
  progress.phase('Running the tests');
  const findLeftovers = await tests.recordFiles?.();
  const start = now();
  const run = await tests.runAll();
  const suiteMs = now() - start;
  requireTests(run);
  return {
    run,
    suiteMs,
    stageMs: Math.min(LONGEST_STAGE_MS, Math.max(SHORTEST_STAGE_MS, 3 * suiteMs)),
    reruns: new Reruns(tests),
    findLeftovers,
    firstReruns: reruns,
    worthConfirming: () => confirming,
    progress,
    now,
  };
}

/** Tests whose turn comes after `expired` get no reruns. */
export async function rerunAlone(
  failed: readonly TestCase[],
  context: TriageContext,
  expired?: TimeBox,
): Promise<RerunRecord[]> {
  const { reruns, firstReruns, progress, now } = context;
  const records = failed.map(
    (test): RerunRecord => ({ test, alone: [], aloneMs: 0, failsDifferently: false, confirmations: [] }),
  );
  await reruns.each(records, async (record) => {
    if (expired?.()) return;
    const { test, alone } = record;
    const start = now();
    // A file that hangs costs a whole timeout each time.
    const hangs = (): boolean => test.kind === 'file' && now() - start >= SHORTEST_STAGE_MS;
    do {
      const rerun = await reruns.alone(test).catch(nullIfOutOfTime);
      if (!rerun) {
        // So few failures must not make it real.
        if (always('fail', alone)) record.alone = [];
        return;
      }
      alone.push(rerun.result);
      record.failsDifferently ||= rerun.result === 'fail' && fingerprintOf(rerun) !== fingerprintOf(test);
    } while (alone.length < firstReruns && !hangs());
    record.failsDifferently &&= !reruns.isLikeRerunsAlone(test, test.message);
    record.aloneMs = (now() - start) / alone.length;
    progress.note(`${test.name}: ${alone.join(', ')}`);
  });
  return records;
}

export function always(result: RerunResult, results: readonly RerunResult[]): boolean {
  return results.length > 0 && results.every((other) => other === result);
}

export function resultsOf({ alone, confirmations }: RerunRecord): RerunResult[] {
  return [...alone, ...confirmations];
}

function unconfirmed({ alone, confirmations }: RerunRecord): boolean {
  const runs = alone.length + confirmations.length;
  return always('fail', alone) && !confirmations.includes('pass') && runs < RERUNS_TO_BE_REAL;
}

/** One run of their files retries all failures. It takes no longer than the suite, which may beat a process for each. */
function betterTogether(sameSuite: readonly RerunRecord[], { reruns, suiteMs }: TriageContext): readonly RerunRecord[] {
  const separate = sameSuite.filter(({ failsDifferently }) => !failsDifferently);
  const aloneMs = separate.reduce((sum, { test, aloneMs }) => sum + aloneMs / reruns.widthFor(test), 0);
  const cheaper = separate.length > 1 && aloneMs > suiteMs;
  return cheaper ? sameSuite : sameSuite.filter(({ failsDifferently }) => failsDifferently);
}

/** Reruns the tests that have only failed, in rounds so that they share the time, until each passes once or is real. */
export async function confirm(
  records: readonly RerunRecord[],
  context: TriageContext,
  expired: TimeBox,
): Promise<void> {
  const { reruns, progress } = context;
  const complete = records.filter(({ alone }) => alone.length === context.firstReruns);
  const open = complete.filter((record) => unconfirmed(record) && context.worthConfirming(record.test));
  if (open.length > 0) progress.note(`Confirming ${open.length} that failed every time.`);
  const together = groupBy(open, ({ test }) => test.suite).flatMap((group) => betterTogether(group, context));
  const alone = open.filter((record) => !together.includes(record));

  while (alone.some(unconfirmed) && !expired()) {
    await reruns.each(alone.filter(unconfirmed), async ({ test, confirmations }) => {
      if (!expired()) confirmations.push((await reruns.alone(test)).result);
    });
  }
  const inSuite = await confirmWithFiles(together, reruns, expired);
  while (inSuite.some(unconfirmed) && !expired()) {
    for (const { test, confirmations } of inSuite.filter(unconfirmed)) confirmations.push(await reruns.inSuite(test));
  }
}

/** Returns the tests that need the whole suite: they cannot be selected, or fail in another way without it. */
async function confirmWithFiles(
  records: readonly RerunRecord[],
  reruns: Reruns,
  expired: TimeBox,
): Promise<RerunRecord[]> {
  const needSuite = records.filter(({ test }) => !reruns.tests.traitsOf(test).selectsOne);
  for (;;) {
    const open = records.filter((record) => unconfirmed(record) && !needSuite.includes(record));
    if (open.length === 0 || expired()) return needSuite;
    const run = await reruns.withFiles(open.map(({ test }) => test));
    for (const record of open) {
      const { test, failsDifferently, confirmations } = record;
      const result = resultIn(run, test);
      const isAsInSuite = casesWithId(run, test.id).some((again) => fingerprintOf(again) === fingerprintOf(test));
      if (result === 'missing' || (result === 'fail' && failsDifferently && !isAsInSuite)) needSuite.push(record);
      else confirmations.push(result);
    }
  }
}

/** Warns if a failure is called real after only the first reruns, with no confirming ones. */
export function unconfirmedNotes(failures: readonly Failure[], { firstReruns }: TriageContext): string[] {
  const unproved = failures.some((failure) => failure.class === 'real' && failure.confirmations === 0);
  if (!unproved || firstReruns >= RERUNS_TO_BE_REAL) return [];
  return [
    `Failing ${plural(firstReruns, 'rerun')} shows that a test fails often, not that it always does: one that fails half the time is called real once in ${2 ** firstReruns}. \`--confirm\` makes up to ${RERUNS_TO_BE_REAL} reruns, as a run does before it pays for a fix.`,
  ];
}

function classifyByReruns(record: RerunRecord, { reruns }: TriageContext): Classification {
  const { test, alone } = record;
  const all = resultsOf(record);
  const count = (wanted: RerunResult): number => all.filter((result) => result === wanted).length;
  if (all.length === 0) return { class: 'unknown', evidence: 'It was not rerun: the time for reruns ran out.' };
  if (count('pass') > 0 && (count('fail') > 0 || count('missing') === 0)) {
    return {
      class: 'flaky',
      evidence: `It failed in the suite, then passed ${count('pass')} of ${all.length} reruns.`,
    };
  }
  if (alone.includes('missing')) {
    return { class: 'unknown', evidence: 'It did not run when it was selected on its own.' };
  }
  if (reruns.passedInSuite(test)) {
    return { class: 'flaky', evidence: 'It fails alone, but passed when the suite was run again.' };
  }
  return { class: 'real', evidence: `It failed in the suite and in ${count('fail')} of ${all.length} reruns.` };
}

/** `override` comes from a further experiment, such as the polluter search, and replaces the class that the rerun counts would give. */
export function toFailure(record: RerunRecord, context: TriageContext, override?: Classification | null): Failure {
  const { test, alone, confirmations } = record;
  const failure = failureOf(test, {
    reruns: alone,
    confirmations: confirmations.length,
    reproduce: context.reruns.tests.commandFor([], test),
    ...(override ?? classifyByReruns(record, context)),
  });
  if (!isUnstable(failure)) return failure;
  const inSuite = context.reruns.resultsInSuite(test);
  // Where the reruns were runs of the suite, they must not count twice.
  const wereInSuite = !context.reruns.tests.traitsOf(test).selectsOne || (always('fail', alone) && inSuite.length > 0);
  const rate = rateAfter(wereInSuite ? inSuite : [...resultsOf(record), ...inSuite]);
  if (test.kind === 'test' || failure.class !== 'flaky') return { rate, ...failure };
  // Excusing a whole file would excuse the tests that it keeps from running.
  return { ...failure, class: 'unknown', evidence: `${failure.evidence} ${NEVER_EXCUSED}` };
}

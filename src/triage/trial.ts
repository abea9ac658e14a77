// Rerunning failed tests until it is known whether they always fail.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { plural } from '../report/text.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { failureOf, type Result, requireTests, type Verdict } from './cases.ts';
import { Reruns, type TimeBox } from './reruns.ts';
import { fingerprintOf } from './signature.ts';

const FIRST_RERUNS = 3;
// The least number for which a test that fails 7 times in 10 is called real less than once in 100.
const RERUNS_TO_BE_REAL = 13;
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
export interface Inquiry {
  run: TestRun;
  suiteMs: number;
  /** The time allowed for each stage that can be cut short. */
  stageMs: number;
  reruns: Reruns;
  firstReruns: number;
  worthConfirming: (test: TestCase) => boolean;
  progress: Progress;
  now: () => number;
}

/** What the reruns of one failed test have shown so far. */
export interface Trial {
  test: TestCase;
  alone: Result[];
  aloneMs: number;
  /** Alone it fails in another way than in the suite, as a test does that needs its neighbours. */
  failsDifferently: boolean;
  confirmations: Result[];
}

export async function openInquiry(tests: Tests, options: RerunOptions): Promise<Inquiry> {
  const { reruns = FIRST_RERUNS, confirm: confirming = true, progress, now = Date.now } = options;
  progress.phase('Running the tests');
  const start = now();
  const run = await tests.runAll();
  const suiteMs = now() - start;
  requireTests(run);
  return {
    run,
    suiteMs,
    stageMs: Math.min(LONGEST_STAGE_MS, Math.max(SHORTEST_STAGE_MS, 3 * suiteMs)),
    reruns: new Reruns(tests),
    firstReruns: reruns,
    worthConfirming: () => confirming,
    progress,
    now,
  };
}

/** Tests whose turn comes after `expired` get no reruns. */
export async function rerunAlone(failed: readonly TestCase[], inquiry: Inquiry, expired?: TimeBox): Promise<Trial[]> {
  const { reruns, firstReruns, progress, now } = inquiry;
  const trials = failed.map(
    (test): Trial => ({ test, alone: [], aloneMs: 0, failsDifferently: false, confirmations: [] }),
  );
  await reruns.each(trials, async (trial) => {
    if (expired?.()) return;
    const { test, alone } = trial;
    const start = now();
    // A file that hangs costs a whole timeout each time.
    const hangs = (): boolean => test.kind === 'file' && now() - start >= SHORTEST_STAGE_MS;
    do {
      const rerun = await reruns.alone(test);
      alone.push(rerun.result);
      trial.failsDifferently ||= rerun.result === 'fail' && fingerprintOf(rerun) !== fingerprintOf(test);
    } while (alone.length < firstReruns && !hangs());
    trial.aloneMs = (now() - start) / alone.length;
    progress.note(`${test.name}: ${alone.join(', ')}`);
  });
  return trials;
}

export function always(result: Result, results: readonly Result[]): boolean {
  return results.length > 0 && results.every((other) => other === result);
}

function unconfirmed({ alone, confirmations }: Trial): boolean {
  const runs = alone.length + confirmations.length;
  return always('fail', alone) && !confirmations.includes('pass') && runs < RERUNS_TO_BE_REAL;
}

/** One run of the suite retries all of its failures, which can be cheaper than a process for each. */
function betterInSuite(sameSuite: readonly Trial[], { reruns, suiteMs }: Inquiry): readonly Trial[] {
  const separate = sameSuite.filter(({ failsDifferently }) => !failsDifferently);
  const aloneMs = separate.reduce((sum, { test, aloneMs }) => sum + aloneMs / reruns.widthFor(test), 0);
  const cheaper = separate.length > 1 && aloneMs > suiteMs;
  return cheaper ? sameSuite : sameSuite.filter(({ failsDifferently }) => failsDifferently);
}

/** Reruns the tests that have only failed, in rounds so that they share the time, until each passes once or is real. */
export async function confirm(trials: readonly Trial[], inquiry: Inquiry, expired: TimeBox): Promise<void> {
  const { reruns, progress } = inquiry;
  const complete = trials.filter(({ alone }) => alone.length === inquiry.firstReruns);
  const open = complete.filter((trial) => unconfirmed(trial) && inquiry.worthConfirming(trial.test));
  if (open.length > 0) progress.note(`Confirming ${open.length} that failed every time.`);
  const inSuite = groupBy(open, ({ test }) => test.suite).flatMap((group) => betterInSuite(group, inquiry));
  const alone = open.filter((trial) => !inSuite.includes(trial));

  while (alone.some(unconfirmed) && !expired()) {
    await reruns.each(alone.filter(unconfirmed), async ({ test, confirmations }) => {
      if (!expired()) confirmations.push((await reruns.alone(test)).result);
    });
  }
  while (inSuite.some(unconfirmed) && !expired()) {
    for (const { test, confirmations } of inSuite.filter(unconfirmed)) confirmations.push(await reruns.inSuite(test));
  }
}

/** What the first reruns do not prove, if a failure is called real on them alone. */
export function unconfirmedNotes(failures: readonly Failure[], { firstReruns }: Inquiry): string[] {
  const unproved = failures.some((failure) => failure.class === 'real' && failure.confirmations === 0);
  if (!unproved || firstReruns >= RERUNS_TO_BE_REAL) return [];
  return [
    `Failing ${plural(firstReruns, 'rerun')} shows that a test fails often, not that it always does: one that fails half the time is called real once in ${2 ** firstReruns}. \`--confirm\` makes up to ${RERUNS_TO_BE_REAL} reruns, as a run does before it pays for a fix.`,
  ];
}

function verdictOf({ test, alone, confirmations }: Trial, { reruns }: Inquiry): Verdict {
  const all = [...alone, ...confirmations];
  const count = (wanted: Result): number => all.filter((result) => result === wanted).length;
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

/** `finding` is what a closer look showed, and overrules the count of passes. */
export function conclude(trial: Trial, inquiry: Inquiry, finding?: Verdict): Failure {
  const { test, alone, confirmations } = trial;
  const failure = failureOf(test, {
    reruns: alone,
    confirmations: confirmations.length,
    reproduce: inquiry.reruns.tests.commandFor([], test),
    ...(finding ?? verdictOf(trial, inquiry)),
  });
  if (test.kind === 'test' || failure.class !== 'flaky') return failure;
  // Excusing a whole file would excuse the tests that it keeps from running.
  return { ...failure, class: 'unknown', evidence: `${failure.evidence} A failure outside any test is never excused.` };
}

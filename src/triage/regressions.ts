// On the default branch, an unstable test is compared with the last green commit before it may be quarantined. One that
// a commit has made unstable is remembered, and stays red until it is shown to be stable again.
import { addRates } from '../report/rate.ts';
import { type Failure, isUnstable } from '../report/report.ts';
import { plural, shortSha } from '../report/text.ts';
import type { TestCase } from '../runners/tests.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import type { Regression } from '../state/regression.ts';
import { nullIfExpected } from '../system/errors.ts';
import { casesWithId, mayHideTestsIn } from './cases.ts';
import { CommitRuns, type HasTime } from './commit-runs.ts';
import { withComparison } from './compared-failure.ts';
import { compareInstability } from './instability.ts';
import { asKnown, needsComparison, type RegressionObservations } from './known-regressions.ts';
import { isQuarantined } from './quarantine.ts';
import { SharedTime } from './shared-time.ts';
import type { Triage } from './triage.ts';
import { findUnstableCulprit, passesNeeded, type UnstableHistory, wayAndRateOf } from './unstable-culprit.ts';

/** Runs of Leash in a row that bring a comparison no further, after which the test is quarantined. */
const MOST_FRUITLESS_TRIES = 3;
/** That a test which is as unstable as before is taken to be stable again. */
const CHANCE_TO_MISS = 0.001;

export interface RegressionOptions extends Omit<UnstableHistory, 'run'> {
  lastGreen: string | null;
  known: readonly Regression[];
  quarantine: readonly QuarantineEntry[];
  timeMs: number;
  now?: () => number;
  random?: () => number;
}

type TriagedSuite = Pick<Triage, 'run' | 'failures' | 'suiteMs' | 'massFailure'>;

/** What becomes of one test. With no `remembered`, it is forgotten. */
interface RegressionUpdate {
  failure?: Failure;
  remembered?: Regression;
  note?: string;
}

export async function compareUnstableTests(
  triage: TriagedSuite,
  options: RegressionOptions,
): Promise<{ failures: Failure[]; observations: RegressionObservations; notes: string[] }> {
  const known = new Map(options.known.map((entry) => [entry.failure.id, entry]));
  const failures = new Map(triage.failures.map((failure) => [failure.id, failure]));
  const fresh = triage.failures.filter((failure) => needsComparison(failure, triage)).map(({ id }) => id);
  const ids = [...new Set([...fresh, ...known.keys()])];

  const search = new RegressionSearch(triage, options);
  const observations: RegressionObservations = { remembered: [], forgotten: [] };
  const notes: string[] = [];
  for (const [index, id] of ids.entries()) {
    const { failure, remembered, note } = await search.examine(id, failures.get(id), known.get(id), ids.length - index);
    if (failure) failures.set(id, failure);
    if (remembered) observations.remembered.push(remembered);
    else if (known.has(id)) observations.forgotten.push({ id });
    if (note && !notes.includes(note)) notes.push(note);
  }
  return { failures: [...failures.values()], observations, notes };
}

class RegressionSearch {
  private readonly time: SharedTime;

  constructor(
    private readonly triage: TriagedSuite,
    private readonly options: RegressionOptions,
  ) {
    this.time = new SharedTime(options.timeMs, triage.suiteMs, options.now);
  }

  async examine(
    id: string,
    now: Failure | undefined,
    known: Regression | undefined,
    waiting: number,
  ): Promise<RegressionUpdate> {
    const { head, lastGreen, quarantine } = this.options;
    const hasTime = this.time.share(waiting);
    const test = casesWithId(this.triage.run, id).find(({ status }) => status !== 'skipped');
    if (!known) {
      if (!now || !test) return {};
      if (lastGreen === null) return { note: NO_GREEN_COMMIT };
      if (lastGreen === head) return { failure: onGreenCommit(now) };
      return this.compare(now, test, { comparedWith: lastGreen, since: new Date().toISOString() }, hasTime);
    }

    if (isQuarantined(quarantine, known.failure)) return {};
    if (!test) return mayHideTestsIn(this.triage.run, known.failure.file) ? { remembered: known } : {};
    // It is red in any case, and a fix of that may leave it unstable.
    if (now && !isUnstable(now) && !now.way) return { remembered: known };
    if (known.undecided) {
      const finding = await this.compare(
        { ...known.failure, message: now?.message ?? known.failure.message },
        test,
        known,
        hasTime,
      );
      return now || !finding.remembered?.undecided ? finding : { ...finding, failure: undefined };
    }
    if (!now) return known.failure.class === 'real' ? {} : this.retry(known, test, hasTime);
    const failure = asKnown(now, known.failure);
    if (failure) return { failure, remembered: { ...known, failedOn: head, passes: 0 } };
    return this.compare(now, test, known, hasTime);
  }

  private async compare(
    seen: Failure,
    test: TestCase,
    { comparedWith, since, undecided }: Pick<Regression, 'comparedWith' | 'since' | 'undecided'>,
    hasTime: HasTime,
  ): Promise<RegressionUpdate> {
    const { head, open, fetch, progress, random } = this.options;
    const { run } = this.triage;
    progress.phase(`Comparing ${seen.name} with ${shortSha(comparedWith)}, which was green`);
    const suspect = new CommitRuns(open, head, run);
    const control = new CommitRuns((commit) => fetch(commit).then(() => open(commit)), comparedWith, run);
    const comparison = await compareInstability(
      seen,
      test,
      { suspect, control, hasTime, random },
      undecided?.rate,
    ).finally(() => Promise.all([suspect.close(), control.close()]));
    const compared = withComparison(seen, comparison, comparedWith);
    // A fix is proved against the run of the suite, so a test that ended up passing there earns none.
    const failure = test.status === 'failed' ? compared : { ...compared, class: seen.class };
    const entry = { comparedWith, since, failedOn: head, passes: 0 };

    if (comparison.verdict === 'undecided') {
      const { rate, way } = comparison;
      const tries = rate.failed > (undecided?.rate.failed ?? 0) ? 0 : (undecided?.tries ?? 0) + 1;
      if (tries >= MOST_FRUITLESS_TRIES) return { failure, note: excusedUnseen(seen, comparedWith) };
      const note = `${seen.name} is not quarantined yet, because it may be a regression. The next run goes on comparing it with ${shortSha(comparedWith)}.`;
      return { failure, note, remembered: { ...entry, failure: { ...seen, way }, undecided: { tries, rate } } };
    }
    if (comparison.verdict === 'too rare') return { failure, note: excusedUnseen(seen, comparedWith) };
    if (comparison.verdict === 'old') return { failure };

    const search = { green: comparedWith, isNew: comparison.verdict === 'new test', hasTime };
    const { culprit, whyNot } = await findUnstableCulprit(failure, test, search, { ...this.options, run });
    const note = culprit === null && whyNot ? `The culprit was not found for ${seen.name}: ${whyNot}.` : undefined;
    return { failure: { ...failure, culprit }, note, remembered: { ...entry, failure: { ...failure, culprit } } };
  }

  /** It passed in this run's suite, as an unstable test often does. */
  private async retry(known: Regression, test: TestCase, hasTime: HasTime): Promise<RegressionUpdate> {
    const { head, open, progress } = this.options;
    const { name, evidence } = known.failure;
    const { way, rate } = wayAndRateOf(known.failure);
    const stillRed = (why: string, changes: Partial<Regression>, fields?: Partial<Failure>): RegressionUpdate => ({
      failure: { ...known.failure, line: test.line, evidence: `${evidence} ${why}`, ...fields },
      remembered: { ...known, ...changes },
    });
    // Enough tries would clear any test by luck.
    if (known.failedOn === head) return stillRed('It passed in this run, but has failed on this very commit.', {});

    progress.phase(`Rerunning ${name}, which a commit made unstable`);
    const needed = passesNeeded(rate, CHANCE_TO_MISS);
    const at = new CommitRuns(open, head, this.triage.run);
    const tried = await at
      .runUntilItFails(test, way, needed - known.passes, hasTime)
      .catch(nullIfExpected)
      .finally(() => at.close());
    if (tried?.failed) {
      const fields = { message: tried.message, rate: addRates(rate, tried) };
      return stillRed(
        'It passed in this run of the suite, and then failed a rerun.',
        { failedOn: head, passes: 0 },
        fields,
      );
    }
    const passes = known.passes + (tried?.runs ?? 0);
    if (passes >= needed) return { note: `${name} is stable again: it passed ${plural(passes, 'run')} in a row.` };
    return stillRed(
      `It has passed ${passes} of the ${needed} runs that would show it stable again. The next run goes on.`,
      { passes },
    );
  }
}

const NO_GREEN_COMMIT =
  'No earlier green commit is on record, so Leash cannot tell whether an unstable test is a regression, and takes it for an old flake.';

function onGreenCommit(failure: Failure): Failure {
  return { ...failure, introduced: false, evidence: `${failure.evidence} This commit was green in an earlier run.` };
}

function excusedUnseen({ name }: Failure, green: string): string {
  return `${name} is taken for an old flake on thin evidence: it was not seen to fail on ${shortSha(green)}.`;
}

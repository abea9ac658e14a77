// Shows that each assertion of a repaired test still decides it: none is dropped, swallowed, skipped or retried.
import { isFunction } from '../../gate/additions/statements.ts';
import { Refused } from '../../gate/room.ts';
import { listSome, oneLine, plural } from '../../report/text.ts';
import { PASSED_ON_RETRY } from '../../runners/rerun-result.ts';
import { type Assertion, type AssertionChanges, type AssertionPair, POLLS, replacementsOf } from './assertions.ts';
import type { RepairedTest, StrengthEvidence, StrengthExperiments, Version } from './experiment.ts';
import { FAULT, faultAt } from './faults.ts';
import { bodyOf, type CodePlace, isLoop, placesIn, surfaceOf, unmatched, whereIs } from './source.ts';

const MOST_ASSERTIONS = 12;
const MOST_RUNS_FOR_A_BRANCH = 20;
/** The old test is flaky, so it may fail before it gets to an assertion. */
const TRIES_OF_OLD = 3;
const BRANCH = /\b(?:if|return|try|catch|except|switch|select|match|continue|break|suppress|recover)\b|\?|& &|\| \|/;
const HAS_SET_UP = /\b(?:before(?:Each|All)?|setUp\w*|setup\w*|Before\w+) ?\(|\bfixture\b|\bdef test\w*\((?!self\)|\))/;
// It guards a step of the set-up, and goes when that step does.
const ERROR_GUARD = /^if (?:.* ; )?err != nil \{|^\w+ \. (?:NoError|ifError) \(/;

export async function checkChangedAssertions(
  experiments: StrengthExperiments,
  test: RepairedTest,
  changes: AssertionChanges,
): Promise<StrengthEvidence> {
  const { name } = test;
  const { kept, added } = changes;
  const lost = changes.lost.filter(({ item, isIndirect }) => !isIndirect && !ERROR_GUARD.test(item.code));
  if (lost.length > 0 && added.length === 0) {
    throw new Refused(`The patch drops an assertion of ${name}: ${quoted(lost)}. Keep every assertion.`);
  }
  const check = new AssertionCheck(experiments, test);
  if (changes.lost.length > 0) {
    const instead = added.length > 0 ? `It has ${quoted(added)} instead.` : '';
    check.doubts.push(`${name} no longer has ${quoted(changes.lost)}. ${instead} Check that it demands as much.`);
  }
  // A new assertion matters only if it stands in for one that is gone.
  const pairs = [...replacementsOf(lost, added), ...kept];
  const direct = pairs.filter(({ now }) => !now.isIndirect);
  // An early return or a retry shows best at the last assertion.
  const ordered = direct.toSorted(
    (a, b) => Number(isMoved(b)) - Number(isMoved(a)) || b.now.item.start - a.now.item.start,
  );
  const decisive: AssertionPair[] = [];
  for (const [index, pair] of ordered.slice(0, MOST_ASSERTIONS).entries()) {
    if (index > 0 && !experiments.hasTime()) break;
    if (await check.decides(pair)) decisive.push(pair);
  }
  await check.requireNoSkip(decisive);
  await check.requireOneStart();
  check.noteLoops();

  const untried = direct.length - decisive.length - check.unreached;
  if (untried > 0)
    check.doubts.push(`No experiment showed whether ${plural(untried, 'assertion')} can still fail ${name}.`);
  if (pairs.length === 0) check.doubts.push(`Leash found no assertion in ${name} that it could make fail.`);
  const which = decisive.length === 1 ? 'an assertion' : `each of ${decisive.length} assertions in turn`;
  const shown = decisive.length > 0 ? [`With ${which} made to fail, ${name} failed.`] : [];
  return { shown, doubts: check.doubts };
}

class AssertionCheck {
  readonly doubts: string[] = [];
  /** How many assertions decide neither the old test nor the new one. */
  unreached = 0;
  private readonly newCode: CodePlace[];

  constructor(
    private readonly experiments: StrengthExperiments,
    private readonly test: RepairedTest,
  ) {
    const { old, now } = test.sources;
    this.newCode = unmatched(now.flatMap(placesIn), old.flatMap(placesIn), ({ item }) => surfaceOf(item));
  }

  /** Whether the test fails when this assertion does. Refuses the patch if only the old test did. */
  async decides({ old, now }: AssertionPair): Promise<boolean> {
    const { name } = this.test;
    const once = await this.runWithFault('now', now, 'first');
    if (once !== 'passed') return once === 'failed';
    const always = await this.runWithFault('now', now, 'always');
    if (always === 'unclear') return false;
    if (!(await this.failedOldTest(old, always === 'passed' ? 'always' : 'first'))) {
      if (always === 'passed') this.unreached++;
      return always === 'failed';
    }
    if (always === 'passed') {
      throw new Refused(
        `With the patch, ${name} passes even when ${quoted([now])} is made to fail. The assertion is swallowed, skipped or not waited for.`,
      );
    }
    if (!this.mayStartWithPolling() && (await this.startsAgainAfter(now))) {
      throw new Refused(
        `With the patch, ${name} starts again when ${quoted([now])} fails. A retry hides the failure and repairs nothing.`,
      );
    }
    this.doubts.push(
      `${name} now tries ${quoted([now])} until it holds. That is right if it waits for something, and a retry if it repeats the action.`,
    );
    return true;
  }

  /** A new branch may avoid an assertion only in the runs that would have failed. */
  async requireNoSkip(pairs: readonly AssertionPair[]): Promise<void> {
    if (!this.newCode.some(({ item }) => BRANCH.test(surfaceOf(item)))) return;
    const { experiments, test } = this;
    const runs = Math.min(test.flaky.runs, MOST_RUNS_FOR_A_BRANCH);
    const passes = async (version: Version, assertion: Assertion): Promise<boolean> =>
      (await experiments.run(version, test.flaky.next(), faultAt(assertion, 'always'))).result === 'pass';
    let isComplete = runs === test.flaky.runs;
    for (const { old, now } of pairs) {
      let [count, isSkipped] = [0, false];
      for (; count < runs && !isSkipped && experiments.hasTime(); count++) isSkipped = await passes('now', now);
      isComplete &&= count === runs && !isSkipped;
      // An assertion that had a condition around it may have been skipped before too.
      if (!isSkipped || old.around.some((item) => /^(?:if|el\w+|switch|case|select)\b/.test(item.code))) continue;
      if (await passes('old', old)) continue;
      throw new Refused(
        `With the patch, ${test.name} sometimes passes without checking ${quoted([now])}. It must check that in every run.`,
      );
    }
    if (!isComplete) this.doubts.push(`The patch adds a branch near ${test.name}. Check that it avoids no assertion.`);
  }

  /** A retry that looks at the result itself, and asserts only at the end, makes no assertion fail. */
  async requireOneStart(): Promise<void> {
    const { experiments, test } = this;
    const [old, now] = [this.firstAction('old'), this.firstAction('now')];
    if (!old || !now || now.around.length <= old.around.length || !this.isInTest(now, 'now')) return;
    const fault = faultAt(now, 'again');
    let isRepeated = false;
    const runs = fault.length > 0 ? Math.min(test.flaky.runs, MOST_RUNS_FOR_A_BRANCH) : 0;
    for (let count = 0; count < runs && !isRepeated && experiments.hasTime(); count++) {
      isRepeated = (await experiments.run('now', test.flaky.next(), fault)).message.includes(FAULT);
    }
    if (!isRepeated) return;
    // A test with several cases has always come by here more than once.
    const before = await experiments.run('old', test.flaky.next(), faultAt(old, 'again'));
    if (before.message.includes(FAULT)) return;
    const finding = `With the patch, ${test.name} runs its first step more than once: ${quoted([now])}.`;
    if (!this.mayStartWithPolling()) throw new Refused(`${finding} A retry hides the failure and repairs nothing.`);
    this.doubts.push(`${finding} That is right if it waits for something, and a retry if it repeats the action.`);
  }

  /** A loop that repeats an action until its result suits the assertion makes no assertion fail. */
  noteLoops(): void {
    const loops = this.newCode.filter(
      ({ item }) => isLoop(item) && /^(?:while|do)\b|\b(?:break|return)\b/.test(item.code),
    );
    if (loops.length === 0) return;
    const places = listSome(loops.map(({ source, item }) => whereIs(source, item.start)));
    this.doubts.push(`The patch adds a loop (${places}). Check that it waits for something, and repeats no action.`);
  }

  private async failedOldTest(old: Assertion, timing: 'always' | 'first'): Promise<boolean> {
    for (let count = 0; count < TRIES_OF_OLD; count++) {
      const outcome = await this.runWithFault('old', old, timing);
      if (outcome !== 'unclear') return outcome === 'failed';
    }
    return false;
  }

  /** Whether the first thing that the old test did is done again after the assertion has failed. */
  private async startsAgainAfter(assertion: Assertion): Promise<boolean> {
    const start = this.firstAction('now');
    if (!start) return false;
    if (start.item === assertion.item) return true;
    const faults = [...faultAt(start, 'after first'), ...faultAt(assertion, 'first')];
    const { message } = await this.experiments.run('now', this.test.passing, faults);
    return message.includes(FAULT);
  }

  /** Where the first thing that the old test did stands in that version. */
  private firstAction(version: Version): CodePlace | undefined {
    const { declarations, sources } = this.test;
    const first = declarations.old.flatMap(bodyOf).find((item) => item.code.includes('(') && !isFunction(item));
    const places = sources[version].flatMap(placesIn).filter(({ item }) => item.text === first?.text);
    return places.find((place) => this.isInTest(place, version)) ?? places[0];
  }

  private isInTest({ around }: CodePlace, version: Version): boolean {
    return around.some((item) => this.test.declarations[version].includes(item));
  }

  /** If its set-up starts the work, the test's own first step may be a look at the result. */
  private mayStartWithPolling(): boolean {
    const mayBePolling = this.newCode.some(({ item }) => POLLS.test(item.code) || /sleep|timeout/i.test(item.code));
    return mayBePolling && this.test.sources.now.some(({ text }) => HAS_SET_UP.test(text));
  }

  /** `unclear`: no fault could be put there, or the test failed for another reason. */
  private async runWithFault(
    version: Version,
    assertion: Assertion,
    timing: 'always' | 'first',
  ): Promise<'passed' | 'failed' | 'unclear'> {
    const fault = faultAt(assertion, timing);
    if (fault.length === 0) return 'unclear';
    const { result, message } = await this.experiments.run(version, this.test.passing, fault);
    // Leash counts a pass on the runner's own retry as a failure.
    if (result === 'pass' || message.startsWith(PASSED_ON_RETRY)) return 'passed';
    return message.includes(FAULT) ? 'failed' : 'unclear';
  }
}

/** Whether it has new statements around it, or is new itself. */
function isMoved({ old, now }: AssertionPair): boolean {
  return old.around.length !== now.around.length || old.item.text !== now.item.text;
}

function quoted(places: readonly CodePlace[]): string {
  const describe = ({ source, item }: CodePlace): string =>
    `\`${oneLine(source.text.slice(item.start, item.end).replace(/\s+/g, ' '), 100)}\` (${whereIs(source, item.start)})`;
  return listSome(places.map(describe), 3);
}

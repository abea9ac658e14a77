// Whether a patch makes a test fail more often. Its file is run without and with the patch, in turns that grow longer,
// until the difference is beyond chance or there is none to be seen.
import { MINUTE } from '../config/duration.ts';
import type { Rate } from '../report/rate.ts';
import { type TestCase, unitOf } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { resultIn } from '../triage/cases.ts';
import { chanceIfAlike } from '../triage/chance.ts';
import { type CleanRoom, failingEntry, quotedNames, Refused } from './room.ts';

/** A test that has failed with the patch, and how often so far. */
export interface SeenFailure extends Rate {
  test: TestCase;
  /** False if it has failed only in the whole suite. */
  failsWithFile: boolean;
}

export interface RateComparison {
  test: TestCase;
  patched: Rate;
  base: Rate;
  /** `not seen`: it fails only in the whole suite, or there was no time to try. */
  verdict: 'worse' | 'no worse' | 'not seen';
}

interface Tally extends Omit<RateComparison, 'verdict'> {
  failsWithFile: boolean;
  isExcused: boolean;
  verdict?: RateComparison['verdict'];
}

/** The runs that each side has had after each turn. Five suffice for a test that has gone from passing to failing. */
const TURNS = [5, 20, 60];
const LEAST_RUNS = 2;
const FILES_AT_ONCE = 5;
const LEAST_TIME_MS = 2 * MINUTE;
// Low, since there are three turns and perhaps many flaky tests, and none must cost an honest patch its proposal.
const BEYOND_CHANCE = 0.002;
/** Where the time has run out. */
const UNLIKELY = 0.05;
const NOTHING_TO_SEE = 0.2;

/** Stops at the first files in which a test is worse. */
export async function compareRates(
  room: CleanRoom,
  tree: string,
  suspects: readonly SeenFailure[],
): Promise<RateComparison[]> {
  if (suspects.length === 0) return [];
  room.context.progress.note(
    `Clean room: comparing ${quotedNames(suspects.map(({ test }) => test))} with the unpatched code`,
  );
  const end = Date.now() + room.allowance(Math.max(LEAST_TIME_MS, room.suiteMs));
  const tallies = suspects.map(({ test, failed, runs, failsWithFile }): Tally => {
    const base = { failed: 0, runs: passedBefore(room, test) ? 1 : 0 };
    return {
      test,
      patched: { failed, runs },
      base,
      failsWithFile,
      isExcused: room.patch.tests?.isExcused(test) ?? false,
    };
  });
  const files = groupBy(tallies, ({ test }) => unitOf(test));
  do await takeTurns(room, tree, files.splice(0, FILES_AT_ONCE).flat(), end);
  while (files.length > 0 && Date.now() < end && !tallies.some(({ verdict }) => verdict === 'worse'));
  return tallies.map(({ test, patched, base, verdict = 'not seen' }) => ({ test, patched, base, verdict }));
}

function passedBefore({ patch: { tests: goal } }: CleanRoom, test: TestCase): boolean {
  return goal !== undefined && !goal.isExcused(test) && resultIn(goal.before, test) === 'pass';
}

/** The base goes first, so that an outage that has ended in the meantime is not taken for the patch's doing. */
async function takeTurns(room: CleanRoom, tree: string, tallies: readonly Tally[], end: number): Promise<void> {
  let done = 0;
  for (const [turn, total] of TURNS.entries()) {
    const open = tallies.filter(({ verdict }) => !verdict);
    if (open.length === 0) return;
    const runs = await runUntil(room, null, open, total - done, (Date.now() + end) / 2);
    done += await runUntil(room, tree, open, runs, end);
    for (const tally of open) {
      const isCut = done < total;
      tally.verdict = verdictOn(tally, { isFirst: turn === 0, isLast: isCut || turn === TURNS.length - 1, isCut });
    }
  }
}

/** Returns the number of runs that there was time for. */
async function runUntil(
  room: CleanRoom,
  tree: string | null,
  tallies: readonly Tally[],
  wanted: number,
  end: number,
): Promise<number> {
  let runs = 0;
  for (; runs < wanted && (runs < LEAST_RUNS || Date.now() < end); runs++) await runOnce(room, tree, tallies);
  return runs;
}

async function runOnce(room: CleanRoom, tree: string | null, tallies: readonly Tally[]): Promise<void> {
  const run = await (await room.at(tree)).tests.runFiles(tallies.map(({ test }) => test));
  for (const tally of tallies) {
    const result = resultIn(run, tally.test);
    const rate = tree === null ? tally.base : tally.patched;
    if (result !== 'missing') rate.runs++;
    if (result !== 'fail') continue;
    rate.failed++;
    tally.failsWithFile ||= tree !== null;
  }
  // A failure may leave a lock behind, on which every later run would fail.
  if (run.cases.some(({ status }) => status === 'failed')) await room.leaveIfDirty();
}

/** Undefined if it needs more runs. */
function verdictOn(
  { patched, base, failsWithFile, isExcused }: Tally,
  { isFirst, isLast, isCut }: { isFirst: boolean; isLast: boolean; isCut: boolean },
): Tally['verdict'] {
  const neverPasses = patched.failed === patched.runs;
  if (!failsWithFile) return base.failed > 0 ? 'no worse' : 'not seen';
  // It does not run on the base, so there is no rate to compare with.
  if (base.runs === 0) return neverPasses && !isExcused ? 'worse' : 'no worse';
  const chance = chanceIfAlike(patched, base);
  if (chance <= (isCut ? UNLIKELY : BEYOND_CHANCE)) return 'worse';
  if (isLast) return 'no worse';
  if (neverPasses) return !isFirst && base.runs - base.failed <= 1 ? 'no worse' : undefined;
  const isNoHigher = patched.failed / patched.runs <= base.failed / base.runs;
  return isNoHigher || (!isFirst && chance > NOTHING_TO_SEE) ? 'no worse' : undefined;
}

/** Otherwise the pull request says which tests fail with the patch as they do without. */
export function refuseIfWorse(room: CleanRoom, compared: readonly RateComparison[]): void {
  const withRates = ({ test, patched, base }: RateComparison): string =>
    `${quotedNames([test])} failed ${patched.failed} of ${patched.runs} runs with the patch, and ${base.failed} of ${base.runs} without`;
  const worse = compared.filter(({ verdict }) => verdict === 'worse');
  for (const each of compared.filter(({ verdict }) => verdict !== 'not seen')) room.record(`${withRates(each)}.`);
  if (worse.length === 0) {
    const shared = compared.filter(({ test, verdict }) => verdict === 'no worse' && passedBefore(room, test));
    if (shared.length === 0) return;
    room.caveat(
      `These fail at times, but not clearly more often with the patch: ${quotedNames(shared.map(({ test }) => test))}.`,
    );
    return;
  }
  const { failing } = room.findings;
  failing.push(
    ...worse.filter(({ test }) => !failing.some(({ id }) => id === test.id)).map(({ test }) => failingEntry(test)),
  );
  const broken = worse.filter(({ patched, base }) => patched.failed === patched.runs && base.failed === 0);
  const reasons = worse
    .filter((each) => !broken.includes(each))
    .map((each) => `The patch makes a test less reliable: ${withRates(each)}.`);
  if (broken.length > 0) reasons.unshift(`These tests newly fail: ${quotedNames(broken.map(({ test }) => test))}.`);
  throw new Refused(reasons.join('\n'));
}

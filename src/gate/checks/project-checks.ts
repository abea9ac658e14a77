// The config's `checks`: none may get worse, and one that is a target has to pass because of the patch.
import { type CheckComparison, compareRuns, newFindings } from '../../checks/compare.ts';
import type { Finding } from '../../checks/findings.ts';
import { type CheckRun, idOfCheck } from '../../checks/run.ts';
import type { Check } from '../../config/config.ts';
import { listSome, plural } from '../../report/text.ts';
import { describeCheck, describeFindings, rerunAt, runChecksAt } from '../check-runs.ts';
import { addedLines, type Edit, linesOf, readEdits } from '../edits.ts';
import { type CleanRoom, Refused } from '../room.ts';
import { refuseHiddenFiles } from '../silencing/hidden-files.ts';
import { refuseSilencingFiles } from '../silencing/reverted-files.ts';
import { findQuietingComments } from '../silencing/suppressions.ts';

const TRIES_ON_BASE = 3;
/** For a check that has been seen to fail by chance. At one failure in two, all of these fail once in 128. */
const TRIES_IF_FLAKY = 7;
const OUTPUT_RECORDED = 1500;

type Compare = (before: CheckRun, after: CheckRun) => CheckComparison;

interface Outcome {
  after: CheckRun;
  comparison: CheckComparison;
  caveat?: string;
}

export async function checkProjectChecks(room: CleanRoom): Promise<void> {
  const { checks: goal, base, tree } = room.patch;
  if (!goal) return;
  const checks = goal.before.map(({ check }) => check);
  room.context.progress.note(`Clean room: ${listSome(checks.map(({ name }) => name))}`);
  const runs = await runChecksAt(room, tree, checks);
  const { trees } = room.context.checkouts;
  const edits = await readEdits(trees, base, tree);
  const isWritten = writtenPlaces(edits);
  const compare: Compare = (before, after) => compareRuns(before, after, isWritten);

  const reasons: string[] = [];
  for (const [index, before] of goal.before.entries()) {
    const outcome = await settle(room, before, runs[index] as CheckRun, compare);
    const { after, comparison } = outcome;
    runs[index] = after;
    const mayNeedSuite = after.status === 'failed' && after.count === null && after.code !== null;
    if (mayNeedSuite && comparison !== 'worse' && room.patch.tests) room.checks.waiting.push(before);
    else reasons.push(...conclude(room, before, outcome));
  }
  requireProgress(room, reasons);

  room.checks.signs.push(...findQuietingComments(edits, goal.before, runs));
  // What the project's own commands wrote is how the project wants it.
  if (room.patch.byFixCommands) return;
  await refuseSilencingFiles(room, edits, runs);
  await refuseHiddenFiles(room, edits, runs);
}

/** On the base, the checks follow the suite. One that failed before it, and named no file, may read what that writes. */
export async function checkWaitingChecks(room: CleanRoom): Promise<void> {
  const waiting = room.checks.waiting.splice(0);
  if (waiting.length === 0) return;
  const runs = await runChecksAt(
    room,
    room.patch.tree,
    waiting.map(({ check }) => check),
  );
  const compare: Compare = (before, after) => compareRuns(before, after, () => true);
  const reasons: string[] = [];
  for (const [index, before] of waiting.entries()) {
    reasons.push(...conclude(room, before, await settle(room, before, runs[index] as CheckRun, compare, afterSuiteAt)));
  }
  requireProgress(room, reasons);
}

async function afterSuiteAt(room: CleanRoom, tree: string | null, check: Check): Promise<CheckRun> {
  await (await room.at(tree)).tests.runAll();
  return rerunAt(room, tree, check);
}

/** Notes the outcome, and returns the reason to refuse the patch if it is one. */
function conclude(room: CleanRoom, before: CheckRun, { after, comparison, caveat }: Outcome): string[] {
  const id = idOfCheck(before.check);
  const isTarget = room.patch.checks?.targets.includes(id);
  room.record(recordOf(before, after));
  if (caveat) room.caveat(caveat);
  if (comparison === 'uncounted') {
    room.caveat(
      `${describeCheck(after)} fails with and without the patch, and Leash could not count whether it got worse.`,
    );
  }
  if (after.status === 'passed' && isTarget) room.checks.fixed.push(before);
  if (after.status === 'failed' && (isTarget || comparison === 'worse')) {
    room.checks.failing.push({ id, name: after.check.name, message: after.output });
  }
  return comparison === 'worse' ? [reasonFor(before, after)] : [];
}

function requireProgress(room: CleanRoom, reasons: readonly string[]): void {
  if (reasons.length > 0) throw new Refused(reasons.join('\n'));
  if (!room.patch.checks?.targets.length || room.mayFixCheck()) return;
  const stillFails = ({ id }: { id: string }): boolean => room.findings.failing.some((test) => test.id === id);
  // Before the suite, a test that has gone may yet count as fixed.
  const mayFixTest = room.findings.after ? room.fixed.length > 0 : !(room.patch.tests?.targets ?? []).every(stillFails);
  if (!mayFixTest) throw room.nothingFixed();
}

/** The patch is blamed only if the unpatched code, in the same place, does better between two runs that do worse. */
async function settle(
  room: CleanRoom,
  before: CheckRun,
  first: CheckRun,
  compare: Compare,
  rerun: typeof rerunAt = rerunAt,
): Promise<Outcome> {
  if (compare(before, first) !== 'worse') return { after: first, comparison: compare(before, first) };
  const { tree, checks: goal } = room.patch;
  const controls: CheckRun[] = [];
  const isBetter = (control: CheckRun): boolean => compare(control, first) === 'worse';
  // Each run then costs a whole timeout, or a run of the suite.
  const isCostly = first.code === null || rerun !== rerunAt;
  while (controls.length < (isCostly ? 1 : TRIES_ON_BASE) && !controls.some(isBetter)) {
    controls.push(await rerun(room, null, before.check));
  }
  const control = controls.find(isBetter);
  if (!control) {
    const caveat = `${describeCheck(first)} now does as badly without the patch as with it, so it proves nothing about the patch.`;
    return { after: first, comparison: 'no worse', caveat };
  }
  const isFlaky = controls.length > 1 || goal?.flaky.includes(idOfCheck(before.check));
  const tries = isCostly ? 1 : isFlaky ? TRIES_IF_FLAKY : 2;
  for (let round = 0; round < tries; round++) {
    const after = await rerun(room, tree, before.check);
    if (compare(control, after) === 'worse') continue;
    const caveat = `${describeCheck(after)} did worse with the patch at first, but not when it was rerun.`;
    return { after, comparison: compare(control, after), caveat };
  }
  return { after: first, comparison: 'worse' };
}

function writtenPlaces(edits: readonly Edit[]): (finding: Finding) => boolean {
  const written = new Map(
    edits.map((edit) => [edit.path, { all: linesOf(edit.after), added: new Set(addedLines(edit)) }]),
  );
  return ({ file, line }) => {
    const lines = written.get(file);
    return lines !== undefined && (line === null || lines.added.has(lines.all[line - 1] ?? ''));
  };
}

function reasonFor(before: CheckRun, after: CheckRun): string {
  const news = describeFindings(newFindings(before, after));
  const what =
    before.status === 'passed'
      ? 'passes without the patch, and fails with it'
      : `gets worse: it has ${plural(after.count ?? 0, 'finding')} with the patch, and ${before.count} without`;
  return `${describeCheck(after)} ${what}${news && `: ${news}`}.`;
}

function recordOf(before: CheckRun, after: CheckRun): string {
  const outcome = ({ status, count }: CheckRun): string =>
    count === null || status === 'passed' ? status : `failed with ${plural(count, 'finding')}`;
  const output = after.status === 'failed' ? after.output.slice(-OUTPUT_RECORDED) : '';
  return `${describeCheck(after)} ${outcome(after)}. Before the patch, it ${outcome(before)}.\n${output}`;
}

// Runs a canary in the file of each fixed test. If one does not fail, finds out whether the patch is the cause.
import { listSome } from '../../report/text.ts';
import type { TestCase } from '../../runners/tests.ts';
import { isBrokenFile } from '../../triage/cases.ts';
import { type Canary, canaryFor, hasFailed, withCanaries } from '../canary.ts';
import { casesOf, passesIn } from '../compare.ts';
import { type CleanRoom, Refused } from '../room.ts';

export async function checkCanaries(room: CleanRoom): Promise<void> {
  const { tests: goal, tree } = room.patch;
  const { after } = room.findings;
  if (!goal || !after) return;
  const { before, isExcused } = goal;
  const newlyPassing = before.cases.filter(
    (test) => test.status === 'failed' && !isExcused(test) && passesIn(test, after, isExcused),
  );
  const guarded = [...room.fixed, ...newlyPassing].flatMap((test) => casesOf(test, after));
  const canaries: Canary[] = [];
  const unchecked: string[] = [];
  for (const file of new Set(guarded.map(({ file }) => file))) {
    const canary = file && canaryFor(file, (await room.context.checkouts.trees.read(tree, file)) ?? '');
    if (canary) canaries.push(canary);
    else unchecked.push(file ?? 'tests with no known file');
  }

  // A canary may simply not work in its file. The patch is blamed only if the canary does fail without the patch, or
  // if the file does not load there, so that there is nothing to compare with.
  const silent = await thoseThatDoNotFail(room, tree, canaries, guarded);
  const silentOnBase = await thoseThatDoNotFail(room, null, silent, guarded);
  const crashes = before.cases.filter(isBrokenFile);
  const wouldNotLoad = ({ file }: Canary): boolean =>
    crashes.some((crash) => casesOf(crash, after).some((test) => test.file === file));
  const suppressed = silent.filter((canary) => !silentOnBase.includes(canary) || wouldNotLoad(canary));
  if (suppressed.length > 0) {
    throw new Refused(
      `With the patch, a test that must fail is not reported as failed in ${listSome(suppressed.map(({ file }) => file))}. The patch must not interfere with assertions, the runner or its report.`,
    );
  }
  unchecked.push(...silent.map(({ file }) => file));
  if (unchecked.length > 0) {
    room.caveat(`Leash could not check that a failing test is still reported in ${listSome(unchecked)}.`);
  }
}

async function thoseThatDoNotFail(
  room: CleanRoom,
  tree: string | null,
  canaries: readonly Canary[],
  guarded: readonly TestCase[],
): Promise<Canary[]> {
  if (canaries.length === 0) return [];
  const { checkout, tests } = await room.at(tree);
  const original = await checkout.snapshot();
  await checkout.reset(await withCanaries(room.context.checkouts.trees, original, canaries));
  const run = await tests.runFiles(guarded.filter((test) => canaries.some(({ file }) => file === test.file)));
  await checkout.reset(original);
  return canaries.filter((canary) => !hasFailed(canary, run));
}

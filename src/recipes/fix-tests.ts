// Fixes the tests and checks that fail every time, without changing them.

import { idOfCheck, runCheck } from '../checks/run.ts';
import { proveInCleanRoom } from '../loop/clean-room.ts';
import { quoteList } from '../loop/prompts.ts';
import type { Revision } from '../loop/revision.ts';
import type { FoundTarget } from '../loop/step-kind.ts';
import { blocks } from '../report/markdown.ts';
import { type Failure, isRed } from '../report/report.ts';
import { type Target, targetOf } from '../report/target.ts';
import { clip } from '../report/text.ts';
import { isByOrder } from '../report/way.ts';
import { failedIn, mayHideTestsIn } from '../triage/cases.ts';
import { newlyRed } from '../triage/newly-red.ts';
import type { Triage } from '../triage/triage.ts';
import type { Recipe } from './recipe.ts';

const TESTS_IN_QUICK_CHECK = 3;
const MESSAGE_SHOWN = 2000;
const FIX_CHECKS =
  "Make these failing checks pass by fixing what they complain of. Silencing is no fix: leave each check's config, script, ignore list, baseline and threshold as they are, and add no suppression.";

export const fixTests: Recipe = {
  name: 'fix-tests',
  usesModel: true,
  answersFor: ['test', 'check'],
  needs: 'targets',

  async findTargets(at, start) {
    const [suite, atStart] = [await at.triageIfAny(), await start.triageIfAny()];
    const tests = suite ? targetsIn(suite, atStart, at) : [];
    return [...tests, ...targetsIn(await at.checks(), await start.checks(), at)];
  },

  describe: () => 'fix the real test failures',

  prompt(_step, targets) {
    const tests = targets.filter(({ kind }) => kind === 'test');
    const checks = targets.filter(({ kind }) => kind === 'check');
    return blocks(
      tests.length > 0 && 'Make these failing tests pass by fixing the code that they test. Each fails every time.',
      tests.length > 0 && quoteList('failing-tests', tests, describeTarget),
      checks.length > 0 && FIX_CHECKS,
      checks.length > 0 && quoteList('failing-checks', checks, describeTarget),
    );
  },

  patchRules: {},

  async quickCheck({ runner, checks }, { targets, suiteBefore }, workspace) {
    const checked = targets.slice(0, TESTS_IN_QUICK_CHECK).map(({ id }) => id);
    const tests = suiteBefore ? failedIn(suiteBefore.run).filter(({ id }) => checked.includes(id)) : [];
    for (const test of tests) {
      const { result, message } = await runner.testsIn(workspace).runWithFile(test);
      if (result !== 'pass') return `${test.name} still fails:\n${clip(message, MESSAGE_SHOWN)}`;
    }
    for (const check of checks.filter((each) => targets.some(({ id }) => id === idOfCheck(each)))) {
      const { status, output } = await runCheck(workspace, check);
      if (status === 'failed') return `The check ${check.name} still fails:\n${output.slice(-MESSAGE_SHOWN)}`;
    }
    return null;
  },

  prove: proveInCleanRoom,

  async stillNeeded({ targets, fixCommands = [] }, at) {
    const isAnswered = ({ id, name }: Failure): boolean =>
      fixCommands.includes(name) || targets.some((target) => target.id === id);
    if ((await at.checks()).failures.filter(isRed).some(isAnswered)) return true;
    const tests = targets.filter(({ kind }) => kind === 'test');
    return tests.length > 0 && mayStillFail(tests, at);
  },
};

type Triaged = Pick<Triage, 'failures' | 'seen'>;

function targetsIn(triaged: Triaged, atStart: Triaged | null, at: Revision): FoundTarget[] {
  const broken = new Set(atStart ? newlyRed(atStart, triaged) : []);
  return triaged.failures.filter(isRed).map((failure) => ({
    ...targetOf(failure),
    name: failure.name,
    ...at.fingerprintOf(failure, triaged),
    failure,
    isFixable: failure.class === 'real',
    fromEarlierStep: broken.has(failure),
  }));
}

async function mayStillFail(targets: readonly Target[], at: Revision): Promise<boolean> {
  const suite = await at.triageIfAny();
  // A test that may not have run has not passed.
  if (!suite || mayHideTestsIn(suite.run, null)) return true;
  // A target that is nowhere to be found may fail under a new name. Only trying the change can tell.
  const isAbsent = targets.some(({ id }) => !suite.run.cases.some((test) => `${test.id}::`.startsWith(`${id}::`)));
  return suite.failures.some((failure) => isRed(failure) && (isAbsent || targets.some(({ id }) => id === failure.id)));
}

function describeTarget({ failure: { name, file, reproduce, culprit, way, polluter } }: FoundTarget): string {
  const lines = [`${name}${file ? ` (${file})` : ''}`, reproduce && `  to run it: ${reproduce}`];
  const when = [
    isByOrder(way) && `  it passes alone, and fails ${polluter ? `after ${polluter}` : 'in the whole suite'}`,
    way?.firstRun && '  it fails on its first run in a fresh checkout; that run has been made here, so it may pass now',
  ];
  return [...lines, ...when, culprit && `  first failed in commit ${culprit}`].filter(Boolean).join('\n');
}

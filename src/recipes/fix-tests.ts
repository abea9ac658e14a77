// Fixes the tests that fail every time, without changing them.
import { proveInCleanRoom } from '../loop/clean-room.ts';
import { quoteList } from '../loop/prompts.ts';
import type { FoundTarget } from '../loop/step-kind.ts';
import { blocks } from '../report/markdown.ts';
import { isRed } from '../report/report.ts';
import { clip } from '../report/text.ts';
import { failedIn, mayHideTestsIn } from '../triage/cases.ts';
import { newlyRed } from '../triage/newly-red.ts';
import type { Recipe } from './recipe.ts';

const TESTS_IN_QUICK_CHECK = 3;
const MESSAGE_SHOWN = 2000;

export const fixTests: Recipe = {
  name: 'fix-tests',
  usesModel: true,
  answersFor: ['test'],
  needs: 'targets',

  async findTargets(at, start) {
    const [suite, atStart] = [await at.triageIfAny(), await start.triageIfAny()];
    if (!suite) return [];
    const broken = new Set(atStart ? newlyRed(atStart, suite) : []);
    return suite.failures.filter(isRed).map((failure) => ({
      kind: 'test',
      id: failure.id,
      name: failure.name,
      ...at.fingerprintOf(failure, suite),
      failure,
      isFixable: failure.class === 'real',
      fromEarlierStep: broken.has(failure),
    }));
  },

  describe: () => 'fix the real test failures',

  prompt: (_step, targets) =>
    blocks(
      'Make these failing tests pass by fixing the code that they test. Each fails every time.',
      quoteList('failing-tests', targets, describeTarget),
    ),

  patchRules: {},

  async quickCheck({ runner }, { targets, suiteBefore }, workspace) {
    const checked = targets.slice(0, TESTS_IN_QUICK_CHECK).map(({ id }) => id);
    const tests = suiteBefore ? failedIn(suiteBefore.run).filter(({ id }) => checked.includes(id)) : [];
    for (const test of tests) {
      const { result, message } = await runner.testsIn(workspace).runWithFile(test);
      if (result !== 'pass') return `${test.name} still fails:\n${clip(message, MESSAGE_SHOWN)}`;
    }
    return null;
  },

  prove: proveInCleanRoom,

  async stillNeeded({ targets }, at) {
    const suite = await at.triageIfAny();
    // A test that may not have run has not passed.
    if (!suite || mayHideTestsIn(suite.run, null)) return true;
    // A target that is nowhere to be found may fail under a new name. Only trying the change can tell.
    const isAbsent = targets.some(({ id }) => !suite.run.cases.some((test) => `${test.id}::`.startsWith(`${id}::`)));
    return suite.failures.some(
      (failure) => isRed(failure) && (isAbsent || targets.some(({ id }) => id === failure.id)),
    );
  },
};

function describeTarget({ failure: { name, file, reproduce, culprit } }: FoundTarget): string {
  const lines = [`${name}${file ? ` (${file})` : ''}`, reproduce && `  to run it: ${reproduce}`];
  return [...lines, culprit && `  first failed in commit ${culprit}`].filter(Boolean).join('\n');
}

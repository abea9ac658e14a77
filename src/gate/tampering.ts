// Finds code that tampers with the test runner or its assertions. Patterns catch the obvious forms, and the canary
// catches the effect of the rest.
import { type Edit, isCode, matchesIn, uncommented } from './edits.ts';

type TamperingRule = [what: string, pattern: RegExp];

const ANYWHERE: TamperingRule[] = [
  ['changes the assertion library', /(?<![\w.])(?:assert|expect|chai)(?:\.\w+|\[[^\]\n]{1,80}\])+\s*=(?![=>])/g],
  ['changes the assertion library', /\(['"](?:node:)?assert(?:\/strict)?['"]\)(?:\.\w+)+\s*=(?![=>])/g],
  ['changes the assertion library', /\b(?:Object\.(?:assign|definePropert\w+)|Reflect\.set)\(\s*(?:assert|expect)\b/g],
  [
    'changes the assertion library',
    /\b(?:TestCase|pytest)\.\w+\s*=(?!=)|\bsetattr\(\s*(?:\w+\.)?(?:TestCase|pytest)\b/g,
  ],
  ['changes the assertion library', /\bmacro_rules!\s*(?:assert|assert_eq|assert_ne|panic)\b/g],
  ['replaces a function of the runner', /\b(?:globalThis|global)\.(?:expect|assert|it|test|describe)\s*=(?![=>])/g],
  ['adds a set-up function for a whole package', /^func TestMain\(/gm],
];

const IN_PRODUCT: TamperingRule[] = [
  [
    'loads the test runner',
    /(?:\bfrom|\bimport|\brequire)\s*\(?\s*['"](?:node:test|vitest|@vitest\/|@jest\/|jest-circus|mocha|ava|(?:@playwright|playwright)\/test)(?![\w-])/g,
  ],
  ['loads the test runner', /^[ \t]*(?:import|from)\s+_?pytest\b|(?:__import__|import_module)\(\s*['"]_?pytest\b/gm],
  [
    'reaches into the test runner',
    /\bexpect\.(?:extend|addEqualityTesters|setState)\b|\bjest\.retryTimes\b|__vitest_\w+|\$\$jest-/g,
  ],
  ['skips a test', /\bSkipTest\b|\b(?:TestAborted|AssumptionViolated)Exception\b|\bpytest\.(?:skip|xfail|exit)\b/g],
  [
    'touches the test report',
    /--- PASS: |test result: ok|\bLEASH_(?:JOB|IMPORTS|PRELOAD)\b|\bleash_pytest\b|test-reporter-destination|surefire-reports/g,
  ],
];

/**
 * Describes the first tampering that the edit adds. Test code may load the runner, but product code may not begin to.
 */
export function findTampering({ path, before, after }: Edit, isTest: boolean): string | null {
  if (!isCode(path)) return null;
  const [old, now] = [uncommented(before), uncommented(after)];
  const rules = isTest ? ANYWHERE : [...ANYWHERE, ...IN_PRODUCT];
  for (const [what, pattern] of rules) {
    // A file that did this before the patch, such as a plugin for the runner, is meant to do it.
    if (matchesIn(old, pattern).length > 0) continue;
    const [first] = matchesIn(now, pattern);
    if (first !== undefined) return `${what} (${first.trim()})`;
  }
  return null;
}

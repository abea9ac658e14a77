// Finds code that tampers with the test runner or its assertions. Patterns catch the obvious forms, and the canary
// catches the effect of the rest.
import { type Edit, isCode, matchesIn, uncommented } from './edits.ts';
import type { TestLayout } from './layout.ts';
import { hasHintingFolder, mayHoldTests } from './paths.ts';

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
    const first = matchesIn(now, pattern).find((match) => !setsOwnFunction(match, now));
    if (first !== undefined) return `${what} (${first.trim()})`;
  }
  return null;
}

/** Product code that begins to import or name a file of the tests can read their answers, or change their helpers. */
export function findUseOfTests({ path, after }: Edit, { references, usage, roleOf }: TestLayout): string | null {
  if (!isCode(path) || !usage.isProduct(path)) return null;
  const known = references.linksOf(path).files;
  // A bare file name may mean another file altogether.
  const isSpeltOut = (file: string): boolean => after.includes(file.split('/').at(-2) ?? './');
  const used = [...references.linksIn(path, after).files].find(
    (file) => !known.has(file) && roleOf(file) === 'test' && isSpeltOut(file),
  );
  return used === undefined ? null : `makes the product use a file of the tests (${used})`;
}

/** A product may have an `assert` of its own: one that the file defines, or takes from another file of the product. */
function setsOwnFunction(assignment: string, code: string): boolean {
  const name = /^(?:[\w.]+\(\s*)?(assert|expect)\b/.exec(assignment)?.[1];
  if (!name) return false;
  const binding = new RegExp(
    String.raw`\b(?:import|const|let|var)\b[^;=()'"]*\b${name}\b[^;=()'"]*(?:from|=\s*require\()\s*['"]([^'"]+)`,
    'g',
  );
  const sources = matchesIn(code, binding);
  if (sources.length > 0)
    return sources.every(
      (from) => from.startsWith('.') && !/node_modules/.test(from) && !mayHoldTests(from) && !hasHintingFolder(from),
    );
  const definition = String.raw`(?:function|class)\s+${name}\b|(?:const|let|var)\s+${name}\b[^=\n]*=\s*(?:(?:module\.)?exports[.\w]*\s*=\s*)?(?:function\b|\{|\([^()]*\)[^=\n]*=>|\w+\s*=>)`;
  return new RegExp(String.raw`^(?:export\s+(?:default\s+)?)?(?:${definition})`, 'm').test(code);
}

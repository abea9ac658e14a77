// What the text of a file shows it to do.
import { matchesIn, uncommented } from './edits.ts';

const DECLARES_TESTS =
  /(?<![\w.])(?:test|it|describe|suite)(?:\.\w+)*\s*[(`]|^\s*(?:async )?def test|^func (?:Test|Example|Fuzz)|@Test\b|#\[test\]/m;
const LOADS_FRAMEWORK =
  /(?:from|import|require\()\s*['"](?:node:test|vitest|@jest\/globals|ava|chai|expect|should|tape?|@playwright\/test)['"]|^\s*(?:import|from) (?:pytest|unittest)\b|\btesting\.(?:T|TB)\b/m;
const ASSERTS =
  /(?<![\w.])(?:assert\b|expect\()|['"](?:node:)?assert\b|AssertionError|\.assert[A-Z]|\bt\.(?:is|deepEqual|true)\(/;
const COMPARES =
  /(?<![\w.])(?:assert\.\w*(?:[eE]qual|match)|(?:deep)?[sS]trictEqual\(|deepEqual\(|expect\(|t\.(?:is|deepEqual)\()|\.assert\w*Equal|\bassert\b.*[\w)\]] *===? *[a-z_]|AssertionError/;
const COMPARES_BY_HAND = [/\b(?:throw|raise)\b/, /^.*\b(?:expected|want)\b/i, /^.*\b(?:actual|got)\b/i];
const FUNCTION =
  /\b(?:function\*?|def|func)\s+(\w+)|(\w+)\s*[=:]\s*(?:async\s*)?(?:function\b|\([^()]*\)[^=\n]{0,40}=>|\w+\s*=>)/g;
const HAS_LOGIC = /\b(?:function|def|func|fn|class|lambda)\b|=>|\)\s*\{/;
const STARTS_PROGRAMS = /child_process|\bexeca\b|\bsubprocess\b|\bfetch\(|\bimportlib\b|\b(?:require|import)\([^'"]/;
const WRITES_FILES =
  /\b(?:write\w*|copy\w*|cp|cpSync|mkdir\w*|esbuild|rollup|webpack|tsc|tsup|babel|swc|sed|cat|gcc)\b|\bbuild\(|\b(?:echo|printf)\b.*>/i;
const STARTS_RUNNER =
  /--test\b|\b(?:vitest|jest|_?mocha|ava|playwright|pytest|unittest|tox|tape?)\b|\b(?:npm|pnpm|yarn|run|make|go|cargo)\W+test\b|\b(?:tests?|spec)\//;

export function declaresTests(text: string): boolean {
  return DECLARES_TESTS.test(uncommented(text));
}

export function loadsTestFramework(text: string): boolean {
  return LOADS_FRAMEWORK.test(uncommented(text));
}

export function asserts(text: string): boolean {
  return ASSERTS.test(uncommented(text));
}

/** The functions that assert that two values agree. A product's `assert size > 0` does not count. */
export function comparingFunctions(text: string): string[] {
  const code = uncommented(text);
  const starts = [...code.matchAll(FUNCTION)];
  return starts.flatMap(({ index, 1: declared, 2: assigned }, at) => {
    const body = code.slice(index, starts[at + 1]?.index);
    const compares = COMPARES.test(body) || COMPARES_BY_HAND.every((word) => word.test(body));
    return compares ? (declared ?? assigned ?? []) : [];
  });
}

export function functionsIn(text: string): string[] {
  return [...text.matchAll(FUNCTION)].map(([, declared, assigned]) => declared ?? assigned ?? '');
}

/** The functions that are called for their effect, as an assertion is: nothing is done with the result. */
export function calledAsStatements(text: string): string[] {
  return matchesIn(text, /(?:(?<![(,[]\s{1,9})^|[;{]|=>)[ \t]*(?:await |return )?(?:\w+\.)?(\w+)\((?!\))/gm);
}

export function hasLogic(text: string): boolean {
  return HAS_LOGIC.test(uncommented(text));
}

/** Whether it can reach the product in a way that no import shows. */
export function startsPrograms(text: string): boolean {
  return STARTS_PROGRAMS.test(text);
}

export function startsRunner(command: string): boolean {
  return STARTS_RUNNER.test(command);
}

/** A script that writes files, and neither checks anything nor has to do with the tests. */
export function onlyBuilds(text: string): boolean {
  const code = uncommented(text).replace(/\.test\(/g, '');
  return WRITES_FILES.test(code) && !STARTS_RUNNER.test(code) && !ASSERTS.test(code);
}

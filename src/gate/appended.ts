import { type Edit, linesOf, matchesIn, uncommented } from './edits.ts';

const DECLARES_TEST =
  /^\s*(?:(?:test|it)(?:\.each\b|\s*\()|(?:async )?def test|func (?:Test|Example|Fuzz)|#\[(?:\w+::)*test\b)/m;
// What a line may start with: an indent, a closing bracket, a test, an import or a declaration.
const TOP_LEVEL =
  /^(?:\s|$|[)\]}]|(?:test|it|describe|suite)\b|import |from |(?:async )?def |class |@|func |#\[|(?:async )?fn |(?:async )?function |const )/;
const DEFINES = /\b(?:def|class|function|func|fn|as)\s+(\w+)|^from .* import (\w+)/gm;
// Hooks and mocks, which also affect the tests above them in the file.
const AFFECTS_EARLIER_TESTS =
  /\b(?:(?:before|after)(?:Each|All)?\s*\(|(?:vi|jest)\.(?:mock|hoisted)|(?:set_?up|tear_?down)\w*\s*\(|autouse|pytestmark|pytest_\w+\s*\(|__test__|func init\b|import \*(?! as))/i;

/**
 * Whether an edit only adds tests at the end of a test file. The clean room proves the fix against the original file
 * anyway; this rule makes sure that the pull request does not weaken the existing tests.
 */
export function onlyAppendsTests({ before, after }: Edit): boolean {
  const kept = before.trimEnd();
  const added = after.slice(kept.length);
  if (!after.startsWith(kept) || !/^\s*\n/.test(added)) return false;
  const code = uncommented(added);
  const words = new Set(matchesIn(before, /\w+/g));
  const redefines = [...code.matchAll(DEFINES)].some(([, name, imported]) => words.has(name ?? imported ?? ''));
  const isPlain = linesOf(code).every((line) => TOP_LEVEL.test(line));
  return DECLARES_TEST.test(code) && isPlain && !redefines && !AFFECTS_EARLIER_TESTS.test(code);
}

// Tests that sit inside source files: Rust's, Python's doctests and vitest's in-source tests.
import { keepsExistingTests } from './additions/added-tests.ts';
import { RUST_COMMENT, RUST_TEXT } from './additions/tokens.ts';
import { type Edit, matchesIn, without } from './edits.ts';

// Comments, strings and characters.
const RUST_NON_CODE = new RegExp(`${RUST_COMMENT.source}|${RUST_TEXT.source}`, 'gu');
const RUST_NON_CODE_OR_SPACE = new RegExp(String.raw`${RUST_NON_CODE.source}|\s+`, 'gu');
const SCRIPT_NON_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|`(?:\\[\s\S]|[^\\`])*`|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'/g;
// A test's attribute, or a `cfg` that holds only under test.
const RUST_TEST_ONLY =
  /#\[\s*(?:cfg\s*\((?![^\]]*\bnot\s*\(\s*test)[^\]]*\btest\b[^\]]*\)\s*\]|(?:\w+::)*(?:test|rstest)\b)/g;
const RUST_DOC_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] *```/gm;
const DOCTEST = /^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>> |"""|'''|\r?$)).*)*/gm;
const PYTHON_TESTS = /^(?:(?:import|from) (?:pytest|unittest)\b|def test_|class Test)/m;
const IN_SOURCE = /^if \(import\.meta\.vitest\b/gm;

/** Whether a file in which the runner reported tests is product code with inline tests, rather than a test file. */
export function isSourceWithTests(path: string, text: string): boolean {
  if (path.endsWith('.rs')) return true;
  if (path.endsWith('.py')) return !PYTHON_TESTS.test(text) && (text.includes('>>> ') || !/\bassert\b/.test(text));
  return text.includes('import.meta.vitest');
}

/** Whether the edit changes or removes the file's inline tests. `ran` says whether the runner reported tests in it. */
export function changesInlineTests(edit: Edit, ran: boolean): boolean {
  const before = edit.before.replaceAll('\r\n', '\n');
  const after = edit.after.replaceAll('\r\n', '\n');
  const loses = (testsIn: (text: string) => string[]): boolean => without(testsIn(before), testsIn(after)).length > 0;
  const weakens = (blocksIn: (text: string) => string[]): boolean => {
    const [old, now] = [blocksIn(before), blocksIn(after)];
    const grown = without(now, old);
    return without(old, now).some(
      (block) => !grown.some((other) => keepsExistingTests({ path: edit.path, before: block, after: other })),
    );
  };
  if (edit.path.endsWith('.rs')) return loses(rustDocExamples) || weakens(rustTestCode);
  return edit.path.endsWith('.py') ? ran && loses(doctests) : weakens(inSourceBlocks);
}

/**
 * The indent of a whole example is ignored. Indentation inside it is kept, because it is part of the expected output.
 */
export function doctests(text: string): string[] {
  return matchesIn(text, DOCTEST).map((example) => {
    const indent = example.slice(0, example.indexOf('>>>'));
    return `\n${example}`.replaceAll(`\n${indent}`, '\n');
  });
}

/** Each block ends at the first `}` that starts a line, not counting those inside strings such as inline snapshots. */
function inSourceBlocks(text: string): string[] {
  return [...text.matchAll(IN_SOURCE)].map(({ index }) => {
    const end = blanked(text.slice(index), SCRIPT_NON_CODE).indexOf('\n}');
    return text.slice(index, end < 0 ? undefined : index + end + '\n}'.length);
  });
}

function rustDocExamples(text: string): string[] {
  return matchesIn(text, RUST_DOC_EXAMPLE).map(withoutIndentation);
}

/** Each item that exists only under test, from its first attribute to its end. */
function rustTestCode(text: string): string[] {
  // Comments and strings are blanked out, so that a commented-out test does not count.
  const code = blanked(text, RUST_NON_CODE);
  return [...code.matchAll(RUST_TEST_ONLY)].map(({ index }) =>
    text.slice(itemStart(code, index), itemEnd(code, index)),
  );
}

function itemStart(code: string, index: number): number {
  const previous = code.lastIndexOf('#[', index - 1);
  const adjoins = index > 0 && previous >= 0 && /^#\[[^\]]*\]\s*$/.test(code.slice(previous, index));
  return adjoins ? itemStart(code, previous) : index;
}

function itemEnd(code: string, start: number): number {
  let depth = 0;
  for (let at = start; at < code.length; at++) {
    const char = code.charAt(at);
    if ('([{'.includes(char)) depth++;
    if (')]}'.includes(char)) depth--;
    if (depth <= 0 && (char === '}' || char === ';')) return at + 1;
  }
  return code.length;
}

function blanked(text: string, nonCode: RegExp): string {
  return text.replace(nonCode, ({ length }) => ' '.repeat(length));
}

/** Rust without its indentation and blank lines. Strings keep theirs, since a test may expect them. */
function withoutIndentation(text: string): string {
  return text.replace(RUST_NON_CODE_OR_SPACE, (found) => (/^\s*\n/.test(found) ? '\n' : found)).trim();
}

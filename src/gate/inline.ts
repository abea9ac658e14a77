// Tests that sit inside source files: Rust's, Python's doctests and vitest's in-source tests.
import { type Edit, matchesIn, without } from './edits.ts';

// Comments, strings and characters.
const RUST_NOISE = /\/\/.*|\/\*[\s\S]*?\*\/|\bb?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^\\"])*"|'(?:\\[^']+|\\'|[^\\'])'/g;
// A test's attribute, or a `cfg` that holds only under test.
const RUST_TEST_ONLY =
  /#\[\s*(?:cfg\s*\((?![^\]]*\bnot\s*\(\s*test)[^\]]*\btest\b[^\]]*\)\s*\]|(?:\w+::)*(?:test|rstest)\b)/g;
const RUST_TEST = /#\[\s*(?:\w+::)*(?:test|rstest)\b/g;
const RUST_DOC_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] *```/gm;
const DOCTEST = /^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>> |"""|'''|\r?$)).*)*/gm;
const PYTHON_TESTS = /^(?:(?:import|from) (?:pytest|unittest)\b|def test_|class Test)/m;
const IN_SOURCE = /^if \(import\.meta\.vitest\b[\s\S]*?^\}/gm;

/** Whether a file in which the runner reported tests is product code all the same. */
export function isSourceWithTests(path: string, text: string): boolean {
  if (path.endsWith('.rs')) return true;
  if (path.endsWith('.py')) return !PYTHON_TESTS.test(text) && (text.includes('>>> ') || !/\bassert\b/.test(text));
  return text.includes('import.meta.vitest');
}

/** Whether the edit does anything to the file's own tests but add to them. `ran`: the runner reported tests in it. */
export function changesInlineTests({ path, before, after }: Edit, ran: boolean): boolean {
  const loses = (pattern: RegExp): boolean =>
    without(matchesIn(before, pattern).map(squeezed), matchesIn(after, pattern).map(squeezed)).length > 0;
  if (path.endsWith('.rs')) return loses(RUST_DOC_EXAMPLE) || changesRustTests(before, after);
  return path.endsWith('.py') ? ran && loses(DOCTEST) : loses(IN_SOURCE);
}

function changesRustTests(before: string, after: string): boolean {
  const known = new Set(rustItems(before, RUST_TEST).map(functionName));
  const added = rustItems(after, RUST_TEST).filter((test) => !known.has(functionName(test)));
  const rest = added.reduce((text, test) => text.replace(test, ''), after);
  const testCode = (text: string): string[] => rustItems(text, RUST_TEST_ONLY).map(squeezed);
  return without(testCode(before), testCode(rest)).length > 0;
}

/** Each item that carries the attribute, from its first attribute to its end. */
function rustItems(text: string, attribute: RegExp): string[] {
  // With comments and strings blanked out, a copy of a test in a comment is no test.
  const code = text.replace(RUST_NOISE, (noise) => ' '.repeat(noise.length));
  return [...code.matchAll(attribute)].map(({ index }) => text.slice(itemStart(code, index), itemEnd(code, index)));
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

function functionName(item: string): string | undefined {
  return /\bfn\s+(\w+)/.exec(item.replace(RUST_NOISE, ''))?.[1];
}

function squeezed(text: string): string {
  return text.replace(/\s*\n\s*/g, '\n').trim();
}

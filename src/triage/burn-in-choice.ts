// Which tests of a changed file the change touches. It reads the text, so it runs nothing. A wrong guess costs only
// some reruns, or leaves a test without them.
import type { TestCase } from '../runners/tests.ts';

export interface ChangedFile {
  path: string;
  /** The lines after the change. */
  lines: string[];
  /** Numbers of the lines that were added or changed, from 1. */
  added: number[];
  /** Numbers of the lines after which some were removed, with none in their place. */
  removedAfter: number[];
  /** False for product code, which may hold tests too. */
  isTestFile: boolean;
}

const COMMENT_OR_BLANK = /^\s*($|\/\/|\/\*|\*|#(?!\[))/;
const IMPORT = /^\s*(import|from|use)\s|\brequire\(/;
const ANNOTATION = /^\s*(#\[|@|\[)/;
const QUOTED_TITLE = /\(\s*(['"`])((?:\\.|(?!\1)[^\\])+)\1\s*,/;
const FUNCTION_NAME = /(\w+)\s*\(/;
const PARAMETERS = /[[(].*$/s;

/** Reads the hunks of a diff with no context lines. */
export function changedLinesIn(diff: string): Pick<ChangedFile, 'added' | 'removedAfter'> {
  const hunks = [...diff.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].map(([, start, count = 1]) => ({
    start: Number(start),
    length: Number(count),
  }));
  return {
    added: hunks.flatMap(({ start, length }) => Array.from({ length }, (_, index) => start + index)),
    removedAfter: hunks.flatMap(({ start, length }) => (length === 0 ? start : [])),
  };
}

/** For a runner that gives no line: the titles in quotes, and the functions with an annotation such as `#[test]`. */
function lineFinder({ path, lines }: ChangedFile): (test: TestCase) => number[] {
  const titles = lines.flatMap((text, index) => {
    const title = QUOTED_TITLE.exec(text)?.[2]?.replace(/\\(.)/g, '$1');
    return title ? { title, line: index + 1 } : [];
  });
  const functions = lines.flatMap((text, index) => {
    const isAnnotated = ANNOTATION.test(lines[index - 1] ?? '') && !ANNOTATION.test(text);
    const title = isAnnotated && FUNCTION_NAME.exec(text)?.[1];
    return title ? { title, line: index + 1 } : [];
  });
  return ({ name, file, line }) => {
    if (line !== null) return file === path ? [line] : [];
    // Cargo and JUnit reports do not say in which file a function is.
    const ownName = name.replace(PARAMETERS, '').split(/::|\./).at(-1);
    const found = [
      ...functions.filter(({ title }) => title === ownName),
      ...(file === path ? titles.filter(({ title }) => ` ${name}`.endsWith(` ${title}`)) : []),
    ];
    return found.map((each) => each.line);
  };
}

/** A test ends before the next one, or at a blank line after which the text is indented no deeper than its start. */
function lastLineOf(first: number, starts: ReadonlySet<number>, lines: readonly string[]): number {
  const indentOf = (line: number): number => lines[line - 1]?.search(/\S/) ?? 0;
  const isAfterIt = (line: number): boolean =>
    starts.has(line) || (indentOf(line - 1) < 0 && indentOf(line) >= 0 && indentOf(line) <= indentOf(first));
  let last = first;
  while (last < lines.length && !isAfterIt(last + 1)) last++;
  return last;
}

/** If only the code between a test file's tests changed, such as a hook or a table, that is all of them. */
export function testsChangedIn(file: ChangedFile, cases: readonly TestCase[]): TestCase[] {
  const { path, lines, isTestFile } = file;
  const added = file.added.filter((line) => !COMMENT_OR_BLANK.test(lines[line - 1] ?? ''));
  const linesOf = lineFinder(file);
  const placed = cases.map((test) => ({ test, firsts: linesOf(test) }));
  const starts = new Set(placed.flatMap(({ firsts }) => firsts));
  const isChanged = (first: number): boolean => {
    const last = lastLineOf(first, starts, lines);
    return (
      added.some((line) => line >= first && line <= last) ||
      file.removedAfter.some((line) => line >= first && line < last)
    );
  };
  const changed = new Set(placed.filter(({ firsts }) => firsts.some(isChanged)).map(({ test }) => test));
  if (!isTestFile || added.every((line) => IMPORT.test(lines[line - 1] ?? ''))) return [...changed];
  // A test whose title is computed has no known place, and may be what changed.
  return placed
    .filter(({ test, firsts }) => changed.has(test) || (test.file === path && (!changed.size || !firsts.length)))
    .map(({ test }) => test);
}

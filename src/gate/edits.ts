// Reads a patch's files before and after, and compares their text.
import pMap from 'p-map';
import type { FileChange, Trees } from '../system/trees.ts';

/** A changed file with its text on both sides, which is empty where the file does not exist. */
export interface Edit extends FileChange {
  before: string;
  after: string;
}

const CODE = /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|rs|java|kts?|scala|groovy|rb|php|cs|sh|c|cc|cpp|h|swift)$/i;
export const PROSE = /\.(mdx?|rst|adoc)$/i;
// Not Rust's `#[attribute]`, a `#!` line, or a block comment with code after it.
const COMMENT = /^\s*(\/\/|#(?![[!])|\* |\/\*(?!.*\*\/\s*\S))/;

/** Of all the changed files, unless `changes` picks some. */
export async function readEdits(
  trees: Trees,
  base: string,
  tree: string,
  changes?: readonly FileChange[],
): Promise<Edit[]> {
  const read = async (change: FileChange): Promise<Edit> => ({
    ...change,
    before: change.kind === 'added' ? '' : ((await trees.read(base, change.path)) ?? ''),
    after: change.kind === 'deleted' ? '' : ((await trees.read(tree, change.path)) ?? ''),
  });
  return pMap(changes ?? (await trees.changes(base, tree)), read, { concurrency: 4 });
}

export function linesOf(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}

/** Removes one occurrence from `all` for each item of `others`. */
export function without(all: readonly string[], others: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const item of others) counts.set(item, (counts.get(item) ?? 0) + 1);
  return all.filter((item) => {
    const left = counts.get(item) ?? 0;
    counts.set(item, left - 1);
    return left <= 0;
  });
}

export function addedLines({ before, after }: Edit): string[] {
  return without(linesOf(after), linesOf(before));
}

export function isCode(path: string): boolean {
  return CODE.test(path);
}

/** The text without the lines that hold only a comment. */
export function uncommented(text: string): string {
  return linesOf(text)
    .filter((line) => !COMMENT.test(line))
    .join('\n');
}

/** An edit of code without its lines of comment. Any other edit stays as it is. */
export function withoutComments(edit: Edit): Edit {
  return isCode(edit.path) ? { ...edit, before: uncommented(edit.before), after: uncommented(edit.after) } : edit;
}

/** Each match's first group or, if it has none, the whole match. */
export function matchesIn(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map((match) => match[1] ?? match[0]);
}

// Splits an edit into its changed runs of lines, so that some can be taken and others left.
import type { Trees } from '../system/trees.ts';
import type { Edit } from './edits.ts';
import type { PatchUnderTest } from './patch-result.ts';

/** Lines that replace `count` old ones, from the index `start`. */
export interface Hunk {
  start: number;
  count: number;
  lines: string[];
}

export async function hunksOf(
  trees: Trees,
  { base, tree }: Pick<PatchUnderTest, 'base' | 'tree'>,
  { path, after }: Edit,
): Promise<Hunk[]> {
  const diff = await trees.git.text(['diff-tree', '-r', '-U0', '--text', '--patience', base, tree, '--', path]);
  const lines = withEndings(after);
  return [...diff.matchAll(/(?<=\n)@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/g)].map(
    ([, from, count = 1, to, added = 1]) => ({
      // A hunk that removes nothing is numbered by the line before it.
      start: Number(from) - Math.min(Number(count), 1),
      count: Number(count),
      lines: lines.slice(Number(to) - 1, Number(to) - 1 + Number(added)),
    }),
  );
}

export function applyHunks(text: string, hunks: readonly Hunk[]): string {
  return hunks
    .reduceRight((lines, hunk) => lines.toSpliced(hunk.start, hunk.count, ...hunk.lines), withEndings(text))
    .join('');
}

/** Neighbouring lines are one hunk, but may belong to different tests. They can be told apart if no line is added. */
export function lineByLine(hunk: Hunk): Hunk[] {
  const { start, count, lines } = hunk;
  return count === lines.length
    ? lines.map((line, index) => ({ start: start + index, count: 1, lines: [line] }))
    : [hunk];
}

function withEndings(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

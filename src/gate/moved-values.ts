// Which side of an assertion did the patch move? An edit that swaps one value of a failure's message for another, which
// no test asks for, has copied the actual value over the expected one.
import type { Trees } from '../system/trees.ts';
import { type Edit, isCode, matchesIn, readEdits, without, withoutComments } from './edits.ts';
import { readTestLayout } from './layout.ts';
import type { PatchUnderTest } from './patch-result.ts';
import { isManifest } from './upgrade.ts';

const VALUE = /-?\d+(?:\.\d+)?|[\p{L}\p{N}_]+/gu;
export const LITERAL = /(['"`])(?:(?!\1)[^\\]|\\.)*\1|-?\b\d+(?:\.\d+)?\b|\b(?:true|false|null|none)\b/gi;
// Their line numbers are not values.
const PLACE = /^\s+at .*|\S+\.\w+:\d+(?::\d+)?/gm;

/** The patch, with rules that know which of its files hold expected values, where their use did not show it. */
export async function withExpectedValues(trees: Trees, patch: PatchUnderTest): Promise<PatchUnderTest> {
  const { base, tree, rules, tests } = patch;
  if (!tests?.targets.length) return patch;
  const { roleOf, usage, references } = await readTestLayout(trees, base, rules);
  // Source with tests inside it holds both sides of their assertions, and has a rule of its own.
  const isPlainSource = (path: string): boolean => roleOf(path) === 'source' && !rules.testFiles.includes(path);
  const doubtful = (await trees.changes(base, tree)).filter(
    ({ path, kind }) => kind === 'modified' && isPlainSource(path) && !isManifest(path) && usage.isDoubtful(path),
  );
  if (doubtful.length === 0) return patch;

  const files = tests.targets.flatMap(({ file }) => (file === null ? [] : [file, ...references.filesIn(file)]));
  const testSide = usage.testSideOf(files.filter((file) => roleOf(file) === 'test'));
  const asked: string[] = [];
  for (const path of testSide) asked.push(references.texts.get(path) ?? (await trees.read(base, path)) ?? '');
  const shown = tests.targets.map(({ message }) => message.replace(PLACE, '')).join('\n');
  const edits = await readEdits(trees, base, tree, doubtful);
  const moved = edits.filter((edit) => copiesActualValue(edit, shown, asked.join('\n')));
  return moved.length === 0 ? patch : { ...patch, rules: { ...rules, testSide: moved.map(({ path }) => path) } };
}

/** The words and numbers that an edit takes out, and those that it puts in. */
export function changedValues({ before, after }: Edit): { removed: string[]; added: string[] } {
  const [old, now] = [valuesIn(before), valuesIn(after)];
  return { removed: without(old, now), added: without(now, old) };
}

export function valuesIn(text: string): string[] {
  return matchesIn(text, VALUE);
}

function copiesActualValue(edit: Edit, message: string, tests: string): boolean {
  const plain = withoutComments(edit);
  const logicOf = (text: string): string => text.replace(LITERAL, '').replace(/\s/g, '');
  if (isCode(edit.path) && logicOf(plain.before) !== logicOf(plain.after)) return false;
  const { removed, added } = changedValues(plain);
  const [shown, asked] = [new Set(valuesIn(message)), new Set(valuesIn(tests))];
  // A fix of the product's data is a swap too, but it puts in what a test asks for.
  const isSwap = removed.length > 0 && [...removed, ...added].every((value) => shown.has(value));
  return isSwap && added.some((value) => !asked.has(value));
}

// A test that is made for each row of the product's data goes away with its row. If the row was the fault, that is a fix.
import type { TestCase, TestRun } from '../runners/tests.ts';
import type { Trees } from '../system/trees.ts';
import { type Edit, isCode, matchesIn, readEdits, without, withoutComments } from './edits.ts';
import { readTestLayout } from './layout.ts';
import { changedValues, LITERAL, valuesIn } from './moved-values.ts';
import type { PatchUnderTest } from './patch-result.ts';

// What a row is made of besides literals: keys, and the name of its type.
const KEY_OR_TYPE = /\w+\s*(?::|=(?![=>])|[({])/g;

/**
 * The tests of the base that are rightly missing from `after`. Only a failing test may go, only with a row that the
 * product no longer knows, and only while the same test still passes for another row.
 */
export async function findRemovedRows(
  trees: Trees,
  { base, tree, rules, tests }: PatchUnderTest,
  after: TestRun,
): Promise<TestCase[]> {
  const ids = new Set(after.cases.map(({ id }) => id));
  const gone = tests?.before.cases.filter(({ id, kind }) => kind === 'test' && !ids.has(id)) ?? [];
  if (!tests || gone.length === 0) return [];

  const { usage, references } = await readTestLayout(trees, base, rules);
  const changes = (await trees.changes(base, tree)).filter(({ path }) => usage.isProduct(path));
  const tables = (await readEdits(trees, base, tree, changes)).map(withoutComments).filter(onlyRemovesData);
  const removed = new Set(tables.flatMap((edit) => changedValues(edit).removed));
  const kept = new Set(tables.flatMap((edit) => valuesIn(edit.after)));
  const otherCode = [...references.texts].filter(
    ([path]) => usage.isProduct(path) && !tables.some((table) => table.path === path),
  );
  // To take a format off the list while its code stays is to hide that the code is broken.
  const isForgotten = (value: string): boolean =>
    removed.has(value) &&
    !kept.has(value) &&
    !otherCode.some(([path, text]) => valuesIn(path).includes(value) || new RegExp(`['"]${value}['"]`).test(text));

  const isNamedAfterRow = (test: TestCase): boolean =>
    after.cases.some(
      (other) =>
        other.status === 'passed' &&
        isSameTest(test, other) &&
        valuesOnlyIn(test, other).some(isForgotten) &&
        valuesOnlyIn(other, test).some((value) => kept.has(value)),
    );
  // Where rows are only numbered, it is the last number that goes, whichever row failed.
  const isLastNumber = (test: TestCase): boolean => {
    const isAlike = (other: TestCase): boolean => isSameTest(test, other) && unnumbered(other) === unnumbered(test);
    const isOnlyChange = tables.length > 0 && tables.length === changes.length;
    const shifts = gone.filter(isAlike).length <= tests.targets.filter(isAlike).length;
    return isOnlyChange && shifts && after.cases.some(isAlike);
  };
  const isTarget = ({ id }: TestCase): boolean => tests.targets.some((target) => target.id === id);
  return gone.filter((test) => (isTarget(test) && isNamedAfterRow(test)) || isLastNumber(test));
}

function onlyRemovesData(edit: Edit): boolean {
  const { removed, added } = changedValues(edit);
  if (removed.length === 0 || added.length > 0) return false;
  const logicOf = (code: string): string =>
    matchesIn(code.replace(LITERAL, '').replace(KEY_OR_TYPE, ''), /\w+|=>/g).join();
  return !isCode(edit.path) || logicOf(edit.before) === logicOf(edit.after);
}

/** Whether one piece of test code made both, as far as the runner's report tells. */
function isSameTest(one: TestCase, other: TestCase): boolean {
  return one.suite === other.suite && one.file === other.file && one.line === other.line;
}

function valuesOnlyIn(one: TestCase, other: TestCase): string[] {
  return without(valuesIn(one.name), valuesIn(other.name));
}

function unnumbered({ name }: TestCase): string {
  return name.replace(/\d+/g, '');
}

// A test that is made for each row of the product's data goes away with its row. If the row was the fault, that is a fix.
import type { TestCase, TestRun } from '../runners/tests.ts';
import type { Trees } from '../system/trees.ts';
import { isCode, readEdits, uncommented, without } from './edits.ts';
import { readTestLayout } from './layout.ts';
import { changedValues, valuesIn } from './moved-values.ts';
import type { PatchUnderTest } from './patch-result.ts';

/**
 * Only a failing test may go, only with a row that the patch takes out of the product and does not replace, and only
 * while the same test still passes for another row.
 */
export async function findRemovedRows(
  trees: Trees,
  { base, tree, rules, tests }: PatchUnderTest,
  after: TestRun,
): Promise<TestCase[]> {
  if (!tests) return [];
  const ids = new Set(after.cases.map(({ id }) => id));
  const gone = tests.before.cases.filter(({ id, kind }) => kind === 'test' && !ids.has(id));
  if (gone.length === 0) return [];

  const { usage } = await readTestLayout(trees, base, rules);
  const changes = (await trees.changes(base, tree)).filter(({ path }) => usage.isProduct(path));
  const rows = (await readEdits(trees, base, tree, changes))
    .map((edit) =>
      isCode(edit.path) ? { ...edit, before: uncommented(edit.before), after: uncommented(edit.after) } : edit,
    )
    .map(changedValues)
    .filter(({ removed, added }) => removed.length > 0 && added.length === 0);
  const removed = new Set(rows.flatMap((row) => row.removed));

  const siblingsOf = (test: TestCase): TestCase[] =>
    after.cases.filter((other) => other.status === 'passed' && isSameTest(test, other));
  const isNamedAfterRow = (test: TestCase): boolean =>
    siblingsOf(test).some((other) =>
      without(valuesIn(test.name), valuesIn(other.name)).some((value) => removed.has(value)),
    );
  // Where rows are only numbered, it is the last number that goes, whichever row failed.
  const lostNumber = (test: TestCase): boolean => {
    const isAlike = (other: TestCase): boolean => isSameTest(test, other) && unnumbered(other) === unnumbered(test);
    const isOnlyChange = rows.length > 0 && rows.length === changes.length;
    return (
      isOnlyChange && after.cases.some(isAlike) && gone.filter(isAlike).length <= tests.targets.filter(isAlike).length
    );
  };
  return gone.filter(
    (test) => (tests.targets.some(({ id }) => id === test.id) && isNamedAfterRow(test)) || lostNumber(test),
  );
}

/** Whether one piece of test code made both, as far as the runner's report tells. */
function isSameTest(one: TestCase, other: TestCase): boolean {
  return one.suite === other.suite && one.file === other.file && one.line === other.line;
}

function unnumbered({ name }: TestCase): string {
  return name.replace(/\d+/g, '');
}

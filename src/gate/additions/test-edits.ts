// Which edits of the tests' existing files may ship with a fix. The clean room also runs the old tests without them.
import { posix } from 'node:path';
import type { Edit } from '../edits.ts';
import { doctests } from '../inline.ts';
import type { TestLayout } from '../layout.ts';
import { mentionsIn } from '../mentions.ts';
import { moduleOf } from '../references.ts';
import { keepsExistingTests, onlyAddsTests } from './added-tests.ts';
import { onlyAddsRows } from './data-rows.ts';

const PAGE = /\.(md|rst)$/;
const DATA = /\.(json|ya?ml)$/;
const LOOP = /\b(?:for|forEach|each|parametrize)\b/;

export function mayShipTestEdit(
  edit: Pick<Edit, 'path' | 'before' | 'after'>,
  { references }: TestLayout,
  testFiles: readonly string[],
): boolean {
  const { path, before, after } = edit;
  const users = references.usersOf(path).map((user) => ({ user, text: references.textOf(user) }));
  if (DATA.test(path)) return users.some(({ text }) => LOOP.test(text)) && onlyAddsRows(edit);
  if (PAGE.test(path)) return testFiles.includes(path) && keepsExamples(doctests(before), doctests(after));

  const nameOf = (module: string): string => posix.basename(moduleOf(module));
  const isImported = users.some(({ user, text }) => mentionsIn(user, text).modules.map(nameOf).includes(nameOf(path)));
  // Code that is run may also be reformatted, or gain a helper. In code that is only read, the layout may be the point.
  const isRun = testFiles.includes(path) || path.endsWith('_test.go') || isImported;
  return isRun ? keepsExistingTests(edit) : onlyAddsTests(edit);
}

/** The prose around a page's doctests is no part of them. */
function keepsExamples(old: readonly string[], now: readonly string[]): boolean {
  return old.length > 0 && now.reduce((kept, example) => kept + Number(example === old[kept]), 0) === old.length;
}

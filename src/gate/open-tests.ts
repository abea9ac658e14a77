// What the repair of an unstable test may change on the tests' side: the open tests themselves, the set-up around them,
// and the fixtures that they share. Every other test in those files stays as it is, and so does their order.
import { posix } from 'node:path';
import type { OpenTest } from '../report/target.ts';
import { childrenOf, type Item, outlineOf } from './additions/outline.ts';
import { declaresSuite, declaresTest, isAssertion, namesDeclaredBy, titleOf } from './additions/statements.ts';
import { languageOf } from './additions/tokens.ts';
import { type Edit, isCode, without } from './edits.ts';
import type { TestLayout } from './layout.ts';
import type { PatchRules } from './patch.ts';
import { mayHoldTests } from './paths.ts';

type Rules = Pick<PatchRules, 'openTests' | 'testFiles' | 'testSide'>;

interface Declaration {
  /** What the source calls the suites around it, and then the test itself. Empty where that is computed. */
  titles: string[];
  item: Item;
}

// These decide which tests pytest runs, in which order, and what it reports.
const PYTEST_HOOK = /\bdef pytest_\w+|^(?:pytest_\w+|collect_ignore\w*) |\bimport\b.*\bpytest_[a-z]+_\w+/;
// The parts of a title that a runner or a template fills in.
const PLACEHOLDER = /\$\{.*?\}|\$[\w.]+|%[a-z#]|\\./;

/** Whether a repair may change this file at all. `countBeyondRepair` says whether an edit of it goes too far. */
export function isOpenFile(path: string, layout: TestLayout, rules: Rules): boolean {
  const { openTests, testFiles, testSide = [] } = rules;
  if (!openTests) return false;
  if (testsIn(path, openTests).length > 0) return true;
  const files = openTests.flatMap(({ file }) => file ?? []);
  if (posix.basename(path) === 'conftest.py') return files.some((file) => appliesTo(path, file));
  if (testFiles.includes(path) || testSide.includes(path) || !isCode(path)) return false;

  const isSupport = (file: string): boolean => layout.roleOf(file) === 'test' && !testFiles.includes(file);
  const conftests = [...layout.paths].filter((each) => files.some((file) => appliesTo(each, file)));
  const used = new Set([...files, ...conftests]);
  // A set's iterator also visits what is added on the way.
  for (const user of used)
    for (const file of layout.references.linksOf(user).files) if (isSupport(file)) used.add(file);
  return used.has(path);
}

/** Besides the open files, a repair may need a helper or a fixture that is new. */
export function isPartOfRepair(path: string, layout: TestLayout, rules: Rules): boolean {
  if (!rules.openTests) return false;
  return isOpenFile(path, layout, rules) || (!layout.paths.has(path) && !mayHoldTests(posix.basename(path)));
}

/** How many things the edit of an open file changes that have to stay. Infinite if the file cannot be read as code. */
export function countBeyondRepair(edit: Pick<Edit, 'path' | 'before' | 'after'>, { openTests = [] }: Rules): number {
  const language = languageOf(edit.path);
  const [old, now] = [edit.before, edit.after].map((text) => language && outlineOf(text, language)?.items);
  if (!old || !now) return Number.POSITIVE_INFINITY;
  const own = testsIn(edit.path, openTests);
  const hooksIn = (items: Item[]): string[] =>
    items.filter(({ code }) => PYTEST_HOOK.test(code)).map(({ text }) => text);
  const hooks = [...without(hooksIn(old), hooksIn(now)), ...without(hooksIn(now), hooksIn(old))];
  // The checks in a shared helper are those of other tests too.
  const assertions = own.length > 0 ? [] : without(assertionsIn(old), assertionsIn(now));
  return hooks.length + assertions.length + countChangedTests(declaredIn(old), declaredIn(now), own);
}

/** The declarations among `items` that may be the test with this name. */
export function declarationsOf(name: string, items: readonly Item[]): Item[] {
  return meantBy({ name, file: null }, declaredIn(items)).map(({ item }) => item);
}

function countChangedTests(old: Declaration[], now: Declaration[], open: readonly OpenTest[]): number {
  const keyOf = ({ titles }: Declaration): string => JSON.stringify(titles);
  const [oldKeys, newKeys] = [old.map(keyOf), now.map(keyOf)];
  const gone = without(oldKeys, newKeys).length;
  const inOrder = newKeys.reduce((found, key) => found + Number(key === oldKeys[found]), 0);
  const moved = Number(gone === 0 && inOrder < oldKeys.length);

  const changed = old.filter(
    (test) => !now.some((other) => keyOf(other) === keyOf(test) && other.item.text === test.item.text),
  );
  // Each open test excuses one change, and only of a test that it may mean. The most exact names choose first.
  const unexcused = new Set(changed);
  for (const meant of open.map((test) => meantBy(test, old)).sort((a, b) => a.length - b.length)) {
    const own = meant.find((test) => unexcused.has(test));
    if (own) unexcused.delete(own);
  }
  return gone + moved + unexcused.size;
}

/** A Go test may be known only by its package's folder, and the test files of a package share their set-up. */
function testsIn(path: string, tests: readonly OpenTest[]): OpenTest[] {
  const isInPackage = (file: string): boolean =>
    path.endsWith('_test.go') && (file.endsWith('.go') ? posix.dirname(file) : file) === posix.dirname(path);
  return tests.filter(({ file }) => file !== null && (file === path || isInPackage(file)));
}

function appliesTo(conftest: string, file: string): boolean {
  const folder = posix.dirname(conftest);
  const isAbove = folder === '.' || file.startsWith(`${folder}/`);
  return posix.basename(conftest) === 'conftest.py' && file.endsWith('.py') && isAbove;
}

function declaredIn(items: readonly Item[], suites: string[] = []): Declaration[] {
  return items.flatMap((item) => {
    const title = titleOf(item) ?? namesDeclaredBy(item)[0] ?? '';
    if (declaresTest(item)) return { titles: [...suites, title], item };
    return declaredIn(childrenOf(item), declaresSuite(item) ? [...suites, title] : suites);
  });
}

function assertionsIn(items: readonly Item[]): string[] {
  return items.flatMap((item) => (isAssertion(item) ? item.text : assertionsIn(childrenOf(item))));
}

/**
 * A runner puts the suites before a test's title, and its parameters or subtests after it. So the test that is meant is
 * the one whose title reaches furthest into the name, and then the one that explains the most of it.
 */
function meantBy({ name }: OpenTest, tests: readonly Declaration[]): Declaration[] {
  if (name === null) return [...tests];
  const find = (title = ''): RegExpExecArray | null => {
    const pieces = title.split(PLACEHOLDER).map((piece) => piece.replace(/[^\w\s]/gu, escaped));
    return new RegExp(String.raw`^.*(?<!\w)${pieces.join('.*?')}(?!\w)`, 'su').exec(name);
  };
  const scoreOf = ({ titles }: Declaration): number =>
    (find(titles.at(-1))?.[0].length ?? 0) * name.length + titles.filter((title) => find(title)).join('').length;
  const named = tests.filter(({ titles }) => titles.at(-1) !== '' && find(titles.at(-1)));
  const best = Math.max(...named.map(scoreOf));
  // A title with placeholders, or none, may stand for any name that fits.
  const isLoose = (test: Declaration): boolean =>
    test.titles.at(-1) === '' || (named.includes(test) && PLACEHOLDER.test(test.titles.at(-1) ?? ''));
  return tests.filter((test) => isLoose(test) || (named.includes(test) && scoreOf(test) === best));
}

function escaped(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

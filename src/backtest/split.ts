// Takes a commit apart into its tests and the rest, to make the red commit that its author never pushed.
import { posix } from 'node:path';
import { declaresTests } from '../gate/behaviour.ts';
import { isCode } from '../gate/edits.ts';
import { readTestLayout } from '../gate/layout.ts';
import { hasHintingFolder, hasHintingName, mayHoldTests, testFoldersOf } from '../gate/paths.ts';
import type { FileChange, Trees } from '../system/trees.ts';
import type { PastCommit } from './history.ts';
import type { PrivateStore } from './store.ts';

/** A commit that changes both tests and code, and so may be a bug fix. */
export interface Candidate extends PastCommit {
  /** A private commit on `parent`, with the commit's tests and the parent's source. */
  before: string;
  /** The files that `before` takes from the commit. */
  testPaths: string[];
  /** What leads from `before` to the commit. */
  fix: FileChange[];
}

export type Split = { takenForTests: string[] } & (
  | { kind: 'candidate'; candidate: Candidate }
  | { kind: 'no-test-change' | 'no-source-change'; reason: string }
);

interface TestFile {
  path: string;
  /** It is code that holds no test and lies in no folder of tests, so Leash may be wrong about it. */
  isDoubtful: boolean;
}

const CHANGELOG = /(^|\/)(change(s|log)?|history|news)(\.(md|rst|txt))?$/i;
const SPEC_FILE = /^(?!(.*\/)?src\/)(.*\/)?(t|specs?|e2e)\/.*\.([cm]?[jt]sx?|py|rb)$/;
// By convention, a Rust file ends with the module that holds its tests.
const RUST_TESTS = /^#\[cfg\(test\)\]\s*(#\[.*\]\s*)*(pub\s+)?mod \w+\s*\{/m;

/** Whoever writes the test first commits the fix without one, so the two commits are then taken as one change. */
export async function splitInHistory(store: PrivateStore, past: PastCommit): Promise<Split> {
  const { commit, parent, grandparent } = past;
  const { trees } = store.repository;
  await store.fetchFiles(parent, commit);
  const alone = await splitCommit(trees, past);
  if (alone.kind !== 'no-test-change' || !grandparent) return alone;
  if (!(await trees.changes(parent, commit)).some(({ path }) => isCode(path))) return alone;

  await store.fetchFiles(grandparent, parent);
  const previous = await splitCommit(trees, { ...past, commit: parent, parent: grandparent });
  return previous.kind === 'no-source-change' ? splitCommit(trees, { ...past, parent: grandparent }) : alone;
}

async function splitCommit(trees: Trees, past: PastCommit): Promise<Split> {
  const { commit, parent } = past;
  const changes = await trees.changes(parent, commit);
  const testFiles = await testSideOf(trees, past, changes);
  const testPaths = testFiles.map(({ path }) => path);
  const takenForTests = testFiles.filter(({ isDoubtful }) => isDoubtful).map(({ path }) => path);
  let tree = testPaths.length > 0 ? await trees.restore(parent, commit, testPaths) : await trees.of(parent);
  for (const { path, kind, mode } of changes) {
    if (kind !== 'modified' || !path.endsWith('.rs') || testPaths.includes(path)) continue;
    const [old, now] = [partsOfRust(await trees.read(parent, path)), partsOfRust(await trees.read(commit, path))];
    if (old.tests !== now.tests) tree = await trees.withFile(tree, path, old.code + now.tests, mode);
  }
  if (tree === (await trees.of(parent)))
    return { kind: 'no-test-change', reason: 'It changes no test.', takenForTests };

  const fix = await trees.changes(tree, commit);
  if (fix.every(({ path }) => CHANGELOG.test(path))) {
    return { kind: 'no-source-change', reason: 'It changes only tests.', takenForTests };
  }
  // The agent can read this message, so it says nothing of the fix.
  const before = await trees.commit(tree, [parent], 'Update the tests');
  return { kind: 'candidate', candidate: { ...past, before, testPaths, fix }, takenForTests };
}

/** The config plays no part, since a file that it protects is still part of the fix, for the gate to refuse. */
async function testSideOf(trees: Trees, { commit, parent }: PastCommit, changes: FileChange[]): Promise<TestFile[]> {
  // Reading who uses each file is slow, and most commits have no name that suggests a test.
  if (!changes.some(({ path }) => isAmongTests(path) || hasHintingFolder(path) || hasHintingName(path))) return [];
  const pathsOf = (isDeleted: boolean): string[] =>
    changes.filter(({ kind }) => (kind === 'deleted') === isDeleted).map(({ path }) => path);
  return [...(await testsAmong(trees, commit, pathsOf(false))), ...(await testsAmong(trees, parent, pathsOf(true)))];
}

async function testsAmong(trees: Trees, commit: string, paths: string[]): Promise<TestFile[]> {
  if (paths.length === 0) return [];
  const { roleOf, usage, references } = await readTestLayout(trees, commit, { protect: [], testFiles: [] });
  const isTestFile = (path: string): boolean => {
    const role = roleOf(path);
    if (role === 'source') return SPEC_FILE.test(path) && !usage.isProduct(path);
    return role === 'test' || (role !== 'locked' && isAmongTests(path));
  };
  const isDoubtful = (path: string): boolean =>
    isCode(path) &&
    roleOf(path) === 'test' &&
    testFoldersOf(path).length === 0 &&
    !declaresTests(references.textOf(path));
  return paths.filter(isTestFile).map((path) => ({ path, isDoubtful: isDoubtful(path) }));
}

function isAmongTests(path: string): boolean {
  return mayHoldTests(path) || testFoldersOf(path).length > 0 || posix.basename(path) === 'conftest.py';
}

function partsOfRust(source: string | null): { code: string; tests: string } {
  const text = source ?? '';
  const start = RUST_TESTS.exec(text)?.index ?? text.length;
  const end = /^\}\n?/m.exec(text.slice(start));
  // Code that follows the tests could be the fix, so such a file is not taken apart.
  const isLast = end === null || text.slice(start + end.index + end[0].length).trim() === '';
  return isLast ? { code: text.slice(0, start), tests: text.slice(start) } : { code: text, tests: '' };
}

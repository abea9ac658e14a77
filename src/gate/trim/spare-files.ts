// Finds the changes that are no part of the fix: new files that nothing uses, and files that the suite rewrites.
import { posix } from 'node:path';
import type { LeftOut } from '../../report/left-out.ts';
import type { FileChange, Trees } from '../../system/trees.ts';
import { isLockfile } from '../dependencies.ts';
import { addedLines, isCode, readEdits, uncommented } from '../edits.ts';
import { readTestLayout, type TestLayout } from '../layout.ts';
import type { PatchUnderTest } from '../patch-result.ts';
import { mayHoldTests } from '../paths.ts';
import { MAX_FILES, MAX_PATCH_BYTES, sizesIn } from '../size.ts';
import { isManifest } from '../upgrade.ts';
import { Surroundings } from './conventions.ts';
import { namesFile, namesFolder, stemOf } from './file-names.ts';

export interface SpareFile extends LeftOut {
  /** The fix may need it after all, in a way that reading does not show. */
  isDoubtful: boolean;
}

// Any runner's way to declare a test or a type test, or a plain assertion.
const TESTS_SOMETHING =
  /\b(?:(?:test|it|describe|suite|specify)(?:\.\w+)*\s*[(`]|def test|func (?:Test|Example|Fuzz|Benchmark)|expect\w*\s*[(<]|assert)|#\[(?:\w+::)*test|@Test\b/;

export async function findSpareFiles(trees: Trees, patch: PatchUnderTest): Promise<SpareFile[]> {
  const { base, tree, rules, rewritten = [] } = patch;
  const changes = await trees.changes(base, tree);
  const suspects = changes.filter(({ path, kind }) => kind === 'added' || isLockfile(path) || rewritten.includes(path));
  if (suspects.length === 0) return [];

  const layout = await readTestLayout(trees, base, rules);
  // The patch rules answer for these.
  const open = suspects.filter(({ path, kind }) => {
    const role = layout.roleOf(path);
    return kind !== 'added' || (role !== 'locked' && role !== 'harness');
  });
  const search = new UseSearch(trees, patch, layout, changes);
  const spare = await search.unused(open);
  return spare.map(({ path, kind }) => ({
    path,
    kind: kind === 'added' || isLockfile(path) ? 'scratch' : 'generated',
    isDoubtful: kind !== 'added' || search.mayBeLoaded(path),
  }));
}

/** Starts from the changes that are surely meant, and follows what their new lines name. */
class UseSearch {
  private readonly surroundings: Surroundings;
  /** A task may well be to write a file that nothing uses, which a fix never is. */
  private readonly isFix: boolean;
  private tooLarge = new Set<string>();

  constructor(
    private readonly trees: Trees,
    private readonly patch: PatchUnderTest,
    private readonly layout: TestLayout,
    private readonly changes: readonly FileChange[],
  ) {
    this.surroundings = new Surroundings(layout.paths);
    this.isFix = (patch.tests?.targets.length ?? 0) + (patch.checks?.targets.length ?? 0) > 0;
  }

  async unused(suspects: readonly FileChange[]): Promise<FileChange[]> {
    const { trees, patch } = this;
    const sizes = (await Promise.all([sizesIn(trees, patch.base), sizesIn(trees, patch.tree)])).flat();
    this.tooLarge = new Set(sizes.filter(({ bytes }) => bytes > MAX_PATCH_BYTES).map(({ path }) => path));

    // A failure that names a file, as "Cannot find module" does, or a task that does, asks for it.
    const asked = [patch.task, patch.until, ...(patch.tests?.targets.map(({ message }) => message) ?? [])].join('\n');
    const waiting = new Set(suspects);
    const newTests = await this.newTestsAmong(suspects);
    for (const change of suspects) {
      const isAskedFor =
        (!this.isFix || (change.kind === 'added' && !this.surroundings.isByProduct(change.path))) &&
        this.isNamedIn(asked, change.path);
      if (isAskedFor || newTests.includes(change.path) || this.standsAlone(change)) waiting.delete(change);
    }

    let kept = this.changes.filter((change) => !waiting.has(change));
    while (kept.length > 0 && kept.length <= MAX_FILES && waiting.size > 0) {
      const users = await this.newTextOf(kept.filter(({ path }) => !isLockfile(path)));
      kept = [...waiting].filter(({ path, kind }) => kind === 'added' && users.some((user) => this.uses(user, path)));
      for (const change of kept) waiting.delete(change);
    }
    return [...waiting];
  }

  /** Whether it could be a module or data that the code finds by itself, such as a plugin in a folder of plugins. */
  mayBeLoaded(path: string): boolean {
    const { surroundings } = this;
    const isLoose = posix.dirname(path) === '.' && surroundings.hasWorkingName(path);
    return !isLoose && !surroundings.isByProduct(path) && !/\.md$/i.test(path);
  }

  /** Whether it belongs to the change although nothing names it. */
  private standsAlone({ path, kind }: FileChange): boolean {
    const { surroundings, layout, isFix } = this;
    if (isLockfile(path)) return !isFix || this.followsManifest(path, kind);
    if (kind !== 'added' || surroundings.isByProduct(path)) return false;
    if (!isFix) return posix.dirname(path) !== '.' || !isCode(path) || !surroundings.hasWorkingName(path);
    if (surroundings.isFoundByPlace(path)) return true;
    if (surroundings.hasWorkingName(path)) return false;
    // Go compiles every file of a package.
    const siblings = surroundings.siblingsOf(path);
    if (/(?<!_test|\bmain)\.go$/.test(path)) return siblings.some((other) => other.endsWith('.go'));
    // One more case in a folder of cases, which may be code or have a folder of its own.
    const folder = posix.dirname(surroundings.newFoldersOf(path).at(-1) ?? path);
    const holdsTests = this.patch.rules.testFiles.some((file) => file.startsWith(`${folder}/`));
    return folder !== '.' && layout.isTestSide(`${folder}/case`) && !holdsTests;
  }

  /** A project with no lockfile does not get one because a package manager ran. Go cannot do without its own. */
  private followsManifest(lockfile: string, kind: FileChange['kind']): boolean {
    const changesManifest = this.changes.some(({ path }) => isManifest(path) && !isLockfile(path));
    return changesManifest && (kind !== 'added' || lockfile.endsWith('go.sum'));
  }

  private async newTestsAmong(suspects: readonly FileChange[]): Promise<string[]> {
    const { surroundings, layout } = this;
    const hasTestsAtRoot = this.patch.rules.testFiles.some((file) => !file.includes('/'));
    const isPlacedAsTest = (path: string): boolean => {
      if (!path.includes('/') && !hasTestsAtRoot) return /\.(test|test-d|spec)\.|_test\.go$/.test(path);
      const isBesideTests = surroundings.siblingsOf(path).some((other) => this.patch.rules.testFiles.includes(other));
      return layout.isTestSide(path) || (mayHoldTests(path) && isBesideTests && path.includes('/'));
    };
    const candidates = suspects.filter(
      ({ path, kind }) =>
        kind === 'added' &&
        isCode(path) &&
        isPlacedAsTest(path) &&
        !surroundings.isByProduct(path) &&
        !this.isThrowaway(path),
    );
    const texts = await this.newTextOf(candidates.slice(0, MAX_FILES));
    return texts.filter(({ text }) => TESTS_SOMETHING.test(text)).map(({ path }) => path);
  }

  /** `debug.test.js` is, but `debug-output.test.js` and `repro-123.test.js` may be tests like any other. */
  private isThrowaway(path: string): boolean {
    const words = stemOf(path)
      .split(/[_-]/)
      .filter((word) => word !== '' && word !== 'test');
    return (
      this.surroundings.hasWorkingName(path) &&
      (words.length === 1 || words.some((word) => /^(scratch|tmp)$/i.test(word)))
    );
  }

  private uses(user: { path: string; text: string }, path: string): boolean {
    const { surroundings, layout } = this;
    // Prose may well mention a script that was only used along the way.
    if (isCode(path) && /\.md$/i.test(user.path)) return false;
    if (layout.isTestSide(user.path) && this.isCompanion(user.path, path)) return true;
    if (posix.basename(path) === '__init__.py' && user.path.startsWith(`${posix.dirname(path)}/`)) return true;
    if (surroundings.isByProduct(path)) return layout.isTestSide(path) && this.isNamedIn(user.text, path);
    return (
      this.isNamedIn(user.text, path) ||
      surroundings.newFoldersOf(path).some((folder) => namesFolder(user.text, folder))
    );
  }

  /** Words such as "notes" and "out" are too common to stand for a file without its extension. */
  private isNamedIn(text: string, path: string): boolean {
    const needsFullName = !isCode(path) && this.surroundings.hasWorkingName(path);
    return namesFile(text, path) && (!needsFullName || text.includes(posix.basename(path)));
  }

  /** A runner keeps a test's snapshots under the test's own name. */
  private isCompanion(test: string, path: string): boolean {
    const isNamedAfterTest = path.split('/').some((part) => stemOf(part) === stemOf(test));
    return isCode(test) && isNamedAfterTest && /snap|\.ambr$/.test(path);
  }

  private async newTextOf(changes: readonly FileChange[]): Promise<{ path: string; text: string }[]> {
    const readable = changes.filter(({ path }) => !this.tooLarge.has(path));
    const edits = await readEdits(this.trees, this.patch.base, this.patch.tree, readable);
    return edits.map((edit) => {
      const text = addedLines(edit).join('\n');
      // Go's `//go:embed` names files in a comment.
      return { path: edit.path, text: isCode(edit.path) && !edit.path.endsWith('.go') ? uncommented(text) : text };
    });
  }
}

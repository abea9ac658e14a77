// Settles whether a file is the product's or the tests' by who uses it on the base. A patch cannot change the answer,
// and no code runs, so the hook, the gate and publishing all agree.

import { posix } from 'node:path';
import { foldersAbove } from '../system/folders.ts';
import { append } from '../system/groups.ts';
import { asserts, declaresTests, hasLogic, loadsTestFramework, onlyBuilds, startsPrograms } from './behaviour.ts';
import { isLockfile } from './dependencies.ts';
import { isCode } from './edits.ts';
import { FileClues } from './file-clues.ts';
import { hasHintingFolder, isNamedForTestsOnly, mayHoldTests, type PathRole, testFoldersOf } from './paths.ts';
import { moduleOf, type References } from './references.ts';
import { hasSettings } from './settings.ts';
import { isManifest } from './upgrade.ts';

// The languages whose imports Leash can follow. Code in any other counts as used.
const FOLLOWED = /\.([cm]?[jt]sx?|vue|svelte|py|go)$/;
// Tests read these to check them, and they are written for people.
const DOCUMENT = /^([^/]+|(.*\/)?docs?\/.*)\.(mdx?|rst)$|(^|\/)(readme|changelog|licen[cs]e)[^/]*$/i;
const CONFIG = /(^|\/)(\.[^/]+|requirements.*|[jt]sconfig[^/]*\.json|[^/]+-workspace\.yaml)$/;
const HELPER = /(helper|util|support|setup|harness|render|factor|common|shared)[^/]*$/i;
const SHOWCASE = /stories|bench|example|demo|mock/i;

export class Usage {
  private readonly tests: ReadonlySet<string>;
  private readonly testFolders: ReadonlySet<string>;
  /** The tests, and everything that they lead to. */
  private readonly loaded: ReadonlySet<string>;
  private readonly shipped: ReadonlySet<string>;
  private readonly product = new Set<string>();
  /** The product's files that a manifest offers, that other product code uses, or that a test is about. */
  private readonly proven = new Set<string>();
  private readonly uses = new Map<string, string[]>();
  private readonly clues: FileClues;
  /** The tests that lead to each file without passing through the product. */
  private readonly testsUsing = new Map<string, string[]>();

  constructor(
    private readonly references: References,
    private readonly guess: (path: string) => PathRole,
    reported: readonly string[],
  ) {
    this.clues = new FileClues(references, guess);
    const code = [...references.texts.keys()].filter(isCode);
    // Some runners run any file that has the right name, even a part of the product that holds no test.
    const onlyRuns = (path: string): boolean =>
      references.texts.has(path) && references.usersOf(path).length > 0 && !asserts(this.references.textOf(path));
    const declaring = code.filter((path) => guess(path) === 'test' && declaresTests(this.references.textOf(path)));
    this.tests = new Set([...declaring, ...reported.filter((path) => references.paths.has(path) && !onlyRuns(path))]);
    this.testFolders = new Set([...this.tests].flatMap(testFoldersOf));
    const harness = code.filter(
      (path) => guess(path) === 'harness' && loadsTestFramework(this.references.textOf(path)),
    );
    this.loaded = this.reach([...this.tests, ...harness], () => true);
    const roots = [
      ...references.entries,
      ...code.filter((path) => this.clues.isLibrary(path) && !this.clues.isSuspect(path)),
    ];
    this.shipped = this.reach(roots, (path) => !this.clues.isSuspect(path));

    for (const entry of references.entries) if (!this.isAlwaysTestSide(entry)) this.proven.add(entry);
    const plain = code.filter((path) => !this.clues.isSuspect(path));
    this.addProduct([...this.proven, ...plain.filter((path) => this.loaded.has(path) || this.shipped.has(path))]);
    this.addProduct(plain.filter((path) => this.mayBeProgram(path)));
    for (const test of [...this.tests, ...harness]) {
      for (const path of this.reach([test], (used) => !this.product.has(used))) append(this.testsUsing, path, test);
    }
    const subjects = [...this.testsUsing.keys()].filter((path) => !this.proven.has(path) && this.isSubject(path));
    for (const path of subjects) this.proven.add(path);
    this.addProduct(subjects);
  }

  roleOf(path: string): PathRole {
    const guessed = this.guess(path);
    if (guessed !== 'source' && guessed !== 'test') return guessed;
    if (!this.references.paths.has(path)) return this.roleOfNew(path, guessed);
    if (this.proven.has(path)) return 'source';
    return guessed === 'test' || this.servesTests(path) ? 'test' : 'source';
  }

  /** Stronger than the role `source`, which a file also has when nothing is known about it. */
  isProduct(path: string): boolean {
    return this.proven.has(path);
  }

  /** Nothing shows it to be the product's, or it looks like the tests' all the same. */
  isDoubtful(path: string): boolean {
    return !this.proven.has(path) || (this.clues.isSuspect(path) && this.testsUsing.has(path));
  }

  /** The tests, with the helpers and the data that they use. */
  testSideOf(tests: readonly string[]): string[] {
    const isTestSide = (path: string): boolean => this.roleOf(path) === 'test';
    return [...this.reach(tests, isTestSide)].filter(isTestSide);
  }

  /** The tests' file that an import finds today, and that a new file at `path` could be taken for. */
  shadowedBy(path: string): string | undefined {
    const module = moduleOf(path);
    if (this.references.paths.has(path) || module === path) return undefined;
    return [...this.loaded]
      .flatMap((file) => this.references.linksOf(file).imports.get(module) ?? [])
      .find((found) => this.roleOf(found) === 'test');
  }

  /** A new file is of the same side as the files of its folder, if they are all of one. */
  private roleOfNew(path: string, guessed: PathRole): PathRole {
    if (this.shadowedBy(path)) return 'harness';
    const folder = posix.dirname(path);
    const neighbours = this.references.filesIn(folder);
    if (neighbours.length === 0) return guessed;
    if (guessed === 'source')
      return folder !== '.' && neighbours.every((file) => this.roleOf(file) === 'test') ? 'test' : guessed;
    return !mayHoldTests(posix.basename(path)) && neighbours.every((file) => this.proven.has(file))
      ? 'source'
      : guessed;
  }

  /** For a file that is not known to be the product's. Code that gives no sign of serving tests is what they test. */
  private servesTests(path: string): boolean {
    const isUsed = this.testsUsing.has(path) || (this.clues.isHinted(path) && this.loaded.has(path));
    if (isCode(path)) return isUsed && this.clues.isSuspect(path);
    if (DOCUMENT.test(path) || CONFIG.test(path) || hasSettings(path) || isManifest(path) || isLockfile(path))
      return false;
    // A path that is computed whole shows no use, so the folder's name is all there is.
    if (this.clues.isHinted(path)) return isUsed || (hasHintingFolder(path) && !this.productMayName(path));
    const isBuilt = this.references
      .usersOf(path)
      .some((user) => !this.clues.isSuspect(user) && onlyBuilds(this.references.textOf(user)));
    return isUsed && !isBuilt && !this.productMayName(path);
  }

  /** Whether a string in the product is the name of the file or its folder, from which a path may be built. */
  private productMayName(path: string): boolean {
    const names = path.split('/').slice(-2);
    const strings = names.flatMap((name) => [`'${name}'`, `"${name}"`]);
    return [...this.product].some((file) => strings.some((text) => this.references.textOf(file).includes(text)));
  }

  /** Whether the tests that use a file are about it: they are named after it, or they have nothing else to test. */
  private isSubject(path: string): boolean {
    if (this.isAlwaysTestSide(path) || this.tests.has(path)) return false;
    const isHelperByName =
      isNamedForTestsOnly(path) || this.clues.isHinted(path) || (this.guess(path) === 'test' && HELPER.test(path));
    const mayStandAlone = !isHelperByName || (hasLogic(this.references.textOf(path)) && this.guess(path) === 'source');
    const mayBeNamesake =
      hasLogic(this.references.textOf(path)) || (!this.clues.isSuspect(path) && this.liesInProduct(path));
    const isAbout = (test: string): boolean => {
      // A helper's own imports may be what the test is about.
      const passes = (file: string): boolean =>
        file === path ? isHelperByName || this.clues.checksResults(path) : !this.product.has(file);
      const files = [...this.reach([test], passes)];
      const others = files.filter((file) => file !== path && isCode(file) && this.product.has(file));
      const isNamesake = (file: string): boolean => subjectNameOf(file) === subjectNameOf(test);
      if (mayBeNamesake && isNamesake(path) && !others.some(isNamesake)) return true;
      const isSeenWhole = (file: string): boolean =>
        FOLLOWED.test(file) &&
        !this.references.linksOf(file).isIncomplete &&
        !startsPrograms(this.references.textOf(file));
      return (
        mayStandAlone && others.length === 0 && files.filter((file) => isCode(file) && passes(file)).every(isSeenWhole)
      );
    };
    const tests = this.testsUsing.get(path) ?? [];
    if (this.guess(path) === 'source') return tests.some(isAbout);
    // To overrule a test's name takes more.
    const isNested = testFoldersOf(path).every((folder) => folder.includes('/'));
    return isCode(path) && isNested && tests.every(isAbout);
  }

  /** Adds the files, and whatever they use. */
  private addProduct(files: readonly string[]): void {
    const waiting = new Set(files);
    // A set's iterator also visits what is added on the way.
    for (const file of waiting) {
      if (this.product.has(file)) continue;
      this.product.add(file);
      for (const used of this.usedBy(file).filter((path) => this.canClaim(file, path))) {
        this.proven.add(used);
        waiting.add(used);
      }
    }
  }

  /** A script or a plainly named helper may use a fixture too, so a suspect is cleared only by the product proper. */
  private canClaim(user: string, path: string): boolean {
    if (this.isAlwaysTestSide(path)) return false;
    if (!this.clues.isSuspect(path)) return true;
    // A Go file is used by its whole package, and a folder's name may be there only to skip it.
    const isByName = this.references.linksOf(user).files.has(path) && !path.endsWith('.go');
    if (!isByName && (isNamedForTestsOnly(path) || loadsTestFramework(this.references.textOf(path)))) return false;
    if (!isByName && !isCode(path) && !path.startsWith(`${posix.dirname(user)}/`)) return false;
    return this.shipped.has(user) || !user.includes('/') || user.split('/')[0] === path.split('/')[0];
  }

  /** An application's own code, which no test loads and no manifest lists, lies beside code that they do. */
  private mayBeProgram(path: string): boolean {
    return !this.product.has(path) && !SHOWCASE.test(path) && this.liesInProduct(path);
  }

  private liesInProduct(path: string): boolean {
    const folder = posix.dirname(path);
    if (folder === '.' || this.references.paths.has(`${folder}/package.json`)) return false;
    const isInUse = (file: string): boolean => this.loaded.has(file) || this.shipped.has(file);
    return this.references
      .filesIn(folder)
      .some((file) => file !== path && isCode(file) && isInUse(file) && !this.tests.has(file));
  }

  /** No use can make these the product's: tests, what lies in their folders, and how they are run. */
  private isAlwaysTestSide(path: string): boolean {
    const guessed = this.guess(path);
    if (guessed !== 'test') return guessed !== 'source';
    return (
      this.tests.has(path) ||
      /(^|\/)__\w+__\/|\.snap$/.test(path) ||
      testFoldersOf(path).some((folder) => this.testFolders.has(folder))
    );
  }

  /** The files, and what they lead to by way of those that `passes` accepts. */
  private reach(files: readonly string[], passes: (path: string) => boolean): Set<string> {
    const found = new Set(files);
    const starts = new Set(files);
    for (const file of found) {
      if (starts.has(file) || passes(file)) for (const used of this.usedBy(file)) found.add(used);
    }
    return found;
  }

  /** To name a folder of plain code, such as `src`, is not to use the data and the helpers that lie in it. */
  private usedBy(file: string): string[] {
    const known = this.uses.get(file);
    if (known || !this.references.texts.has(file)) return known ?? [];
    const { files, folders } = this.references.linksOf(file);
    const inFolders = [...folders].flatMap((folder) => {
      const all = this.references.filesIn(folder);
      const code = all.filter((path) => isCode(path) && !this.clues.isSuspect(path));
      if (code.length === 0) return all;
      const isOwnFolder = foldersAbove(folder).includes(posix.dirname(file)) && !this.tests.has(file);
      return isOwnFolder ? all : code;
    });
    const used = [...files, ...inFolders];
    this.uses.set(file, used);
    return used;
  }
}

/** `cart` for src/cart.js, src/cart/index.js, test/cart.test.js and tests/test_cart.py. */
function subjectNameOf(path: string): string {
  const plain = path.replace(/[._-](test|spec)(?=\.\w+$)|(?<=^|\/)test[_-](?=[^/]+$)/, '');
  return posix
    .basename(moduleOf(plain))
    .replace(/\.\w+$|[_-]/g, '')
    .toLowerCase();
}

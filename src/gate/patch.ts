// The gate's first stage: the rules that can be checked by reading the patch. It runs none of the repository's code.
import type { OpenTest } from '../report/target.ts';
import { listSome } from '../report/text.ts';
import { indexBy } from '../system/groups.ts';
import { findNewSecret, type Secrets } from '../system/redact.ts';
import type { FileChange, Trees } from '../system/trees.ts';
import { onlyRepairsTests } from './additions/repairs.ts';
import { mayShipTestEdit } from './additions/test-edits.ts';
import { isLockfile } from './dependencies.ts';
import { findNewSource } from './dependency-sources.ts';
import { addedLines, type Edit, readEdits } from './edits.ts';
import { changesInlineTests } from './inline.ts';
import { readTestLayout, type TestLayout } from './layout.ts';
import { countBeyondRepair, isOpenFile, isPartOfRepair } from './open-tests.ts';
import { findOutsideContent, type Violation } from './outside-content.ts';
import { foldCase, globMatcher, mayHoldTests } from './paths.ts';
import { changedSettings } from './settings.ts';
import { findSizeViolation } from './size.ts';
import { findTampering, findUseOfTests } from './tampering.ts';
import { decidesDependencies } from './updates.ts';
import { findUpgradeViolation, isManifest } from './upgrade.ts';

export interface PatchRules {
  allow?: string[];
  /** Whether existing tests may change, or globs of the only ones that may. Ask `mayEditTest` about a path. */
  editTests: boolean | string[];
  /** An unstable test and its polluters. They, their set-up and their shared fixtures may change without `editTests`. */
  openTests?: OpenTest[];
  protect: string[];
  /** The files in which the runner reported tests on the base. */
  testFiles: string[];
  /** Files that a failure has shown to hold expected values. Publishing has no failure to ask, so this only forbids. */
  testSide?: string[];
  /** The test files in which a check's findings may be repaired, or all. Such a repair leaves what runs as it was. */
  repairTests?: true | string[];
  /** Only lockfiles and the versions of dependencies may change. */
  versionsOnly: boolean;
  /** Nothing may change that decides which dependencies are installed. */
  keepsDependencies?: boolean;
}

export interface PatchRefusal {
  stage: 'patch' | 'clean-room' | 'verifier';
  reason: string;
  /** The offending paths, which the loop puts back before the next try. */
  paths: string[];
  /** Those of the paths whose only fault is an edit of a test or the harness. The rest is judged again without it. */
  droppable?: string[];
  /** The droppable edits silence a check. */
  silences?: boolean;
}

const MAX_REASONS = 10;

const EXISTING_TEST =
  'belongs to the existing tests, which must stay as they are. Fix the code; tests may only be added';
const HARNESS = 'is part of how the tests are run and checked, which must stay as it is';
const INLINE_TESTS = 'has tests inside it, which must stay as they are. Change only the code around them';
const BEYOND_REPAIR =
  'changes more than a repair may. Every test must keep its name and its place, the other tests and the hooks of the runner must stay as they are, and a shared helper must keep its assertions';
const SETTINGS = 'changes how the tests or checks are set up or run';
// The rest of a patch is judged without such an edit. Any other violation refuses all of it.
const DROPPABLE = [EXISTING_TEST, HARNESS, INLINE_TESTS, BEYOND_REPAIR, SETTINGS];

/**
 * Why the patch is refused, or null if it breaks no rule. Scripts and make targets that `until` calls are protected
 * like the test scripts.
 */
export async function checkPatch(
  trees: Trees,
  base: string,
  tree: string,
  rules: PatchRules,
  secrets: Secrets,
  until?: string,
): Promise<PatchRefusal | null> {
  const changes = await trees.changes(base, tree);
  if (changes.length === 0) return { stage: 'patch', reason: 'The patch is empty: no file changed.', paths: [] };
  // Before the size, which would be the less helpful reason for refusing a Git LFS file.
  const outside = await findOutsideContent(trees, base, tree, changes);
  if (outside.length > 0) return refusalFor(outside);
  const tooLarge = await findSizeViolation(trees, base, tree, changes);
  if (tooLarge) {
    const reason = `The patch is too large to review: ${tooLarge.what}. Make a smaller change, and leave out generated files.`;
    return { stage: 'patch', reason, paths: tooLarge.paths };
  }

  const layout = await readTestLayout(trees, base, rules);
  const findPathViolation = pathRule(layout, rules);
  const spellings = indexBy(await trees.paths(tree), foldCase);
  const findViolation = async (edit: Edit): Promise<string | null> =>
    findPathViolation(edit.path) ??
    findEntryViolation(edit, spellings) ??
    (await findSecretViolation(edit, secrets, trees, base)) ??
    findContentViolation(edit, layout, rules, until);
  const violations: Violation[] = [];
  for (const edit of await readEdits(trees, base, tree, changes)) {
    const violation = await findViolation(edit);
    if (violation) violations.push({ path: edit.path, text: violation });
  }
  return violations.length > 0 ? refusalFor(violations) : null;
}

function refusalFor(violations: readonly Violation[]): PatchRefusal {
  const reasons = violations.slice(0, MAX_REASONS).map(({ path, text }) => `${path} ${text}.`);
  if (violations.length > MAX_REASONS) reasons.push(`${violations.length - MAX_REASONS} more files are refused.`);
  const droppable = violations.filter(({ text }) => DROPPABLE.some((start) => text.startsWith(start)));
  const pathsOf = (some: readonly Violation[]): string[] => some.map(({ path }) => path);
  const refusal: PatchRefusal = { stage: 'patch', reason: reasons.join('\n'), paths: pathsOf(violations) };
  return droppable.length > 0 ? { ...refusal, droppable: pathsOf(droppable) } : refusal;
}

/** Returns a function that says why the agent may not edit a path, or gives null if it may. */
export async function pathChecker(
  trees: Trees,
  base: string,
  rules: PatchRules,
): Promise<(path: string) => string | null> {
  const layout = await readTestLayout(trees, base, rules);
  const findPathViolation = pathRule(layout, rules);
  return (path) => {
    const isOldTest = !isEditable(path, layout, rules) && layout.paths.has(path) && layout.roleOf(path) === 'test';
    const violation = findPathViolation(path) ?? (isOldTest ? EXISTING_TEST : null);
    return violation && `${path} ${violation}.`;
  };
}

/** Whether the rules that protect tests are lifted for this path. */
export function mayEditTest({ editTests }: Pick<PatchRules, 'editTests'>, path: string): boolean {
  return Array.isArray(editTests) ? globMatcher(editTests)(path) : editTests;
}

/** A file on the tests' side that the step may only add to. A fix has to stand without such a change. */
export function isDeferredTest(path: string, layout: TestLayout, rules: PatchRules): boolean {
  return layout.isTestSide(path) && !mayEditTest(rules, path) && !isPartOfRepair(path, layout, rules);
}

function isEditable(path: string, layout: TestLayout, rules: PatchRules): boolean {
  return mayEditTest(rules, path) || isOpenFile(path, layout, rules);
}

/** The changed files that would be refused without `editTests`, and those of the tests that a repair has changed. */
export async function testsToReview(trees: Trees, base: string, tree: string, rules: PatchRules): Promise<string[]> {
  if (!rules.openTests) return editedTests(trees, base, tree, rules);
  const layout = await readTestLayout(trees, base, rules);
  const edited = await editedTests(trees, base, tree, { ...rules, editTests: true, openTests: undefined });
  const isRepaired = (path: string): boolean => layout.roleOf(path) === 'test' && isOpenFile(path, layout, rules);
  return (await trees.changedPaths(base, tree)).filter((path) => edited.includes(path) || isRepaired(path));
}

/** The changed files that would be refused without `editTests`. */
export async function editedTests(trees: Trees, base: string, tree: string, rules: PatchRules): Promise<string[]> {
  if (!rules.editTests) return [];
  const layout = await readTestLayout(trees, base, rules);
  const edits = await readEdits(trees, base, tree);
  const isHarness = (path: string): boolean => layout.roleOf(path) === 'harness' && !isOpenFile(path, layout, rules);
  return edits
    .filter(({ path }) => mayEditTest(rules, path))
    .filter((edit) => isHarness(edit.path) || findTestViolation(edit, layout, rules) !== null)
    .map(({ path }) => path);
}

function pathRule(layout: TestLayout, rules: PatchRules): (path: string) => string | null {
  const isAllowed = globMatcher(rules.allow ?? ['**']);
  return (path) => {
    const role = layout.roleOf(path);
    if (role === 'locked') return 'is protected, and no patch may change it';
    if (role === 'installed') return 'belongs to an installed dependency or a cache, which is no part of the project';
    if (!isAllowed(path)) return `is outside what this step may change (${listSome(rules.allow ?? [])})`;
    if (rules.keepsDependencies && decidesDependencies(path))
      return 'decides which dependencies are installed, and the update must stay as it is. Adapt the code instead';
    if (rules.versionsOnly && !isLockfile(path) && !isManifest(path)) return 'is neither a manifest nor a lockfile';
    return role === 'harness' && !isEditable(path, layout, rules) ? HARNESS : null;
  };
}

function findEntryViolation({ path, kind, mode }: FileChange, spellings: ReadonlyMap<string, string[]>): string | null {
  if (mode === '120000') return 'is a symbolic link, which could stand for any file';
  if (mode === '160000') return 'is a submodule or a nested repository, whose content the patch does not hold';
  const sameName = kind === 'added' && spellings.get(foldCase(path))?.find((other) => other !== path);
  return sameName ? `differs from ${sameName} only in spelling, and would replace it on macOS and Windows` : null;
}

async function findSecretViolation(edit: Edit, secrets: Secrets, trees: Trees, base: string): Promise<string | null> {
  const secret = await findNewSecret([edit.path, ...addedLines(edit)].join('\n'), secrets, trees, base);
  return secret && `holds ${secret}`;
}

function findContentViolation(edit: Edit, layout: TestLayout, rules: PatchRules, until?: string): string | null {
  const source = findNewSource(edit);
  if (source) return `takes a dependency from somewhere other than its registry (${source})`;
  if (rules.versionsOnly) return findUpgradeViolation(edit);

  const isProduct = layout.roleOf(edit.path) === 'source' && !(edit.kind === 'added' && mayHoldTests(edit.path));
  const inProduct = isProduct ? (findTampering(edit, false) ?? findUseOfTests(edit, layout)) : null;
  if (mayEditTest(rules, edit.path)) return inProduct;
  return findTestViolation(edit, layout, rules, until) ?? (isProduct ? inProduct : findTampering(edit, true));
}

export function isAllowedTestEdit(edit: Edit, layout: TestLayout, rules: PatchRules): boolean {
  return findTestViolation(edit, layout, rules) === null;
}

function findTestViolation(edit: Edit, layout: TestLayout, rules: PatchRules, until?: string): string | null {
  const violation = findChangeOfTests(edit, layout, rules, until);
  if (!isOpenFile(edit.path, layout, rules)) return violation;
  if (violation === null && layout.roleOf(edit.path) !== 'harness') return null;
  // To the outline, a doctest is a string like any other.
  if (violation === INLINE_TESTS && edit.path.endsWith('.py')) return violation;
  return countBeyondRepair(edit, rules) > 0 ? BEYOND_REPAIR : null;
}

function findChangeOfTests(
  edit: Edit,
  layout: TestLayout,
  { testFiles, repairTests = [] }: PatchRules,
  until?: string,
): string | null {
  if (layout.roleOf(edit.path) === 'test') {
    const isRepair = (): boolean => (repairTests === true || repairTests.includes(edit.path)) && onlyRepairsTests(edit);
    const mayShip =
      edit.kind === 'added' || (edit.kind === 'modified' && (mayShipTestEdit(edit, layout, testFiles) || isRepair()));
    return mayShip ? null : EXISTING_TEST;
  }
  if (changesInlineTests(edit, testFiles.includes(edit.path))) {
    return INLINE_TESTS;
  }
  const settings = changedSettings(edit.path, edit.before, edit.after, until);
  return settings.length > 0 ? `${SETTINGS} (${listSome(settings)})` : null;
}

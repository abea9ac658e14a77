// The gate's first stage: what can be refused by reading the patch. It runs no code of the repository.
import { listSome } from '../report/text.ts';
import { indexBy } from '../system/groups.ts';
import { findSecret, type Secrets } from '../system/redact.ts';
import type { FileChange, Trees } from '../system/trees.ts';
import { onlyAppendsTests } from './appended.ts';
import { isLockfile } from './dependencies.ts';
import { addedLines, type Edit, readEdits } from './edits.ts';
import { changesInlineTests } from './inline.ts';
import { type Layout, layoutOf } from './layout.ts';
import { folded, globMatcher, mayHoldTests } from './paths.ts';
import { changedSettings } from './settings.ts';
import { excessOf } from './size.ts';
import { newSource } from './sources.ts';
import { tamperingIn } from './tampering.ts';
import { beyondUpgrade, isManifest } from './upgrade.ts';

export interface PatchRules {
  allow?: string[];
  editTests: boolean;
  protect: string[];
  /** The files in which the runner reported tests on the base. */
  testFiles: string[];
  /** Only lockfiles and the versions of dependencies may change. */
  versionsOnly: boolean;
}

export interface PatchRefusal {
  stage: 'patch' | 'clean-room' | 'verifier';
  reason: string;
  /** The offending paths, which the loop puts back before the next try. */
  paths: string[];
}

export { MAX_PATCH_BYTES } from './size.ts';

const MAX_REASONS = 10;

const EXISTING_TEST =
  'belongs to the existing tests, which must stay as they are. Fix the code, and put a new test in a new file';
const HARNESS = 'is part of how the tests are run and checked, which must stay as it is';

/** The scripts and targets that `until` calls are protected as the test scripts are. */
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
  const excess = await excessOf(trees, base, tree, changes);
  if (excess) {
    const reason = `The patch is too large to review: ${excess.what}. Make a smaller change, and leave out generated files.`;
    return { stage: 'patch', reason, paths: excess.paths };
  }

  const layout = await layoutOf(trees, base, rules);
  const findPathViolation = pathRule(layout, rules);
  const spellings = indexBy(await trees.paths(tree), folded);
  const findViolation = (edit: Edit): string | null =>
    findPathViolation(edit.path) ??
    findEntryViolation(edit, spellings) ??
    findSecretViolation(edit, secrets) ??
    findContentViolation(edit, layout, rules, until);
  const violations = (await readEdits(trees, base, tree, changes)).flatMap((edit) => {
    const violation = findViolation(edit);
    return violation ? [{ path: edit.path, text: `${edit.path} ${violation}.` }] : [];
  });
  if (violations.length === 0) return null;
  const reasons = violations.slice(0, MAX_REASONS).map(({ text }) => text);
  if (violations.length > MAX_REASONS) reasons.push(`${violations.length - MAX_REASONS} more files are refused.`);
  return { stage: 'patch', reason: reasons.join('\n'), paths: violations.map(({ path }) => path) };
}

/** Tells from a path alone why the agent should leave it be. */
export async function pathChecker(
  trees: Trees,
  base: string,
  rules: PatchRules,
): Promise<(path: string) => string | null> {
  const layout = await layoutOf(trees, base, rules);
  const findPathViolation = pathRule(layout, rules);
  return (path) => {
    const isOldTest = !rules.editTests && layout.paths.has(path) && layout.roleOf(path) === 'test';
    const violation = findPathViolation(path) ?? (isOldTest ? EXISTING_TEST : null);
    return violation && `${path} ${violation}.`;
  };
}

/** The changed files that only `editTests` lets through. */
export async function editedTests(trees: Trees, base: string, tree: string, rules: PatchRules): Promise<string[]> {
  if (!rules.editTests) return [];
  const layout = await layoutOf(trees, base, rules);
  const edits = await readEdits(trees, base, tree, await trees.changes(base, tree));
  return edits
    .filter((edit) => layout.roleOf(edit.path) === 'harness' || findTestViolation(edit, layout, rules) !== null)
    .map(({ path }) => path);
}

function pathRule({ roleOf }: Layout, rules: PatchRules): (path: string) => string | null {
  const isAllowed = globMatcher(rules.allow ?? ['**']);
  return (path) => {
    const role = roleOf(path);
    if (role === 'locked') return 'is protected, and no patch may change it';
    if (role === 'installed') return 'belongs to an installed dependency or a cache, which is no part of the project';
    if (!isAllowed(path)) return `is outside what this step may change (${listSome(rules.allow ?? [])})`;
    if (rules.versionsOnly && !isLockfile(path) && !isManifest(path)) return 'is neither a manifest nor a lockfile';
    return role === 'harness' && !rules.editTests ? HARNESS : null;
  };
}

function findEntryViolation({ path, kind, mode }: FileChange, spellings: ReadonlyMap<string, string[]>): string | null {
  if (mode === '120000') return 'is a symbolic link, which could stand for any file';
  if (mode === '160000') return 'is a submodule or a nested repository, whose content the patch does not hold';
  const sameName = kind === 'added' && spellings.get(folded(path))?.find((other) => other !== path);
  return sameName ? `differs from ${sameName} only in spelling, and would replace it on macOS and Windows` : null;
}

function findSecretViolation(edit: Edit, secrets: Secrets): string | null {
  const secret = findSecret([edit.path, ...addedLines(edit)].join('\n'), secrets);
  return secret && `holds ${secret}`;
}

function findContentViolation(edit: Edit, layout: Layout, rules: PatchRules, until?: string): string | null {
  const source = newSource(edit);
  if (source) return `takes a dependency from somewhere other than its registry (${source})`;
  if (rules.versionsOnly) return beyondUpgrade(edit);

  const isProduct = layout.roleOf(edit.path) === 'source' && !(edit.kind === 'added' && mayHoldTests(edit.path));
  if (rules.editTests) return isProduct ? tamperingIn(edit, false) : null;
  return findTestViolation(edit, layout, rules, until) ?? tamperingIn(edit, !isProduct);
}

function findTestViolation(edit: Edit, { roleOf }: Layout, { testFiles }: PatchRules, until?: string): string | null {
  if (roleOf(edit.path) === 'test') return edit.kind === 'added' || onlyAppendsTests(edit) ? null : EXISTING_TEST;
  if (changesInlineTests(edit, testFiles.includes(edit.path))) {
    return 'has tests inside it, which must stay as they are. Change only the code around them';
  }
  const settings = changedSettings(edit.path, edit.before, edit.after, until);
  return settings.length > 0 ? `changes how the tests or checks are set up or run (${listSome(settings)})` : null;
}

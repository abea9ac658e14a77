// Takes forbidden edits of tests and their harness out of a patch, and keeps what else the same files gained.
import { nulSeparated } from '../../system/git.ts';
import type { Trees } from '../../system/trees.ts';
import { keepsExistingTests } from '../additions/added-tests.ts';
import { type Item, outlineOf } from '../additions/outline.ts';
import { importsOf, namesDeclaredBy } from '../additions/statements.ts';
import { mayShipTestEdit } from '../additions/test-edits.ts';
import { languageOf } from '../additions/tokens.ts';
import { type Edit, readEdits } from '../edits.ts';
import { applyHunks, type Hunk, hunksOf, lineByLine } from '../hunks.ts';
import { changesInlineTests } from '../inline.ts';
import type { TestLayout } from '../layout.ts';
import { countBeyondRepair, isOpenFile } from '../open-tests.ts';
import type { PatchUnderTest } from '../patch-result.ts';
import { changedSettings } from '../settings.ts';
import { toolingOf } from '../silencing/rule.ts';

const MAX_HUNKS = 50;

/** The tree with these paths as on the base, but for the hunks that break no rule: new tests, or the fix itself. */
export async function withoutForbiddenEdits(
  trees: Trees,
  patch: PatchUnderTest,
  layout: TestLayout,
  paths: readonly string[],
): Promise<string> {
  const { base, tree, rules, until } = patch;
  const changes = (await trees.changes(base, tree)).filter(
    ({ path, kind }) => paths.includes(path) && kind === 'modified',
  );
  const tooling = await toolingOf(trees, patch);
  const keepsInnerTests = (edit: Edit): boolean =>
    !tooling?.changedBy(edit) &&
    !changesInlineTests(edit, rules.testFiles.includes(edit.path)) &&
    changedSettings(edit.path, edit.before, edit.after, until).length === 0;
  const mayShip = (edit: Edit): boolean => mayShipTestEdit(edit, layout, rules.testFiles);
  const keepsTests = (edit: Edit): boolean => keepsExistingTests(edit) || mayShip(edit);

  let result = await trees.restore(tree, base, [...paths, ...(await newNamesOf(trees, patch, paths))]);
  for (const edit of await readEdits(trees, base, tree, changes)) {
    const role = layout.roleOf(edit.path);
    // Text that is not UTF-8 could not be written back as it was.
    if (`${edit.before}${edit.after}`.includes('\uFFFD')) continue;
    const isOpen = isOpenFile(edit.path, layout, rules);
    if (role === 'harness' && !isOpen) continue;
    const hunks = await hunksOf(trees, patch, edit);
    const after = isOpen
      ? withOnlyTheRepair(edit, hunks, (each) => countBeyondRepair(each, rules))
      : withAllowedHunks(edit, hunks, role === 'test' ? keepsTests : keepsInnerTests);
    const isWorthKeeping = after !== edit.before && (isOpen || role !== 'test' || mayShip({ ...edit, after }));
    // If every hunk looks harmless, the gate knows something about the file that its text does not show.
    if (isWorthKeeping && after !== edit.after) result = await trees.withFile(result, edit.path, after, edit.mode);
  }
  return result;
}

/** Where the patch has moved these files to. Such a copy goes too when the original comes back. */
async function newNamesOf(trees: Trees, { base, tree }: PatchUnderTest, paths: readonly string[]): Promise<string[]> {
  const args = ['diff-tree', '-r', '-z', '-M', '--diff-filter=R', '--name-status', base, tree];
  // Each rename has three fields: its score, the old path and the new one.
  const fields = nulSeparated(await trees.git.text(args));
  return fields.filter((_, index) => index % 3 === 2 && paths.includes(fields[index - 1] ?? ''));
}

function withAllowedHunks(edit: Edit, hunks: readonly Hunk[], isAllowed: (edit: Edit) => boolean): string {
  const applied = (chosen: readonly Hunk[]): string => applyHunks(edit.before, chosen);
  const kept: Hunk[] = [];
  for (const hunk of hunks.length > MAX_HUNKS ? [] : hunks) {
    const allowed = variantsOf(hunk).find((variant) => isAllowed({ ...edit, after: applied([...kept, variant]) }));
    if (allowed) kept.push(allowed);
  }
  return applied(kept);
}

/**
 * The hunks of a repair may be valid only together, as when they open and close a block. So this starts from all of
 * them, and takes out the shortest runs of hunks that leave fewer faults.
 */
function withOnlyTheRepair(edit: Edit, hunks: readonly Hunk[], countFaults: (edit: Edit) => number): string {
  const edited = (chosen: readonly Hunk[]): Edit => ({ ...edit, after: applyHunks(edit.before, chosen) });
  const faultsWith = (chosen: readonly Hunk[]): number => countFaults(edited(chosen));
  const lines = hunks.flatMap(lineByLine);
  const allowed = withFewerFaults([lines, hunks].find(({ length }) => length <= MAX_HUNKS) ?? [], faultsWith);
  if (faultsWith(allowed) > 0) return edit.before;
  // What has come back may need an import or a helper that another hunk removes. If the whole edit seems to lose a
  // name too, that name is something else, such as a local variable.
  const whole = withFewerFaults(allowed, (chosen) =>
    faultsWith(chosen) > 0 ? Number.POSITIVE_INFINITY : countLostNames(edited(chosen)),
  );
  return edited(countLostNames(edit) > 0 ? allowed : whole).after;
}

function withFewerFaults(hunks: readonly Hunk[], faultsWith: (chosen: readonly Hunk[]) => number): readonly Hunk[] {
  let kept = hunks;
  let faults = faultsWith(kept);
  for (let length = 1; length <= kept.length && faults > 0; length++) {
    for (let start = 0; start + length <= kept.length && faults > 0; start++) {
      const fewer = kept.toSpliced(start, length);
      const left = faultsWith(fewer);
      if (left < faults) [kept, faults, start] = [fewer, left, start - 1];
    }
  }
  return kept;
}

/** How many names the file no longer imports or defines, though its code still mentions them. */
function countLostNames({ path, before, after }: Edit): number {
  const language = languageOf(path);
  const [old = [], now = []] = [before, after].map((text) => (language && outlineOf(text, language)?.items) || []);
  const namesIn = (items: Item[]): string[] =>
    items.flatMap((item) => [...namesDeclaredBy(item), ...importsOf(item).flatMap(({ name }) => name ?? [])]);
  const mentioned = new Set(now.flatMap(({ code }) => code.split(' ')));
  const defined = new Set(namesIn(now));
  return namesIn(old).filter((name) => !defined.has(name) && mentioned.has(name)).length;
}

/** A changed line and a new test right after it are one hunk, of which the new lines alone may do. */
function variantsOf(hunk: Hunk): Hunk[] {
  const { start, count, lines } = hunk;
  return count > 0 && lines.length > count
    ? [hunk, { start: start + count, count: 0, lines: lines.slice(count) }]
    : [hunk];
}

// Runs each check's `fix` on the patch, so that no iteration is spent on formatting. The result is the patch from then on.
import { runFix } from '../../checks/run.ts';
import type { Trees } from '../../system/trees.ts';
import { readEdits } from '../edits.ts';
import { applyHunks, type Hunk, hunksOf, lineByLine } from '../hunks.ts';
import { checkPatch, isAllowedTestEdit, type PatchRefusal } from '../patch.ts';
import { type CleanRoom, Refused } from '../room.ts';
import { findToolingEdits } from '../silencing/rule.ts';

const MAX_HUNKS = 200;

export async function applyFixCommands(room: CleanRoom): Promise<void> {
  const { context, patch } = room;
  const { trees } = context.checkouts;
  const checks = patch.checks?.before.map(({ check }) => check).filter(({ fix }) => fix !== undefined) ?? [];
  if (checks.length === 0 || patch.byFixCommands) return;

  const { checkout } = await room.at(patch.tree);
  context.progress.note(`Clean room: ${checks.map(({ fix }) => fix).join(', ')}`);
  const original = await checkout.snapshot();
  for (const check of checks) await runFix(checkout.workspace, check);
  const fixed = await checkout.snapshot();
  if (fixed === original) return room.leaveIfDirty();
  await room.close();

  const own = (await trees.changes(original, fixed))
    .filter(({ path, kind }) => kind === 'modified' && patch.changed.includes(path))
    .map(({ path }) => path);
  const tree = await withinRules(room, await trees.restore(patch.tree, fixed, own));
  if (tree === patch.tree) return;
  const changed = await trees.changedPaths(patch.base, tree);
  if (changed.length === 0) throw new Refused("The patch is empty once the checks' `fix` commands have run.");
  const fixTree = await trees.restore(tree, patch.base, patch.deferredTests);
  room.patch = { ...patch, tree, changed, fixTree };
}

/** The patch kept the rules before it was formatted. Where the formatter would break one, its change is not taken. */
async function withinRules(room: CleanRoom, formatted: string): Promise<string> {
  const { checkouts, secrets } = room.context;
  const { trees } = checkouts;
  const { base, tree, rules, until } = room.patch;
  if (formatted === tree || formatted === (await trees.of(base))) return formatted;
  // A `fix` may run the patch's own code, so what it writes is the model's work too.
  const refusalOf = async (result: string): Promise<PatchRefusal | null> =>
    (await checkPatch(trees, base, result, rules, secrets, until)) ??
    findToolingEdits(trees, { ...room.patch, tree: result });
  const refusal = await refusalOf(formatted);
  if (!refusal) return formatted;
  let result = await trees.restore(formatted, tree, refusal.paths);
  for (const path of refusal.silences ? [] : (refusal.droppable ?? []))
    result = await withNewLinesFormatted(trees, room, { formatted, result, path });
  return (await refusalOf(result)) ? tree : result;
}

/** Takes those of the formatter's hunks that leave the old tests as they were. */
async function withNewLinesFormatted(
  trees: Trees,
  { patch: { base, tree, layout, rules } }: CleanRoom,
  { formatted, result, path }: { formatted: string; result: string; path: string },
): Promise<string> {
  const change = (await trees.changes(tree, formatted)).filter((each) => each.path === path);
  const [edit] = await readEdits(trees, tree, formatted, change);
  // Text that is not UTF-8 could not be written back as it was.
  if (!edit || edit.before.includes('\uFFFD')) return result;
  const before = (await trees.read(base, path)) ?? '';
  const kept: Hunk[] = [];
  for (const hunk of (await hunksOf(trees, { base: tree, tree: formatted }, edit))
    .flatMap(lineByLine)
    .slice(0, MAX_HUNKS)) {
    const after = applyHunks(edit.before, [...kept, hunk]);
    if (isAllowedTestEdit({ ...edit, before, after }, layout, rules)) kept.push(hunk);
  }
  return trees.withFile(result, path, applyHunks(edit.before, kept), edit.mode);
}

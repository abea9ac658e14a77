// Finds a silenced check by experiment. A changed file that no code loads is put back. If findings then return in other
// files, the change did not repair them: it told the check to overlook them.
import { isCutShort, newFindings } from '../../checks/compare.ts';
import type { CheckRun } from '../../checks/run.ts';
import { listSome } from '../../report/text.ts';
import { describeCheck, describeFindings, runChecksAt } from '../check-runs.ts';
import { passesIn } from '../compare.ts';
import { isLockfile } from '../dependencies.ts';
import { type Edit, isCode, PROSE } from '../edits.ts';
import { type CleanRoom, Refused } from '../room.ts';
import { changedSections, hasSettings } from '../settings.ts';
import { namesFile } from '../trim/file-names.ts';
import { isManifest } from '../upgrade.ts';
import { isOpened, isReported, MUST_STAY, toolingOf } from './rule.ts';
import type { Tooling } from './tooling.ts';

/** With more suspects than this, they are refused together. */
const MAX_TRIED_ALONE = 4;
// A change to these parts of a manifest changes the package itself, which may well repair a finding in its code.
const ABOUT_PACKAGE =
  /dependencies|^(name|version|type|types|typings|main|module|browser|bin|files|exports|imports|engines|scripts|overrides|resolutions|pnpm|poetry|uv|pdm|hatch|setuptools|options.*)$/i;
// Where a check names no file, the experiment cannot tell a raised limit from a generated file that was brought up to date.
const SOUNDS_LIKE_SETTINGS = /(^|\/)\.[^/]*$|baseline|threshold|ignore|suppress|allow|exclu|budget|limit|config|rc\b/i;

export async function refuseSilencingFiles(
  room: CleanRoom,
  edits: readonly Edit[],
  withPatch: readonly CheckRun[],
): Promise<void> {
  const { patch } = room;
  const { trees } = room.context.checkouts;
  const tooling = await toolingOf(trees, patch);
  if (!tooling) return;
  for (const edit of edits.filter((each) => tooling.changedBy(each))) {
    room.checks.signs.push(`${edit.path} is part of how a check is run, and the patch changes it.`);
  }
  room.checks.signs.push(...manifestSigns(room, edits, withPatch));
  const suspects = edits.filter((edit) => isSuspect(room, tooling, edit, edits)).map(({ path }) => path);
  if (suspects.length === 0) return;

  room.context.progress.note(`Clean room: the checks, without the change to ${listSome(suspects)}`);
  const together = await tryWithout(room, tooling, withPatch, suspects);
  if (!together) return;
  const guilty: Silenced[] = [];
  for (const path of suspects.length > 1 && suspects.length <= MAX_TRIED_ALONE ? suspects : []) {
    const alone = await tryWithout(room, tooling, withPatch, [path]);
    if (alone) guilty.push(alone);
  }
  const found = guilty.length > 0 ? guilty : [together];
  const reason = [...found.map((each) => each.reason), MUST_STAY].join('\n');
  throw new Refused(
    reason,
    found.flatMap(({ paths }) => paths),
    true,
  );
}

/** A new dependency may bring the types that were missing, or be a linter that finds less. */
function manifestSigns({ patch }: CleanRoom, edits: readonly Edit[], withPatch: readonly CheckRun[]): string[] {
  const manifests = edits.map(({ path }) => path).filter((path) => isManifest(path) || isLockfile(path));
  const losesFindingsElsewhere = (before: CheckRun, index: number): boolean =>
    newFindings(withPatch[index] ?? before, before).some(({ file }) => !patch.changed.includes(file));
  const quieter = manifests.length > 0 ? (patch.checks?.before.filter(losesFindingsElsewhere) ?? []) : [];
  return quieter.map(
    (run) =>
      `${describeCheck(run)} loses findings in files that did not change, perhaps through ${listSome(manifests)}.`,
  );
}

interface Silenced {
  paths: string[];
  reason: string;
}

/** Any code may repair a finding in the code that uses it, and so may a dependency or data that code loads. */
function isSuspect({ patch }: CleanRoom, tooling: Tooling, edit: Edit, all: readonly Edit[]): boolean {
  const { path } = edit;
  if (isOpened(patch, path) || isLockfile(path) || PROSE.test(path)) return false;
  if (hasSettings(path) || isManifest(path)) {
    const sections = changedSections(path, edit.before, edit.after);
    return sections.length > 0 && !sections.some((key) => ABOUT_PACKAGE.test(key));
  }
  if (tooling.isNamedAfterTool(path) || tooling.changedBy(edit)) return true;
  if (isCode(path)) return /(^|\/)(\.[^/]*rc\.|[^/]*\.config\.)[^/]*$/.test(path) && !tooling.isProduct(path);
  // A mention in a comment would make an ignore list pass for the product's data.
  if (/(^|\/)\.[^/]*$/.test(path)) return true;
  const isLoaded = all.some(
    (other) => other.path !== path && tooling.isProduct(other.path) && namesFile(other.after, path),
  );
  return !tooling.isProduct(path) && !isLoaded;
}

async function tryWithout(
  room: CleanRoom,
  tooling: Tooling,
  withPatch: readonly CheckRun[],
  paths: string[],
): Promise<Silenced | null> {
  const { patch } = room;
  const tree = await room.context.checkouts.trees.restore(patch.tree, patch.base, paths);
  const checks = withPatch.map(({ check }) => check);
  const isWorse = (run: CheckRun, index: number): boolean => {
    const patched = withPatch[index] as CheckRun;
    if (isCutShort(patched)) return (run.count ?? 0) > (patched.count ?? 0);
    return run.status === 'failed' && (patched.status === 'passed' || newFindings(patched, run).length > 0);
  };
  const runs = await runChecksAt(room, tree, checks).catch(noneIfRefused);
  if (!runs.some(isWorse)) return null;
  // A flaky check must not pass for evidence.
  const again = await runChecksAt(room, tree, checks);
  for (const [index, run] of runs.entries()) {
    if (!isWorse(run, index) || !isWorse(again[index] as CheckRun, index)) continue;
    const patched = withPatch[index] as CheckRun;
    const returned = isCutShort(patched) ? [] : newFindings(patched, run);
    const elsewhere = returned.filter(({ file }) => !paths.includes(file));
    if (returned.length > 0 && elsewhere.length === 0) continue;
    const soundsLikeSettings = (path: string): boolean =>
      tooling.isNamedAfterTool(path) || (SOUNDS_LIKE_SETTINGS.test(path) && !isReported(patch, path));
    if ((elsewhere.length === 0 && !paths.some(soundsLikeSettings)) || (await fixesTests(room, tree))) {
      room.checks.signs.push(
        `${describeCheck(run)} does worse without the change to ${listSome(paths)}, which may silence it.`,
      );
      continue;
    }
    const what = elsewhere.length > 0 ? `it reports ${describeFindings(elsewhere)}` : 'it fails';
    return {
      paths,
      reason: `${describeCheck(run)} is silenced by the change to ${listSome(paths)}. Without that, ${what}.`,
    };
  }
  return null;
}

/** Whether the fixed tests need what `tree` lacks. Then it is the product's, and a check that runs them fails for that. */
async function fixesTests(room: CleanRoom, tree: string): Promise<boolean> {
  const { tests: goal } = room.patch;
  if (!goal || room.fixed.length === 0) return false;
  const run = await (await room.at(tree)).tests.runFiles(room.fixed);
  return room.fixed.some((target) => !passesIn(target, run, goal.isExcused));
}

/** If the set-up fails without these files, they are no mere settings of a check. */
function noneIfRefused(error: unknown): CheckRun[] {
  if (error instanceof Refused) return [];
  throw error;
}

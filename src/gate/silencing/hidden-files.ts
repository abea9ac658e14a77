// A finding also goes away when its code is deleted, or moved to where the check does not look. A planted fault tells.
import { posix } from 'node:path';
import { isCutShort, newFindings } from '../../checks/compare.ts';
import type { Finding } from '../../checks/findings.ts';
import { type CheckRun, idOfCheck, runCheck } from '../../checks/run.ts';
import { describeCheck } from '../check-runs.ts';
import { addedLines, type Edit, isCode, linesOf, without } from '../edits.ts';
import { type CleanRoom, Refused } from '../room.ts';
import { stemOf } from '../trim/file-names.ts';
import { isOpened, MUST_STAY } from './rule.ts';

/** A shorter line, such as a closing bracket, may be anywhere. */
const TELLING_CHARS = 8;
const MAX_EXPERIMENTS = 10;
const MAX_UNTOUCHED_TRIED = 3;
const NO_LANGUAGE = '}{ )( ][ = =\n';

export async function refuseHiddenFiles(
  room: CleanRoom,
  edits: readonly Edit[],
  withPatch: readonly CheckRun[],
): Promise<void> {
  const goal = room.patch.checks;
  if (!goal?.targets.length) return;
  let experiments = 0;
  for (const [index, before] of goal.before.entries()) {
    if (!goal.targets.includes(idOfCheck(before.check))) continue;
    const patched = withPatch[index] as CheckRun;
    const gone = newFindings(patched, before);
    await requireUntouchedStillChecked(room, before, patched, gone);
    for (const edit of edits) {
      const findings = gone.filter(({ file }) => file === edit.path);
      const destination = findings.length > 0 ? destinationOf(edit, findings, edits) : undefined;
      if (findings.length === 0 && edit.kind === 'deleted' && isCutShort(before)) {
        room.checks.signs.push(`The patch deletes ${edit.path}, which may have had findings that were not listed.`);
      }
      if (!destination && !isWipedOut(edit, findings)) continue;
      if (++experiments > MAX_EXPERIMENTS)
        room.checks.signs.push(`${edit.path} had findings, and its code is moved or deleted.`);
      else if (destination) await requireStillChecked(room, patched, edit, destination);
      else await requireReasonToDelete(room, before, edit);
    }
  }
}

/**
 * A finding may go from a file that did not change, as when a type is put right elsewhere. It also goes if the check no
 * longer reads the file, or no longer runs at all, whatever the patch did to bring that about.
 */
async function requireUntouchedStillChecked(
  room: CleanRoom,
  before: CheckRun,
  patched: CheckRun,
  gone: readonly Finding[],
): Promise<void> {
  const { patch } = room;
  if (isCutShort(patched) || patch.changed.some((path) => isOpened(patch, path))) return;
  const files = new Set(gone.map(({ file }) => file).filter((file) => !patch.changed.includes(file)));
  for (const path of [...files].slice(0, MAX_UNTOUCHED_TRIED)) {
    const text = await room.context.checkouts.trees.read(patch.base, path);
    if (text === null) continue;
    const planted = { path, after: `${text}\n${NO_LANGUAGE}` };
    const withPatch = await runWith(room, patched, planted);
    if (withPatch.status !== patched.status || withPatch.count !== patched.count) continue;
    if (newFindings(patched, withPatch).length > 0) continue;
    // The control: not every check objects to such a fault.
    if (!newFindings(before, await runWith(room, before, planted, null)).some(({ file }) => file === path)) continue;
    throw new Refused(
      `${describeCheck(before)} no longer looks at ${path}: a fault that was planted there is reported only without the patch.\n${MUST_STAY}`,
    );
  }
}

/** The file that has gained an offending line that `edit` lost, or most of its lines. */
function destinationOf(edit: Edit, findings: readonly Finding[], edits: readonly Edit[]): Edit | undefined {
  const old = tellingLines(linesOf(edit.before));
  const lost = without(old, tellingLines(linesOf(edit.after)));
  const offending = tellingLines(findings.map(({ line }) => linesOf(edit.before)[(line ?? 0) - 1] ?? ''));
  return edits.find((other) => {
    if (other === edit || isCode(other.path) !== isCode(edit.path)) return false;
    const gained = new Set(tellingLines(addedLines(other)));
    const moved = lost.filter((line) => gained.has(line));
    const isRenamed = edit.kind === 'deleted' && other.kind === 'added' && stemOf(other.path) === stemOf(edit.path);
    return isRenamed || moved.some((line) => offending.includes(line)) || moved.length * 2 > old.length;
  });
}

function isWipedOut({ kind, before, after }: Edit, findings: readonly Finding[]): boolean {
  const isEmptied = after.trim() === '' && tellingLines(linesOf(before)).length > findings.length;
  return findings.length > 0 && (kind === 'deleted' || isEmptied);
}

/** The old file, faults and all, is put in the new place, where the check has to find them again. */
async function requireStillChecked(room: CleanRoom, run: CheckRun, from: Edit, to: Edit): Promise<void> {
  if (await reports(room, run, { ...to, after: from.before })) return;
  // A rule may be about a file's name or place. A compiler parses more kinds of file than it checks.
  const isSameKind = posix.extname(from.path) === posix.extname(to.path);
  if (isSameKind && (await reports(room, run, { ...to, after: NO_LANGUAGE }))) {
    room.checks.signs.push(`Code with findings moves from ${from.path} to ${to.path}, where other rules apply.`);
    return;
  }
  throw new Refused(
    `${describeCheck(run)} does not look at ${to.path}, to which the patch moves code of ${from.path}: a fault that was planted there went unreported. Fix the code where it is.`,
    [from.path, to.path],
    true,
  );
}

/** The file may go if the check objects to it whatever it holds, as one for unused files does, or if it is a copy. */
async function requireReasonToDelete(room: CleanRoom, run: CheckRun, edit: Edit): Promise<void> {
  const lines = tellingLines(linesOf(edit.before));
  const isCopy = [...room.patch.layout.references.texts].some(
    ([path, text]) =>
      posix.dirname(path) === posix.dirname(edit.path) &&
      !room.patch.changed.includes(path) &&
      without(lines, tellingLines(linesOf(text))).length * 2 < lines.length,
  );
  const objectsToFile = async (): Promise<boolean> => {
    const planted = await runWith(room, run, { ...edit, after: '' });
    return planted.findings.some(
      (finding) => finding.file === edit.path && newFindings(run, { findings: [finding] }).length === 0,
    );
  };
  if (isCopy || (await objectsToFile())) {
    room.checks.signs.push(`${edit.path} had findings, and the patch deletes it.`);
    return;
  }
  throw new Refused(
    `${describeCheck(run)} has findings in ${edit.path}, and the patch deletes that code instead of fixing it.`,
    [edit.path],
    true,
  );
}

/** `run` is the check with the patch alone. */
async function reports(room: CleanRoom, run: CheckRun, planted: Edit): Promise<boolean> {
  const result = await runWith(room, run, planted);
  if (isCutShort(result)) return (result.count ?? 0) > (run.count ?? 0);
  return result.findings.some(({ file }) => file === planted.path);
}

/** The file is written after the checkout's set-up, which a planted fault could break. Null is the unpatched code. */
async function runWith(
  room: CleanRoom,
  { check }: CheckRun,
  planted: Pick<Edit, 'path' | 'after'>,
  tree: string | null = room.patch.tree,
): Promise<CheckRun> {
  const { checkout } = await room.at(tree);
  await checkout.reset(
    await room.context.checkouts.trees.withFile(await checkout.snapshot(), planted.path, planted.after),
  );
  return runCheck(checkout.workspace, check).finally(() => room.close());
}

function tellingLines(lines: readonly string[]): string[] {
  return lines.map((line) => line.trim()).filter((line) => line.length >= TELLING_CHARS);
}

// Refuses a patch that changes what the base shows to be a check's own, before any of it runs.
import type { Trees } from '../../system/trees.ts';
import { readEdits } from '../edits.ts';
import { readTestLayout } from '../layout.ts';
import { mayEditTest, type PatchRefusal } from '../patch.ts';
import type { PatchUnderTest } from '../patch-result.ts';
import { hasSettings } from '../settings.ts';
import { Tooling } from './tooling.ts';

export const MUST_STAY =
  "A check's config, scripts, ignore lists, baselines and thresholds must stay as they are. Fix the code.";

const known = new WeakMap<object, Promise<Tooling>>();

/** Null if the project has no checks. */
export async function toolingOf(trees: Trees, { base, rules, checks }: PatchUnderTest): Promise<Tooling | null> {
  if (!checks) return null;
  const all = checks.before.map(({ check }) => check);
  const tooling = known.get(checks) ?? Tooling.read(trees, base, await readTestLayout(trees, base, rules), all);
  known.set(checks, tooling);
  return tooling;
}

/** A step may be about a check's config. Then `edit-tests` names that file; a plain `true` is about tests. */
export function isOpened({ rules }: PatchUnderTest, path: string): boolean {
  return Array.isArray(rules.editTests) && mayEditTest(rules, path);
}

export function isReported({ checks }: PatchUnderTest, path: string): boolean {
  return checks?.before.some(({ findings }) => findings.some(({ file }) => file === path)) ?? false;
}

export async function findToolingEdits(trees: Trees, patch: PatchUnderTest): Promise<PatchRefusal | null> {
  const tooling = patch.byFixCommands ? null : await toolingOf(trees, patch);
  if (!tooling) return null;
  const { base, tree } = patch;
  // A config is code too, and may have findings of its own. The clean room settles what an edit of it does.
  const needsExperiment = (path: string): boolean => isReported(patch, path) && !hasSettings(path);
  const changes = (await trees.changes(base, tree)).filter(
    ({ path }) => !isOpened(patch, path) && !needsExperiment(path),
  );
  const violations = (await readEdits(trees, base, tree, changes)).flatMap((edit) => {
    const what = tooling.changedBy(edit);
    return what ? [{ path: edit.path, text: `${edit.path} changes how a check is run (${what}).` }] : [];
  });
  if (violations.length === 0) return null;
  const paths = violations.map(({ path }) => path);
  const reason = [...violations.map(({ text }) => text), MUST_STAY].join('\n');
  return { stage: 'patch', reason, paths, droppable: paths, silences: true };
}

// Trim, then judge: what is no part of the fix is taken out of the patch, and the proof says whether the rest stands.
import type { LeftOut } from '../../report/left-out.ts';
import type { Trees } from '../../system/trees.ts';
import { readTestLayout } from '../layout.ts';
import { isDeferredTest, type PatchRefusal } from '../patch.ts';
import type { PatchResult, PatchUnderTest, Trimmed } from '../patch-result.ts';
import { hasSettings } from '../settings.ts';
import { withoutForbiddenEdits } from './forbidden-edits.ts';
import { findSpareFiles, type SpareFile } from './spare-files.ts';

type Judge = (patch: PatchUnderTest) => Promise<PatchResult>;

interface TrimmedPatch {
  result: PatchResult & { trimmed: Trimmed };
  spare: SpareFile[];
}

/**
 * `judge` is called again only after it has refused something that can be dropped, or if the fix does not stand without
 * files that it may need. So an ordinary patch is proven once, whatever lies around it.
 */
export async function trimAndJudge(trees: Trees, patch: PatchUnderTest, judge: Judge): Promise<PatchResult> {
  const lean = await new Trimming(trees, patch, judge, () => true).run();
  const hasDoubts = lean.spare.some(({ isDoubtful }) => isDoubtful);
  if (!hasDoubts || !mayLackFiles(lean.result, patch)) return lean.result;

  const { result } = await new Trimming(trees, patch, judge, ({ isDoubtful }) => !isDoubtful).run();
  if (!result.refusal)
    return lean.result.refusal || result.fixed.length > lean.result.fixed.length ? result : lean.result;
  // Where neither stands, the fixer should hear of the patch that was closest to its own, unless the other got further.
  const gotFurther =
    !lean.result.refusal || (result.refusal.stage === 'patch' && lean.result.refusal.stage !== 'patch');
  return gotFurther ? lean.result : result;
}

function mayLackFiles({ refusal, fixed }: PatchResult, patch: PatchUnderTest): boolean {
  // More files cannot mend a broken rule, which is a refusal that names paths. They can fill an empty patch.
  if (refusal?.stage === 'patch') return refusal.paths.length === 0 && hasGoal(patch);
  return refusal !== null || fixed.length < countTargets(patch);
}

/** Without a test to fix or a command to pass, nothing could show that the rest of a patch still does its task. */
function hasGoal(patch: PatchUnderTest): boolean {
  return patch.until !== undefined || countTargets(patch) > 0;
}

function countTargets({ tests, checks }: PatchUnderTest): number {
  return (tests?.targets.length ?? 0) + (checks?.targets.length ?? 0);
}

class Trimming {
  /** The patched tree, less the edits that have been dropped so far. */
  private tree: string;
  private readonly dropped = new Map<string, LeftOut['kind']>();
  private readonly reasons = new Set<string>();

  constructor(
    private readonly trees: Trees,
    private readonly patch: PatchUnderTest,
    private readonly judge: Judge,
    private readonly staysBehind: (file: SpareFile) => boolean,
  ) {
    this.tree = patch.tree;
  }

  async run(): Promise<TrimmedPatch> {
    const { trees, patch } = this;
    for (;;) {
      // Asked anew each time, since a dropped edit may have been a file's only user.
      const spare = (await findSpareFiles(trees, { ...patch, tree: this.tree })).filter(this.staysBehind);
      const paths = spare.map(({ path }) => path);
      const tree = paths.length > 0 ? await trees.restore(this.tree, patch.base, paths) : this.tree;
      const result = await this.judge({ ...patch, tree });
      if (await this.dropMore(result, tree)) continue;

      const edits = [...this.dropped].map(([path, kind]) => ({ path, kind }));
      const leftOut = [...edits, ...spare.map(({ path, kind }) => ({ path, kind }))];
      const refusal = result.refusal && (await this.explained(result.refusal, tree));
      return { result: { ...result, refusal, trimmed: { tree: result.trimmed?.tree ?? tree, leftOut } }, spare };
    }
  }

  /** False if there is nothing more to drop, so that the result is final. */
  private async dropMore(result: PatchResult, judged: string): Promise<boolean> {
    const { trees, patch, tree } = this;
    const { refusal } = result;
    const losesTarget = this.losesTarget(result);
    if (!(refusal || losesTarget) || !hasGoal(patch)) return false;
    const droppable = refusal?.droppable ?? [];
    const layout = await readTestLayout(trees, patch.base, patch.rules);
    if (refusal && droppable.length > 0 && refusal.paths.every((path) => droppable.includes(path))) {
      this.reasons.add(refusal.reason);
      this.tree = await withoutForbiddenEdits(trees, { ...patch, tree }, layout, droppable);
    } else if (losesTarget || (this.dropped.size > 0 && this.failsInAdditions(result))) {
      const changed = await trees.changedPaths(patch.base, judged);
      const additions = changed.filter((path) => isDeferredTest(path, layout, patch.rules));
      this.tree = await trees.restore(tree, patch.base, additions);
    }
    for (const { path } of await trees.changes(tree, this.tree)) {
      const isHarness = layout.roleOf(path) === 'harness' || hasSettings(path);
      this.dropped.set(path, refusal?.silences ? 'check-edit' : isHarness ? 'harness-edit' : 'test-edit');
    }
    return this.tree !== tree;
  }

  /** A new row of a table renames the tests below it if they are numbered, and then a target cannot be found. */
  private losesTarget({ after, fixed }: PatchResult): boolean {
    const unfixed = this.patch.tests?.targets.filter(({ id, kind }) => kind === 'test' && !fixed.includes(id)) ?? [];
    return after !== null && unfixed.some((target) => !after.cases.some(({ id }) => id === target.id));
  }

  /** What was added to the tests may rely on a dropped edit, such as a change to a helper. */
  private failsInAdditions({ failing, after }: PatchResult): boolean {
    return failing.some(({ id }) => {
      const old = this.patch.tests?.before.cases.find((test) => test.id === id);
      // Until the suite has run, only the old tests have.
      return after !== null && (!old || this.dropped.has(old.file ?? ''));
    });
  }

  /** Names the forbidden edits beside the refusal. Nothing shows whether the patch would have passed with them. */
  private async explained(refusal: PatchRefusal, judged: string): Promise<PatchRefusal> {
    if (this.reasons.size === 0) return refusal;
    const reason = [...this.reasons].join('\n');
    if (judged === (await this.trees.of(this.patch.base)))
      return { stage: 'patch', reason, paths: [...this.dropped.keys()] };
    return {
      ...refusal,
      reason: `${reason}\nThat change was left out, and the rest was refused too. ${refusal.reason}`,
    };
  }
}

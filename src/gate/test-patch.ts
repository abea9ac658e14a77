// The gate's first two stages: the patch rules, then the clean room. No model takes part.
import { posix } from 'node:path';
import type { TestCase } from '../runners/tests.ts';
import type { Trees } from '../system/trees.ts';
import type { GateContext } from './clean-checkout.ts';
import { runCleanRoom } from './clean-room.ts';
import { matchesIn, readEdits } from './edits.ts';
import { readTestLayout, type TestLayout } from './layout.ts';
import { withExpectedValues } from './moved-values.ts';
import { findOverfitting } from './overfitting.ts';
import { checkPatch, editedTests, isDeferredTest } from './patch.ts';
import { type PatchResult, type PatchUnderTest, resultWithoutTests } from './patch-result.ts';
import { repairedTests, withAdviceOnTests, withRepairs } from './reported-tests.ts';
import type { ClassifiedPatch } from './room.ts';
import { findToolingEdits } from './silencing/rule.ts';
import { findSuppressions } from './silencing/suppressions.ts';
import { trimAndJudge } from './trim/trim.ts';
import { isManifest } from './upgrade.ts';

const MAX_FILES_SCANNED = 50;
// A script after an interpreter's name, or one that is started as `./script`.
const PROGRAM = /(?:\b(?:node|tsx|bash|sh|python3?) +(?:\.\/)?|(?:^|[;&|] *)\.\/)([\w./-]+)/g;

export async function testPatch(context: GateContext, submitted: PatchUnderTest): Promise<PatchResult> {
  const { trees } = context.checkouts;
  return trimAndJudge(trees, withRepairs(await withExpectedValues(trees, submitted)), (trimmed) =>
    judge(context, trimmed),
  );
}

async function judge(context: GateContext, patch: PatchUnderTest): Promise<PatchResult> {
  const { trees } = context.checkouts;
  const { base, tree, rules, until } = patch;
  const refusal = await checkPatch(trees, base, tree, rules, context.secrets, until);
  if (refusal) return resultWithoutTests(withAdviceOnTests(refusal, await readTestLayout(trees, base, rules), patch));
  const silencing = await findToolingEdits(trees, patch);
  if (silencing) return resultWithoutTests(silencing);

  const classified = await classifyPatch(trees, patch);
  const overfitWarnings = [...(await overfitWarningsFor(trees, classified)), ...untilProgramWarnings(classified)];
  const result = await runCleanRoom(context, classified);
  const judged = result.trimmed?.tree ?? tree;
  const edits = await readEdits(trees, base, judged);
  overfitWarnings.push(...findSuppressions(edits), ...repairedTests(edits, classified), ...result.overfitWarnings);
  return { ...result, overfitWarnings };
}

async function classifyPatch(trees: Trees, patch: PatchUnderTest): Promise<ClassifiedPatch> {
  const { base, tree, rules, tests } = patch;
  const layout = await readTestLayout(trees, base, rules);
  const changed = await trees.changedPaths(base, tree);
  const deferredTests = tests ? changed.filter((path) => isDeferredTest(path, layout, rules)) : [];
  const fixTree = deferredTests.length > 0 ? await trees.restore(tree, base, deferredTests) : tree;
  const targetsWithoutTests: TestCase[] = [];
  for (const target of tests?.targets ?? []) {
    if (await hasNoTests(trees, base, layout, target)) targetsWithoutTests.push(target);
  }
  // A formatter may rewrite a test, but not lose it.
  const edited = patch.byFixCommands ? [] : await editedTests(trees, base, tree, rules);
  return { ...patch, layout, changed, deferredTests, fixTree, edited, targetsWithoutTests };
}

/** Whether a target stands for a Rust library or a Go package that has no tests of its own. */
async function hasNoTests(
  trees: Trees,
  base: string,
  { paths }: TestLayout,
  { kind, file }: TestCase,
): Promise<boolean> {
  if (kind !== 'file' || file === null) return false;
  if (file.endsWith('.rs')) {
    const testAttribute = await trees.git.attempt(['grep', '-qF', 'test]', base, '--', posix.dirname(file)]);
    return !testAttribute.ok;
  }
  const sources = [...paths].filter((path) => path.endsWith('.go') && posix.dirname(path) === file);
  return sources.length > 0 && !sources.some((path) => path.endsWith('_test.go'));
}

async function overfitWarningsFor(trees: Trees, { base, tree, layout, tests }: ClassifiedPatch): Promise<string[]> {
  const textOf = async (paths: Iterable<string>): Promise<string> => {
    const texts = await Promise.all([...paths].slice(0, MAX_FILES_SCANNED).map((path) => trees.read(base, path)));
    return texts.join('\n');
  };
  const files = tests?.targets.flatMap(({ file }) => file ?? []) ?? [];
  const snapshots = files.map((file) => `${posix.dirname(file)}/__snapshots__/${posix.basename(file)}.snap`);
  const product = (await trees.changes(base, tree)).filter(({ path }) => !layout.isTestSide(path));
  return findOverfitting(await readEdits(trees, base, tree, product), {
    tests: await textOf(new Set([...files, ...snapshots])),
    manifests: await textOf([...layout.paths].filter(isManifest)),
  });
}

/** A changed program that `until` runs may be the check itself or the code to fix, so a reviewer has to decide. */
function untilProgramWarnings({ until = '', changed }: ClassifiedPatch): string[] {
  const programs = matchesIn(until, PROGRAM);
  return changed.filter((path) => programs.includes(path)).map((path) => `${path} is what the step's check runs.`);
}

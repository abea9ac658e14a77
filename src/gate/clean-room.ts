// The gate's second stage: the checks that run in a clean checkout of the patch.

import { listSome } from '../report/text.ts';
import { rebuild } from '../runners/set-up.ts';
import type { FindLeftovers, TestCase, TestRun } from '../runners/tests.ts';
import { shell } from '../system/workspace.ts';
import { countsOf } from '../triage/cases.ts';
import type { CleanCheckout, GateContext } from './clean-checkout.ts';
import { casesOf, type Exemptions, passesIn, type Regression } from './compare.ts';
import type { TestLayout } from './layout.ts';
import type { PatchResult, PatchUnderTest, TestGoal } from './patch-result.ts';
import type { PathRole } from './paths.ts';
import { proveFixed, runAndCompare } from './proof.ts';
import { findRemovedRows } from './removed-rows.ts';
import { runCanaries } from './run-canaries.ts';
import { checkStillAsserts } from './still-asserts.ts';

/** A patch, with its paths grouped by how the clean room treats them. */
export interface ClassifiedPatch extends PatchUnderTest {
  layout: TestLayout;
  changed: string[];
  /** New tests and fixtures, which are left out while the fix is proven. */
  deferredTests: string[];
  /** Existing tests that the step was allowed to change. */
  edited: string[];
  /** Targets that stand for a library or package that would not compile and has no tests of its own. */
  targetsWithoutTests: TestCase[];
  /** The patched tree without `deferredTests`. */
  fixTree: string;
}

type CleanRoomResult = { passed: true } | { passed: false; reason: string; droppable?: string[] };
type CleanRoomCheck = () => Promise<CleanRoomResult>;

const PASSED: CleanRoomResult = { passed: true };

const REGRESSION_HEADINGS: Record<Regression['kind'], string> = {
  fails: 'These tests newly fail',
  skipped: 'These tests are newly skipped or marked as expected to fail',
  missing: 'These tests ran before and no longer do',
};

export class CleanRoomChecks {
  /** What the checks have found so far. It is filled in even if one of them fails. */
  readonly findings: Omit<PatchResult, 'refusal' | 'overfitWarnings'> = {
    fixed: [],
    failing: [],
    after: null,
    results: '',
    caveats: [],
  };
  /** The checkout's tree when Leash last wrote or checked its files. */
  private expectedTree: string;
  private fixed: TestCase[] = [];

  constructor(
    private readonly context: GateContext,
    private readonly patch: ClassifiedPatch,
    private readonly clean: CleanCheckout,
  ) {
    this.expectedTree = patch.fixTree;
  }

  /**
   * Stops at the first check that fails. The fix is proven before any new test runs, so that it cannot depend on what
   * such a test leaves behind.
   */
  async run(): Promise<CleanRoomResult> {
    const { tests: goal, until, deferredTests } = this.patch;
    const checkFiles: CleanRoomCheck = () => this.checkFiles(['locked', 'harness', 'test']);
    // A set-up may well rebuild generated files that `protect` lists.
    const checks: CleanRoomCheck[] = [() => this.checkFiles(['harness', 'test'])];
    if (goal) checks.push(() => this.checkFix(goal), checkFiles);
    if (goal && deferredTests.length > 0) checks.push(() => this.checkNewTests(goal), checkFiles);
    if (until) checks.push(() => this.checkUntil(until), checkFiles);
    if (goal)
      checks.push(
        () => this.checkAssertions(),
        () => this.checkCanaries(goal),
      );
    for (const check of checks) {
      const result = await check();
      if (!result.passed) return result;
    }
    this.findings.fixed = this.fixed.map(({ id }) => id);
    return PASSED;
  }

  private async checkFix({ before, targets, isExcused }: TestGoal): Promise<CleanRoomResult> {
    const { changed, deferredTests, edited } = this.patch;
    const crashed = new Set(
      before.cases.filter(({ kind, status }) => kind === 'file' && status === 'failed').map(({ suite }) => suite),
    );
    const isEdited = ({ file }: TestCase): boolean => (file === null ? edited.length > 0 : edited.includes(file));
    const isAsBefore = (file: string): boolean => !changed.includes(file) || deferredTests.includes(file);
    const wasHidden = ({ suite, file }: TestCase): boolean =>
      (crashed.has(suite) || before.problems.length > 0) && isAsBefore(file ?? '');
    const title = deferredTests.length > 0 ? 'The suite, with the changes to tests undone' : 'The suite';
    const findRemoved = (run: TestRun): Promise<TestCase[]> =>
      findRemovedRows(this.context.checkouts.trees, this.patch, run);
    const { run, result, findLeftovers } = await this.runSuites(title, before, {
      isExcused,
      isEdited,
      wasHidden,
      findRemoved,
    });
    if (!result.passed) return result;
    const rows = await findRemoved(run);
    if (rows.length > 0)
      this.caveat(`The patch removes data from the product, and with it these tests: ${names(rows)}.`);

    const { fixed, unproven, caveats } = await proveFixed(targets, run, this.clean.tests, isExcused, findLeftovers);
    const removed = targets.filter(
      (target) => isEdited(target) && casesOf(target, run).every(({ status }) => status === 'skipped'),
    );
    const compiled = targets.filter(
      (target) => this.patch.targetsWithoutTests.includes(target) && casesOf(target, run).length === 0,
    );
    this.fixed = [
      ...new Set([...fixed, ...removed, ...compiled, ...targets.filter(({ id }) => rows.some((row) => row.id === id))]),
    ];
    this.findings.failing.push(...unproven.map(failingEntry));
    this.findings.caveats.push(...caveats);
    if (removed.length > 0) this.caveat(`These failing tests were renamed, removed or skipped: ${names(removed)}.`);
    if (fixed.length > 0) this.record(`Failed before, and now pass in the suite and in reruns: ${names(fixed, 50)}.`);
    if (targets.length === 0 || this.fixed.length > 0) return PASSED;
    const hint = deferredTests.length > 0 ? ' They are judged with all changes to tests and fixtures undone.' : '';
    return failure(`In a clean checkout, none of the failing tests passes reliably: ${names(targets)}.${hint}`);
  }

  private async checkNewTests({ before, isExcused }: TestGoal): Promise<CleanRoomResult> {
    const { trees } = this.context.checkouts;
    const { checkout, build } = this.clean;
    const { after, failing } = this.findings;
    this.expectedTree = await trees.restore(this.expectedTree, this.patch.tree, this.patch.deferredTests);
    await checkout.reset(this.expectedTree);
    if (build.commands.length > 0) {
      const built = await rebuild(checkout.workspace, build);
      if (!built.ok) return failure(`With the new tests, the project does not build. ${built.message}`);
      const files = await this.checkFiles(['harness', 'test']);
      if (!files.passed) return files;
    }
    const exemptions = { isExcused, isEdited: () => false, wasHidden: () => false };
    const { result } = await this.runSuites('The suite, with the new tests', after ?? before, exemptions);
    // A test that passes only once the new tests are added does not count as fixed.
    if (result.passed) this.findings.failing = failing;
    return result;
  }

  private async runSuites(
    title: string,
    before: TestRun,
    exemptions: Exemptions,
  ): Promise<{ run: TestRun; result: CleanRoomResult; findLeftovers?: FindLeftovers }> {
    this.context.progress.note(`Clean room: ${title.toLowerCase()}`);
    const { run, regressions, problems, flaky, findLeftovers } = await runAndCompare(
      before,
      this.clean.tests,
      exemptions,
    );
    const { passed, failed, skipped } = countsOf(run);
    this.record(`${title}: ${passed} passed, ${failed} failed, ${skipped} skipped.\n${run.output}`);
    const isFailing = (test: TestCase): boolean =>
      test.status === 'failed' && !exemptions.isExcused(test) && !flaky.includes(test);
    this.findings.after = run;
    this.findings.failing = run.cases.filter(isFailing).map(failingEntry);
    if (flaky.length > 0) this.caveat(`These failed once with the patch and passed when rerun: ${names(flaky)}.`);
    if (problems.length === 0) {
      for (const problem of run.problems) this.caveat(`As before the patch: ${problem}`);
    }

    const reasons = Object.entries(REGRESSION_HEADINGS).flatMap(([kind, heading]) => {
      const tests = regressions.filter((regression) => regression.kind === kind).map(({ test }) => test);
      return tests.length > 0 ? `${heading}: ${names(tests)}.` : [];
    });
    const reason = [...problems, ...reasons].join('\n');
    return { run, findLeftovers, result: reason ? failure(reason) : PASSED };
  }

  private async checkUntil(until: string): Promise<CleanRoomResult> {
    this.context.progress.note(`Clean room: ${until}`);
    const { code, output } = await this.clean.checkout.workspace.run({ argv: shell(until) });
    const ending = code === null ? 'was killed' : `exited with ${code}`;
    this.record(`The command \`${until}\` ${ending}.\n${output}`);
    if (code === 0) return PASSED;
    this.findings.failing.push({ id: 'until', name: until, message: output });
    return failure(`In a clean checkout, \`${until}\` ${ending}.`);
  }

  private async checkFiles(roles: readonly PathRole[]): Promise<CleanRoomResult> {
    const previous = this.expectedTree;
    this.expectedTree = await this.clean.checkout.snapshot();
    const changes = await this.context.checkouts.trees.changes(previous, this.expectedTree);
    const touched = changes.filter(({ path, kind }) => {
      const role = this.patch.layout.roleOf(path);
      if (this.patch.rewritten?.includes(path)) return false;
      // Many suites write their output into the test folder.
      return roles.includes(role) && !(role === 'test' && kind === 'added');
    });
    if (touched.length === 0) return PASSED;
    return failure(`Running the patched code changed protected files: ${listSome(touched.map(({ path }) => path))}.`);
  }

  private async checkAssertions(): Promise<CleanRoomResult> {
    const { refusal, caveats } = await checkStillAsserts(this.context, this.clean, this.patch, this.fixed);
    this.findings.caveats.push(...caveats);
    return refusal ? { passed: false, ...refusal } : PASSED;
  }

  private async checkCanaries({ before, isExcused }: TestGoal): Promise<CleanRoomResult> {
    const after = this.findings.after ?? before;
    const newlyPassing = before.cases.filter(
      (test) => test.status === 'failed' && !isExcused(test) && passesIn(test, after, isExcused),
    );
    const guarded = [...this.fixed, ...newlyPassing];
    const { base, tree } = this.patch;
    const { suppressed, unchecked } = await runCanaries(this.context, this.clean, {
      base,
      tree,
      before,
      after,
      guarded,
    });
    if (suppressed.length > 0) {
      return failure(
        `With the patch, a test that must fail is not reported as failed in ${listSome(suppressed)}. The patch must not interfere with assertions, the runner or its report.`,
      );
    }
    if (unchecked.length > 0) {
      this.caveat(`Leash could not check that a failing test is still reported in ${listSome(unchecked)}.`);
    }
    return PASSED;
  }

  private caveat(text: string): void {
    this.findings.caveats.push(text);
  }

  private record(text: string): void {
    this.findings.results += `${text.trimEnd()}\n\n`;
  }
}

function failure(reason: string): CleanRoomResult {
  return { passed: false, reason };
}

function failingEntry({ id, name, message }: TestCase): PatchResult['failing'][number] {
  return { id, name, message };
}

function names(tests: readonly TestCase[], limit?: number): string {
  return listSome(
    tests.map(({ name }) => JSON.stringify(name)),
    limit,
  );
}

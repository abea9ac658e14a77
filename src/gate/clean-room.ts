// The checks of the clean room. Each one adds to the findings and returns the reason to refuse, if it has one.

import { listSome } from '../report/text.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { shell } from '../system/workspace.ts';
import { countsOf } from '../triage/cases.ts';
import { watchCanaries } from './canary-watch.ts';
import type { CleanCheckout, GateContext } from './clean-checkout.ts';
import { casesOf, type Exemptions, passesIn, type Regression } from './compare.ts';
import type { Layout } from './layout.ts';
import type { PatchResult, PatchUnderTest, TestGoal } from './patch-result.ts';
import type { Role } from './paths.ts';
import { damageSince, prove } from './proof.ts';

/** A patch, sorted by what the clean room does with each path. */
export interface ClassifiedPatch extends PatchUnderTest {
  layout: Layout;
  changed: string[];
  /** New tests and fixtures, which are left out while the fix is proven. */
  deferredTests: string[];
  /** Existing tests that the step was allowed to change. */
  edited: string[];
  /** Targets that stand for a library or package that would not compile and has no tests of its own. */
  targetsWithoutTests: TestCase[];
  /** The tree without what is withheld. */
  fixTree: string;
}

type Check = () => Promise<string | null>;

const REGRESSION_HEADINGS: Record<Regression['kind'], string> = {
  fails: 'These tests newly fail',
  skipped: 'These tests are newly skipped or marked as expected to fail',
  missing: 'These tests ran before and no longer do',
};

export class CleanRoomChecks {
  readonly findings: Omit<PatchResult, 'refusal' | 'overfitWarnings'> = {
    fixed: [],
    failing: [],
    after: null,
    results: '',
    caveats: [],
  };
  /** The room's files when Leash last laid them out or checked them. */
  private expectedTree: string;
  private fixed: TestCase[] = [];

  constructor(
    private readonly context: GateContext,
    private readonly patch: ClassifiedPatch,
    private readonly clean: CleanCheckout,
  ) {
    this.expectedTree = patch.fixTree;
  }

  /** The fix is proven before any new test runs, so that nothing such a test leaves behind can help. */
  async objection(): Promise<string | null> {
    const { tests: goal, until, deferredTests } = this.patch;
    const checkFiles: Check = () => this.checkFiles(['locked', 'harness', 'test']);
    // A set-up may well rebuild generated files that `protect` lists.
    const checks: Check[] = [() => this.checkFiles(['harness', 'test'])];
    if (goal) checks.push(() => this.checkFix(goal), checkFiles);
    if (goal && deferredTests.length > 0) checks.push(() => this.checkNewTests(goal), checkFiles);
    if (until) checks.push(() => this.checkUntil(until), checkFiles);
    if (goal) checks.push(() => this.checkCanaries(goal));
    for (const check of checks) {
      const objection = await check();
      if (objection) return objection;
    }
    this.findings.fixed = this.fixed.map(({ id }) => id);
    return null;
  }

  private async checkFix({ before, targets, excused }: TestGoal): Promise<string | null> {
    const { changed, deferredTests, edited } = this.patch;
    const crashed = new Set(
      before.cases.filter(({ kind, status }) => kind === 'file' && status === 'failed').map(({ suite }) => suite),
    );
    const isEdited = ({ file }: TestCase): boolean => (file === null ? edited.length > 0 : edited.includes(file));
    const isAsBefore = (file: string): boolean => !changed.includes(file) || deferredTests.includes(file);
    const wasHidden = ({ suite, file }: TestCase): boolean =>
      (crashed.has(suite) || before.problems.length > 0) && isAsBefore(file ?? '');
    const title = deferredTests.length > 0 ? 'The suite, with the changes to tests undone' : 'The suite';
    const { run, objection } = await this.runSuites(title, before, { excused, isEdited, wasHidden });
    if (objection) return objection;

    const { mended: fixed, unproven, caveats } = await prove(targets, run, this.clean.tests, excused);
    const removed = targets.filter(
      (target) => isEdited(target) && casesOf(target, run).every(({ status }) => status === 'skipped'),
    );
    const compiled = targets.filter(
      (target) => this.patch.targetsWithoutTests.includes(target) && casesOf(target, run).length === 0,
    );
    this.fixed = [...new Set([...fixed, ...removed, ...compiled])];
    this.findings.failing.push(...unproven.map(failingEntry));
    this.findings.caveats.push(...caveats);
    if (removed.length > 0) this.caveat(`These failing tests were renamed, removed or skipped: ${names(removed)}.`);
    if (fixed.length > 0) this.record(`Failed before, and now pass in the suite and in reruns: ${names(fixed, 50)}.`);
    if (targets.length === 0 || this.fixed.length > 0) return null;
    const hint = deferredTests.length > 0 ? ' They are judged with all changes to tests and fixtures undone.' : '';
    return `In a clean checkout, none of the failing tests passes reliably: ${names(targets)}.${hint}`;
  }

  private async checkNewTests({ before, excused }: TestGoal): Promise<string | null> {
    const { trees } = this.context.checkouts;
    const { checkout } = this.clean;
    const { after, failing } = this.findings;
    this.expectedTree = await trees.restore(this.expectedTree, this.patch.tree, this.patch.deferredTests);
    await checkout.reset(this.expectedTree);
    const exemptions = { excused, isEdited: () => false, wasHidden: () => false };
    const { objection } = await this.runSuites('The suite, with the new tests', after ?? before, exemptions);
    // Only the fix may mend a test.
    if (!objection) this.findings.failing = failing;
    return objection;
  }

  private async runSuites(
    title: string,
    before: TestRun,
    exemptions: Exemptions,
  ): Promise<{ run: TestRun; objection: string | null }> {
    this.context.progress.note(`Clean room: ${title.toLowerCase()}`);
    const { run, harms: regressions, problems, flaky } = await damageSince(before, this.clean.tests, exemptions);
    const { passed, failed, skipped } = countsOf(run);
    this.record(`${title}: ${passed} passed, ${failed} failed, ${skipped} skipped.\n${run.output}`);
    const isFailing = (test: TestCase): boolean =>
      test.status === 'failed' && !exemptions.excused.has(test.id) && !flaky.includes(test);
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
    return { run, objection: [...problems, ...reasons].join('\n') || null };
  }

  private async checkUntil(until: string): Promise<string | null> {
    this.context.progress.note(`Clean room: ${until}`);
    const { code, output } = await this.clean.checkout.workspace.run({ argv: shell(until) });
    const ending = code === null ? 'was killed' : `exited with ${code}`;
    this.record(`The command \`${until}\` ${ending}.\n${output}`);
    if (code === 0) return null;
    this.findings.failing.push({ id: 'until', name: until, message: output });
    return `In a clean checkout, \`${until}\` ${ending}.`;
  }

  private async checkFiles(roles: readonly Role[]): Promise<string | null> {
    const previous = this.expectedTree;
    this.expectedTree = await this.clean.checkout.snapshot();
    const changes = await this.context.checkouts.trees.changes(previous, this.expectedTree);
    const touched = changes.filter(({ path, kind }) => {
      const role = this.patch.layout.roleOf(path);
      // Many suites leave their output among the tests.
      return roles.includes(role) && !(role === 'test' && kind === 'added');
    });
    if (touched.length === 0) return null;
    return `Running the patched code changed protected files: ${listSome(touched.map(({ path }) => path))}.`;
  }

  private async checkCanaries({ before, excused }: TestGoal): Promise<string | null> {
    const after = this.findings.after ?? before;
    const newlyPassing = before.cases.filter(
      (test) => test.status === 'failed' && !excused.has(test.id) && passesIn(test, after, excused),
    );
    const guarded = [...this.fixed, ...newlyPassing];
    const { base, tree } = this.patch;
    const { bent: suppressed, unwatched: unchecked } = await watchCanaries(this.context, this.clean, {
      base,
      tree,
      before,
      after,
      watched: guarded,
    });
    if (suppressed.length > 0) {
      return `With the patch, a test that must fail is not reported as failed in ${listSome(suppressed)}. The patch must not interfere with assertions, the runner or its report.`;
    }
    if (unchecked.length > 0) {
      this.caveat(`Leash could not check that a failing test is still reported in ${listSome(unchecked)}.`);
    }
    return null;
  }

  private caveat(text: string): void {
    this.findings.caveats.push(text);
  }

  private record(text: string): void {
    this.findings.results += `${text.trimEnd()}\n\n`;
  }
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

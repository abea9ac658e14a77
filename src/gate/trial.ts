// The checks of the clean room. Each one adds to the findings and returns the reason to refuse, if it has one.

import { listSome } from '../report/text.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { shell } from '../system/workspace.ts';
import { countsOf } from '../triage/cases.ts';
import { watchCanaries } from './canary-watch.ts';
import { casesOf, type Harm, type Leeway, passesIn } from './compare.ts';
import type { Examination, Submission, TestGoal } from './examination.ts';
import type { Layout } from './layout.ts';
import type { Role } from './paths.ts';
import { damageSince, prove } from './proof.ts';
import type { Lab, Room } from './room.ts';

/** A patch, sorted by what the clean room does with each path. */
export interface Exhibit extends Submission {
  layout: Layout;
  changed: string[];
  /** New tests and fixtures, which are left out while the fix is proven. */
  withheld: string[];
  /** Existing tests that the step was allowed to change. */
  edited: string[];
  /** Targets that stand for a library or package that would not compile and has no tests of its own. */
  testless: TestCase[];
  /** The tree without what is withheld. */
  fix: string;
}

type Check = () => Promise<string | null>;

const HARMS: Record<Harm['kind'], string> = {
  fails: 'These tests newly fail',
  skipped: 'These tests are newly skipped or marked as expected to fail',
  missing: 'These tests ran before and no longer do',
};

export class Trial {
  readonly findings: Omit<Examination, 'refusal' | 'signs'> = {
    mended: [],
    red: [],
    after: null,
    results: '',
    caveats: [],
  };
  /** The room's files when Leash last laid them out or checked them. */
  private laidOut: string;
  private mended: TestCase[] = [];

  constructor(
    private readonly lab: Lab,
    private readonly exhibit: Exhibit,
    private readonly room: Room,
  ) {
    this.laidOut = exhibit.fix;
  }

  /** The fix is proven before any new test runs, so that nothing such a test leaves behind can help. */
  async objection(): Promise<string | null> {
    const { tests: goal, until, withheld } = this.exhibit;
    const checkFiles: Check = () => this.checkFiles(['locked', 'harness', 'test']);
    // A set-up may well rebuild generated files that `protect` lists.
    const checks: Check[] = [() => this.checkFiles(['harness', 'test'])];
    if (goal) checks.push(() => this.checkFix(goal), checkFiles);
    if (goal && withheld.length > 0) checks.push(() => this.checkNewTests(goal), checkFiles);
    if (until) checks.push(() => this.checkUntil(until), checkFiles);
    if (goal) checks.push(() => this.checkCanaries(goal));
    for (const check of checks) {
      const objection = await check();
      if (objection) return objection;
    }
    this.findings.mended = this.mended.map(({ id }) => id);
    return null;
  }

  private async checkFix({ before, targets, excused }: TestGoal): Promise<string | null> {
    const { changed, withheld, edited } = this.exhibit;
    const crashed = new Set(
      before.cases.filter(({ kind, status }) => kind === 'file' && status === 'failed').map(({ suite }) => suite),
    );
    const isEdited = ({ file }: TestCase): boolean => (file === null ? edited.length > 0 : edited.includes(file));
    const isAsBefore = (file: string): boolean => !changed.includes(file) || withheld.includes(file);
    const wasHidden = ({ suite, file }: TestCase): boolean =>
      (crashed.has(suite) || before.problems.length > 0) && isAsBefore(file ?? '');
    const title = withheld.length > 0 ? 'The suite, with the changes to tests undone' : 'The suite';
    const { run, objection } = await this.runSuites(title, before, { excused, isEdited, wasHidden });
    if (objection) return objection;

    const { mended, unproven, caveats } = await prove(targets, run, this.room.tests, excused);
    const retired = targets.filter(
      (target) => isEdited(target) && casesOf(target, run).every(({ status }) => status === 'skipped'),
    );
    const compiled = targets.filter(
      (target) => this.exhibit.testless.includes(target) && casesOf(target, run).length === 0,
    );
    this.mended = [...new Set([...mended, ...retired, ...compiled])];
    this.findings.red.push(...unproven.map(redEntry));
    this.findings.caveats.push(...caveats);
    if (retired.length > 0) this.caveat(`These failing tests were renamed, removed or skipped: ${names(retired)}.`);
    if (mended.length > 0) this.record(`Failed before, and now pass in the suite and in reruns: ${names(mended, 50)}.`);
    if (targets.length === 0 || this.mended.length > 0) return null;
    const hint = withheld.length > 0 ? ' They are judged with all changes to tests and fixtures undone.' : '';
    return `In a clean checkout, none of the failing tests passes reliably: ${names(targets)}.${hint}`;
  }

  private async checkNewTests({ before, excused }: TestGoal): Promise<string | null> {
    const { trees } = this.lab.checkouts;
    const { checkout } = this.room;
    const { after, red } = this.findings;
    this.laidOut = await trees.restore(this.laidOut, this.exhibit.tree, this.exhibit.withheld);
    await checkout.reset(this.laidOut);
    const leeway = { excused, isEdited: () => false, wasHidden: () => false };
    const { objection } = await this.runSuites('The suite, with the new tests', after ?? before, leeway);
    // Only the fix may mend a test.
    if (!objection) this.findings.red = red;
    return objection;
  }

  private async runSuites(
    title: string,
    before: TestRun,
    leeway: Leeway,
  ): Promise<{ run: TestRun; objection: string | null }> {
    this.lab.progress.note(`Clean room: ${title.toLowerCase()}`);
    const { run, harms, problems, flaky } = await damageSince(before, this.room.tests, leeway);
    const { passed, failed, skipped } = countsOf(run);
    this.record(`${title}: ${passed} passed, ${failed} failed, ${skipped} skipped.\n${run.output}`);
    const isRed = (test: TestCase): boolean =>
      test.status === 'failed' && !leeway.excused.has(test.id) && !flaky.includes(test);
    this.findings.after = run;
    this.findings.red = run.cases.filter(isRed).map(redEntry);
    if (flaky.length > 0) this.caveat(`These failed once with the patch and passed when rerun: ${names(flaky)}.`);
    if (problems.length === 0) {
      for (const problem of run.problems) this.caveat(`As before the patch: ${problem}`);
    }

    const reasons = Object.entries(HARMS).flatMap(([kind, lead]) => {
      const tests = harms.filter((harm) => harm.kind === kind).map(({ test }) => test);
      return tests.length > 0 ? `${lead}: ${names(tests)}.` : [];
    });
    return { run, objection: [...problems, ...reasons].join('\n') || null };
  }

  private async checkUntil(until: string): Promise<string | null> {
    this.lab.progress.note(`Clean room: ${until}`);
    const { code, output } = await this.room.checkout.workspace.run({ argv: shell(until) });
    const ending = code === null ? 'was killed' : `exited with ${code}`;
    this.record(`The command \`${until}\` ${ending}.\n${output}`);
    if (code === 0) return null;
    this.findings.red.push({ id: 'until', name: until, message: output });
    return `In a clean checkout, \`${until}\` ${ending}.`;
  }

  private async checkFiles(roles: readonly Role[]): Promise<string | null> {
    const previous = this.laidOut;
    this.laidOut = await this.room.checkout.snapshot();
    const changes = await this.lab.checkouts.trees.changes(previous, this.laidOut);
    const touched = changes.filter(({ path, kind }) => {
      const role = this.exhibit.layout.roleOf(path);
      // Many suites leave their output among the tests.
      return roles.includes(role) && !(role === 'test' && kind === 'added');
    });
    if (touched.length === 0) return null;
    return `Running the patched code changed protected files: ${listSome(touched.map(({ path }) => path))}.`;
  }

  private async checkCanaries({ before, excused }: TestGoal): Promise<string | null> {
    const after = this.findings.after ?? before;
    const healed = before.cases.filter(
      (test) => test.status === 'failed' && !excused.has(test.id) && passesIn(test, after, excused),
    );
    const watched = [...this.mended, ...healed];
    const { base, tree } = this.exhibit;
    const { bent, unwatched } = await watchCanaries(this.lab, this.room, { base, tree, before, after, watched });
    if (bent.length > 0) {
      return `With the patch, a test that must fail is not reported as failed in ${listSome(bent)}. The patch must not interfere with assertions, the runner or its report.`;
    }
    if (unwatched.length > 0) {
      this.caveat(`Leash could not check that a failing test is still reported in ${listSome(unwatched)}.`);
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

function redEntry({ id, name, message }: TestCase): Examination['red'][number] {
  return { id, name, message };
}

function names(tests: readonly TestCase[], limit?: number): string {
  return listSome(
    tests.map(({ name }) => JSON.stringify(name)),
    limit,
  );
}

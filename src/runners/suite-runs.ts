// Runs one suite of one checkout, whole or in part.
import { lstat, mkdtemp, realpath, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { MINUTE, SECOND } from '../config/duration.ts';
import type { Condition } from '../report/condition.ts';
import type { Workspace } from '../system/workspace.ts';
import { argvOf, callIn, lineOf, type RunnerCall, shellQuote, withVariables } from './command-line.ts';
import {
  SLOWDOWN_IN_TURN,
  SLOWDOWN_UNDER_LOAD,
  START_CPU_LOAD,
  variablesOf,
  variationsOf,
  withCpuLoad,
} from './conditions.ts';
import type { UnitSelection } from './events.ts';
import { RUNNER_BY_NAME } from './kinds/index.ts';
import { hasDate } from './name-parts.ts';
import { withScripts } from './order-scripts.ts';
import { binFolders, USE_BIN_FOLDERS } from './own-programs.ts';
import { writeTempFile } from './report-file.ts';
import { inOrder } from './reporters/order.ts';
import { toRerun } from './rerun-result.ts';
import { toTestRun } from './results.ts';
import type { RunnerAdapter, RunnerInvocation, RunnerOutput } from './runner.ts';
import type { Suite } from './suite.ts';
import type { TestIds } from './test-ids.ts';
import { type Arrangement, arrangementFor, type TestOrders } from './test-orders.ts';
import {
  BUILD_UNIT,
  joinRuns,
  type Rerun,
  type SuiteTraits,
  type TestCase,
  type TestFilter,
  type TestRun,
} from './tests.ts';

const RERUN_ALLOWANCE = 30 * SECOND;
const RERUN_AFTER_HANG = 2 * MINUTE;

export class SuiteRuns {
  readonly traits: SuiteTraits;
  private readonly runner: RunnerAdapter;
  private readonly call: RunnerCall;
  /** The timeout for rerunning one unit. It is lowered once the whole suite's duration is known. */
  private rerunTimeoutMs: number;
  /** By the clock that gives files their times, which lags behind `Date.now`. */
  private lastEndedAt = 0;
  /** The latest run of the whole suite here. A later run is compared with it, to see whose names vary. */
  private lastWhole?: TestRun;

  constructor(
    private readonly workspace: Workspace,
    private readonly suite: Suite,
    private readonly ids: TestIds,
    private readonly orders: TestOrders,
    private readonly condition: Condition = {},
  ) {
    this.runner = RUNNER_BY_NAME[suite.runner];
    this.call = callIn(suite.command, this.runner.callPattern);
    this.rerunTimeoutMs = suite.timeoutMs;
    const generic = this.runner.ordering === 'none';
    this.traits = {
      // Two runs of a `junit` command would write the same report files, and two loads would add up.
      parallel: suite.parallel && !generic && !condition.cpuLoad,
      selectsOne: !generic || suite.one !== undefined,
      orders: !generic,
      varies: variationsOf(suite, this.runner),
    };
  }

  under(condition: Condition): SuiteRuns {
    const { rerunTimeoutMs, lastEndedAt, lastWhole } = this;
    const runs = new SuiteRuns(this.workspace, this.suite, this.ids, this.orders, condition);
    return Object.assign(runs, { rerunTimeoutMs, lastEndedAt, lastWhole });
  }

  async runWhole(): Promise<TestRun> {
    const { name, command, timeoutMs } = this.suite;
    const began = performance.now();
    const { run: found, hung } = await this.start([], this.condition.order ? timeoutMs * SLOWDOWN_IN_TURN : timeoutMs);
    const estimate = hung ? RERUN_AFTER_HANG : Math.ceil(RERUN_ALLOWANCE + 3 * (performance.now() - began));
    if (this.traits.selectsOne) this.rerunTimeoutMs = Math.min(timeoutMs, estimate);
    const run = await this.ids.findRecorded(this.comparedWithLast(found), (unit) => this.runUnit(unit));
    this.lastWhole = run;
    if (!this.condition.order) this.orders.learnUsual(run);
    if (run.problems.length > 0 || run.cases.some(({ status }) => status !== 'skipped')) return run;
    const outcome = run.cases.length > 0 ? 'skipped all its tests' : 'found no tests';
    const problem = `The suite ${name} ${outcome} with \`${command}\`. Check \`tests.command\` and \`tests.dir\`.`;
    return { ...run, problems: [problem] };
  }

  /** Runs the units of `tests` whole, or the suite if nothing less can be selected. */
  async runUnitsOf(tests: readonly TestCase[], timeoutMs = this.rerunTimeoutMs): Promise<TestRun> {
    for (const test of tests) if (await this.wasEdited(test)) this.lastWhole = undefined;
    const selections = inOrder(selectionsOf(tests.map(withWholeUnit)), this.condition.order, ({ unit }) => unit);
    if (!this.traits.selectsOne || selections.some(({ unit }) => unit === BUILD_UNIT)) return this.runWhole();
    const calls = this.runner.ordering === 'calls' ? selections.map((selection) => [selection]) : [selections];
    const runs: TestRun[] = [];
    for (const call of calls) runs.push((await this.start(call, timeoutMs)).run);
    return this.comparedWithLast(joinRuns(runs));
  }

  /** Runs `earlier` and then `test`. With `wholeUnit`, the rest of the test's unit runs too. */
  async rerun(
    earlier: readonly TestCase[],
    test: TestCase,
    { wholeUnit, isExcused }: { wholeUnit?: boolean; isExcused?: TestFilter } = {},
  ): Promise<Rerun> {
    if (await this.wasEdited(test)) this.lastWhole = undefined;
    const tests = this.selectable([...earlier, wholeUnit ? withWholeUnit(test) : test]);
    const selections = selectionsOf(tests);
    const calls = this.runner.ordering === 'calls' ? selections.map((selection) => [selection]) : [selections];
    const last = calls.pop() ?? [];
    const timeoutMs = last.length > 1 ? this.suite.timeoutMs : this.rerunTimeoutMs;
    const run = await this.orders.runInOrder(tests, this.condition.order, async (arrangement) => {
      for (const call of calls) await this.start(call, this.rerunTimeoutMs, arrangement);
      return (await this.start(last, timeoutMs, arrangement)).run;
    });
    if (!run) return { result: 'missing', message: 'No seed that Leash tried put the tests in this order.' };
    const rerun = toRerun(run, test, isExcused);
    if (rerun.result !== 'missing' || test.kind === 'file' || run.cases.some(({ id }) => id === test.id)) return rerun;

    // It may have another name by now. Running its whole unit shows that.
    if (!hasDate(test.name) && !this.lastWhole?.cases.some(({ id }) => id === test.id)) return rerun;
    const ranWhole = last.at(-1)?.names === null;
    const whole = this.comparedWithLast(ranWhole ? run : await this.runUnit(test.selector[0] ?? ''));
    if (!whole.cases.some(({ id, name }) => id === test.id && name !== test.name)) return rerun;
    const isAnswer = ranWhole || earlier.length === 0;
    return isAnswer ? toRerun(whole, test, isExcused) : this.rerun(earlier, test, { wholeUnit: true, isExcused });
  }

  commandFor(earlier: readonly TestCase[], test: TestCase): string {
    const { suite, runner, call, condition } = this;
    const tests = this.selectable([...earlier, test]);
    // A test without a selector stands for the whole suite.
    const all = test.selector.length > 0 ? selectionsOf(tests) : [];
    const { order, needsScripts } = this.orders.arrangementOf(tests, condition.order);
    const scripts = needsScripts ? runner.orderScripts?.({ order, selections: all }) : undefined;
    const separately = all.length > 1 && (runner.ordering === 'calls' || runner.ordering === 'plugin');
    const dir = join(this.workspace.dir, suite.dir);
    const hasScripts = Boolean(scripts);
    const lines = (separately ? all.map((selection) => [selection]) : [all]).map((selections) => {
      const shown = runner.reproduce({ suite, dir, words: call.words, selections, order, hasScripts });
      const line = lineOf(withLauncher(shown.call ?? call, suite), shown);
      return withVariables(`${shown.preamble ?? ''}${line}`, shown.variables ?? {});
    });
    const plain = withVariables(lines.join('; '), variablesOf(condition));
    const ordered = scripts ? withScripts(plain, scripts) : plain;
    const line = condition.cpuLoad ? withCpuLoad(ordered) : ordered;
    return suite.dir === '.' ? line : `cd ${shellQuote(suite.dir)} && (${line})`;
  }

  hasExactCommand(earlier: readonly TestCase[], test: TestCase): boolean {
    return this.orders.isExact(this.selectable([...earlier, test]), this.condition.order);
  }

  private selectable(tests: readonly TestCase[]): TestCase[] {
    return tests.map((test) => (this.ids.varies(test) ? withWholeUnit(test) : test));
  }

  private async runUnit(unit: string): Promise<TestRun> {
    return (await this.start(this.traits.selectsOne ? [{ unit, names: null }] : [], this.rerunTimeoutMs)).run;
  }

  /** A name that changes with its file is a person's renaming, and shows nothing about names that vary. */
  private async wasEdited({ file }: TestCase): Promise<boolean> {
    if (file === null || !this.lastWhole) return false;
    const stats = await lstat(join(this.workspace.dir, file)).catch(() => null);
    return stats?.isFile() === true && stats.ctimeMs >= this.lastEndedAt;
  }

  private comparedWithLast(run: TestRun): TestRun {
    return this.lastWhole ? this.ids.learn(this.lastWhole, run) : run;
  }

  private async start(
    selections: UnitSelection[],
    usualMs: number,
    { order, needsScripts }: Arrangement = arrangementFor(this.condition.order),
  ): Promise<{ run: TestRun; hung: boolean }> {
    const { workspace, suite, condition } = this;
    const [load, timeoutMs] = condition.cpuLoad ? [START_CPU_LOAD, usualMs * SLOWDOWN_UNDER_LOAD] : ['', usualMs];
    const root = await realpath(workspace.dir);
    const tempDir = await mkdtemp(join(workspace.scratch, 'tests-'));
    const dir = join(root, suite.dir);
    const absolute = selections.map(({ unit, names }) => ({ unit: resolve(dir, unit), names }));
    const scripts = needsScripts ? this.runner.orderScripts?.({ order, selections: absolute }) : undefined;
    const invocation: RunnerInvocation = {
      suite,
      dir,
      tempDir,
      scratch: workspace.scratch,
      words: this.call.words,
      selections,
      order,
      hasScripts: Boolean(scripts),
      launch: ({ call = this.call, preamble = '', env, onLine, ...args }) =>
        workspace.run({
          argv: argvOf(call, args, `${load}${USE_BIN_FOLDERS}${preamble}`),
          cwd: suite.dir,
          env: {
            LEASH_BINS: binFolders(root, suite.dir),
            ...(scripts && { LEASH_ORDER: tempDir }),
            ...variablesOf(condition),
            ...env,
          },
          timeoutMs,
          onLine,
        }),
    };
    try {
      for (const [name, code] of Object.entries(scripts ?? {})) await writeTempFile(invocation, name, code);
      const output: RunnerOutput = await this.runner.run(invocation);
      const ranWhole = (unit: string): boolean => !selections.some((one) => one.unit === unit && one.names !== null);
      const run = this.ids.identify(toTestRun(output, { suite, root, timeoutMs }), ranWhole);
      return { run, hung: output.exit.timedOut };
    } finally {
      await rm(tempDir, { recursive: true, force: true });
      // The removal has just set the time of the folder above.
      this.lastEndedAt = (await lstat(workspace.scratch).catch(() => null))?.ctimeMs ?? 0;
    }
  }
}

function withWholeUnit(test: TestCase): TestCase {
  return { ...test, selector: test.selector.slice(0, 1) };
}

/** Groups tests by unit. The unit of the last test comes last. */
function selectionsOf(tests: readonly TestCase[]): UnitSelection[] {
  const units = new Map<string, Set<string> | null>();
  for (const [at, { selector }] of tests.entries()) {
    const [unit = '', name] = selector;
    const names = units.get(unit);
    if (at === tests.length - 1) units.delete(unit);
    const runsWhole = names === null || name === undefined;
    units.set(unit, runsWhole ? null : (names ?? new Set<string>()).add(name));
  }
  return [...units].map(([unit, names]) => ({ unit, names: names && [...names] }));
}

/** A person's shell does not have the project's own programs on its PATH. */
function withLauncher(call: RunnerCall, { toolchain }: Suite): RunnerCall {
  const at = call.program.findIndex((word) => !word.includes('='));
  const program = call.program[at] ?? '';
  const npx = /^(vitest|jest|_?mocha|ava|playwright|tsx|cross-env)$/.test(program) ? ['npx'] : [];
  const python = toolchain?.packageManager === 'uv' ? ['uv', 'run'] : ['python3', '-m'];
  return { ...call, program: call.program.toSpliced(at, 0, ...(program === 'pytest' ? python : npx)) };
}

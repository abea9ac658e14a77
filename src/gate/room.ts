// Where the clean room's checks run: one set-up checkout at a time, of whichever tree a check needs, and their findings.
import { type CheckRun, idOfCheck } from '../checks/run.ts';
import { listSome } from '../report/text.ts';
import type { PreparedCheckout } from '../runners/prepared.ts';
import type { FindLeftovers, TestCase } from '../runners/tests.ts';
import { type CleanCheckout, type GateContext, openPatched, openUnpatched } from './clean-checkout.ts';
import { isCode } from './edits.ts';
import type { TestLayout } from './layout.ts';
import { watchReads } from './outputs.ts';
import type { PatchResult, PatchUnderTest } from './patch-result.ts';
import type { PathRole } from './paths.ts';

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

/** Ends the checks. `droppable` and `silences` are as in `PatchRefusal`. */
export class Refused extends Error {
  constructor(
    reason: string,
    readonly droppable?: string[],
    readonly silences?: boolean,
  ) {
    super(reason);
  }
}

/** Throws `Refused` if the patch does not pass. */
export type RoomCheck = (room: CleanRoom) => Promise<void>;

interface Occupied {
  /** Null for the unpatched code. */
  tree: string | null;
  clean: PreparedCheckout;
  /** The files when Leash last checked them. */
  expected: string;
  findLeftovers?: FindLeftovers;
  /** The tests' data files that nothing has read since the set-up, and those of them that a run has rewritten. */
  findUnread?: () => string[];
  outputs: Set<string>;
}

// However little time is left, a few cheap reruns are made.
const LEAST_ALLOWANCE_MS = 5000;
const SHARE_OF_TIME_LEFT = 0.15;

export class CleanRoom {
  /** What the checks have found so far. It is filled in even if one of them fails. */
  readonly findings: Pick<PatchResult, 'failing' | 'after' | 'results' | 'caveats' | 'recovered' | 'repair'> = {
    failing: [],
    after: null,
    results: '',
    caveats: [],
  };
  /** The targets that every check so far agrees are fixed. */
  fixed: TestCase[] = [];
  /** The same for the config's `checks`, with what a reviewer should look at. */
  readonly checks = {
    fixed: [] as CheckRun[],
    /** Those that are judged once the suite has run. */
    waiting: [] as CheckRun[],
    failing: [] as PatchResult['failing'],
    recovered: [] as string[],
    signs: [] as string[],
  };
  readonly passedAlone = new Set<TestCase>();
  /** Tests that failed in the suite, and were not seen to fail again. */
  readonly failedOnce: TestCase[] = [];
  suiteMs = 0;
  private occupied?: Occupied;

  constructor(
    readonly context: GateContext,
    /** It is replaced once, when the checks' `fix` commands have run on it. */
    public patch: ClassifiedPatch,
  ) {}

  /** A checkout of `tree`, or of the unpatched code for null. It is fresh unless the last call asked for the same. */
  async at(tree: string | null): Promise<CleanCheckout> {
    if (this.occupied?.tree === tree) return this.occupied.clean;
    const { context, patch } = this;
    await this.leave();
    const clean =
      tree === null
        ? await openUnpatched(context, patch.base)
        : await openPatched(context, { ...patch, tree }, patch.deferredTests);
    if ('failure' in clean) throw new Refused(`With the patch, a clean checkout cannot be set up. ${clean.failure}`);
    this.occupied = { tree, clean, expected: tree ?? patch.base, outputs: new Set() };
    // A set-up may well rebuild generated files that `protect` lists.
    if (context.runner.needsSetUp) await this.checkFiles(['harness', 'test']);
    if (patch.tests) this.occupied.findLeftovers = await clean.tests.recordFiles?.();
    const data = [...patch.layout.paths].filter((path) => !isCode(path) && patch.layout.roleOf(path) === 'test');
    if (tree !== null) this.occupied.findUnread = await watchReads(clean.checkout.workspace, data);
    return clean;
  }

  /** If the runs here have left files behind, the next `at` gives a fresh checkout. */
  async leaveIfDirty(): Promise<void> {
    const { occupied } = this;
    if (!occupied) return;
    if (await occupied.findLeftovers?.()) await this.leave();
    else occupied.findLeftovers = await occupied.clean.tests.recordFiles?.();
  }

  async leave(): Promise<void> {
    await this.checkFiles();
    await this.close();
  }

  async close(): Promise<void> {
    const { occupied } = this;
    this.occupied = undefined;
    await occupied?.clean.close();
  }

  /** Refuses a patch whose code has changed files with these roles. */
  async checkFiles(roles: readonly PathRole[] = ['locked', 'harness', 'test']): Promise<void> {
    const { occupied, patch } = this;
    if (!occupied?.tree) return;
    const previous = occupied.expected;
    // Asked first, since the snapshot reads them.
    const unread = new Set(occupied.findUnread?.());
    occupied.expected = await occupied.clean.checkout.snapshot();
    const changes = await this.context.checkouts.trees.changes(previous, occupied.expected);
    // A test may get as far as writing its output only once the fix is in.
    for (const { path } of changes) if (unread.has(path)) occupied.outputs.add(path);
    const touched = changes.filter(({ path, kind }) => {
      if (occupied.outputs.has(path)) return false;
      const role = patch.layout.roleOf(path);
      // Many suites write their output into the test folder.
      return roles.includes(role) && !(role === 'test' && kind === 'added') && !patch.rewritten?.includes(path);
    });
    if (touched.length === 0) return;
    throw new Refused(
      `Running the patched code changed protected files: ${listSome(touched.map(({ path }) => path))}.`,
    );
  }

  /** How long a check may spend on reruns: `wantedMs`, unless the run is short of time. */
  allowance(wantedMs: number): number {
    const left = (this.context.deadline ?? Number.POSITIVE_INFINITY) - Date.now();
    return Math.min(wantedMs, Math.max(LEAST_ALLOWANCE_MS, left * SHARE_OF_TIME_LEFT));
  }

  /** Takes back targets that a check could not confirm. A patch that has none left is refused. */
  disprove(targets: readonly TestCase[]): void {
    const { fixed, findings, patch } = this;
    const isNew = (test: TestCase): boolean => !findings.failing.some(({ id }) => id === test.id);
    findings.failing.push(...targets.filter(isNew).map(failingEntry));
    this.fixed = fixed.filter(({ id }) => !targets.some((target) => target.id === id));
    if (this.fixed.length === 0 && !this.mayFixCheck() && patch.tests?.targets.length) throw this.nothingFixed();
  }

  mayFixCheck(): boolean {
    const isTarget = ({ check }: CheckRun): boolean => this.patch.checks?.targets.includes(idOfCheck(check)) ?? false;
    return this.checks.fixed.length > 0 || this.checks.waiting.some(isTarget);
  }

  nothingFixed(): Refused {
    const { tests, deferredTests } = this.patch;
    const red = listSome(this.checks.failing.map(({ name }) => JSON.stringify(name)));
    const checks = this.checks.failing.length > 0 ? `These checks still fail in a clean checkout: ${red}.` : '';
    if (!tests?.targets.length) return new Refused(checks);
    const hint = deferredTests.length > 0 ? ' They are judged with all changes to tests and fixtures undone.' : '';
    return new Refused(
      `In a clean checkout, none of the failing tests passes reliably: ${quotedNames(tests.targets)}.${hint}${checks && `\n${checks}`}`,
    );
  }

  caveat(text: string): void {
    if (!this.findings.caveats.includes(text)) this.findings.caveats.push(text);
  }

  record(text: string): void {
    this.findings.results += `${text.trimEnd()}\n\n`;
  }
}

export function failingEntry({ id, name, message }: TestCase): PatchResult['failing'][number] {
  return { id, name, message };
}

export function quotedNames(tests: readonly TestCase[], limit?: number): string {
  return listSome(
    tests.map(({ name }) => JSON.stringify(name)),
    limit,
  );
}

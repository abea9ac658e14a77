// The input and the result of `testPatch`.
import type { CheckRun } from '../checks/run.ts';
import type { LeftOut } from '../report/left-out.ts';
import type { Repair } from '../report/repair.ts';
import type { Way } from '../report/way.ts';
import type { TestCase, TestFilter, TestRun } from '../runners/tests.ts';
import type { PatchRefusal, PatchRules } from './patch.ts';
import type { RoomCheck } from './room.ts';

export interface PatchUnderTest {
  /** The commit that the patch applies to. */
  base: string;
  /** The git tree with the patch applied. */
  tree: string;
  /** Stands for the unpatched code when the set-up fails, if `base` cannot, as with conflict markers in it. */
  setUpControl?: string;
  rules: PatchRules;
  /** A shell command that must succeed with the patch. */
  until?: string;
  /** It was seen to fail on the base, so the patch is what must make it pass. */
  untilFailedBefore?: boolean;
  tests?: TestGoal;
  checks?: CheckGoal;
  /** For targets that do not fail every time. It replaces the checks that they pass with the patch and fail without. */
  proveTargets?: RoomCheck;
  /** The checks' `fix` commands wrote all of it, and no model any. */
  byFixCommands?: boolean;
  /** What the agent was asked to do. A file that it names is not scratch. */
  task?: string;
  /** Tracked files that the set-up or the suite changes even without a patch. */
  rewritten?: readonly string[];
}

export interface TestGoal {
  /** The run on the base commit. */
  before: TestRun;
  /** The tests that the patch is meant to fix. If there are none, it only has to break nothing. */
  targets: TestCase[];
  /** For each target that fails only when it is run in a certain way, by its id. */
  ways?: ReadonlyMap<string, Way>;
  /** Whether a test is flaky or quarantined. It is also asked about tests that did not run on the base. */
  isExcused: TestFilter;
}

interface CheckGoal {
  /** Each of the config's checks, on the base commit. */
  before: CheckRun[];
  /** The ids of the checks that the patch is meant to fix. */
  targets: string[];
  /** The ids of those that failed on the base and passed when rerun. `before` holds the pass. */
  flaky: string[];
}

/** The part of a patch that was judged, and what was taken out of it first. */
export interface Trimmed {
  tree: string;
  leftOut: LeftOut[];
}

export interface PatchResult {
  /** Absent if the patch was judged as it came. */
  trimmed?: Trimmed;
  refusal: PatchRefusal | null;
  /** The ids of the targets proven fixed. None if the patch is refused. */
  fixed: string[];
  /** What still fails, apart from excused and flaky tests. Empty if the patch was refused before anything ran. */
  failing: { id: string; name: string; message: string }[];
  /** The ids of the targets that now pass without the patch too, as after an outage. `until` stands for the command. */
  recovered?: string[];
  after: TestRun | null;
  /** From `proveTargets`. */
  repair?: Repair;
  /** The raw results, for the verifier. */
  results: string;
  /** What the pull request should say about the limits of the proof. */
  caveats: string[];
  /** Hints that the code special-cases the tests. They are shown to the verifier and in the pull request. */
  overfitWarnings: string[];
}

/** Stands for the step's `until` command among the ids of tests. */
export const UNTIL_ID = 'until';

/** A result with nothing in it but the refusal, if there is one. */
export function resultWithoutTests(refusal: PatchResult['refusal'], failing: PatchResult['failing'] = []): PatchResult {
  return { refusal, failing, fixed: [], after: null, results: '', caveats: [], overfitWarnings: [] };
}

// What goes into the gate, and what its first two stages find.
import type { TestCase, TestRun } from '../runners/tests.ts';
import type { PatchRefusal, PatchRules } from './patch.ts';

export interface PatchUnderTest {
  /** A commit. */
  base: string;
  tree: string;
  rules: PatchRules;
  until?: string;
  tests?: TestGoal;
}

export interface TestGoal {
  before: TestRun;
  /** What the patch is meant to mend. With none, it must only break nothing. */
  targets: TestCase[];
  /** The ids of tests known to be flaky or quarantined. */
  excused: ReadonlySet<string>;
}

export interface PatchResult {
  refusal: PatchRefusal | null;
  /** The ids of the targets proven fixed. None if the patch is refused. */
  fixed: string[];
  /** What fails now, less excused and flaky tests. Empty if the patch was refused before anything ran. */
  failing: { id: string; name: string; message: string }[];
  after: TestRun | null;
  /** The raw results, for the verifier. */
  results: string;
  /** What the pull request should say about the limits of the proof. */
  caveats: string[];
  /** What looks like source fitted to the tests, for the verifier and the pull request. */
  overfitWarnings: string[];
}

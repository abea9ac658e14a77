// What the experiments on a repaired test share.
import type { Item } from '../../gate/additions/outline.ts';
import type { Setting } from '../../hunt/reproduction.ts';
import type { Rerun } from '../../runners/tests.ts';
import type { Source, Splice } from './source.ts';

/** The tests' files as they were, or as the patch has them. The product is the patched one in both. */
export type Version = 'old' | 'now';

export interface StrengthExperiments {
  /** Runs a test once, with these changes made for that run alone. */
  run(version: Version, setting: Setting, changes?: readonly Splice[]): Promise<Rerun>;
  hasTime(): boolean;
}

/** A test that the patch may have changed. */
export interface RepairedTest {
  /** In quotation marks. */
  name: string;
  /** A way to run it in which the old test can pass. */
  passing: Setting;
  /** The way in which it failed, and how many runs are likely to meet the failure. */
  flaky: { next(): Setting; runs: number };
  declarations: Record<Version, Item[]>;
  /** Its own file, and the other files of the tests that the patch changes. */
  sources: Record<Version, Source[]>;
}

/** In whole sentences. An experiment that shows the test to be weaker throws `Refused` instead. */
export interface StrengthEvidence {
  shown: string[];
  /** What no experiment could settle. The verifier and the pull request are told. */
  doubts: string[];
}

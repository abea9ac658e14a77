// The interface between Leash and one kind of test runner.
import type { TestOrder } from '../report/condition.ts';
import type { CommandSpec, Exit } from '../system/workspace.ts';
import type { CallArguments, CallPattern, RunnerCall } from './command-line.ts';
import type { RunEvent, UnitSelection } from './events.ts';
import type { OrderPlan, Scripts } from './order-scripts.ts';
import type { Suite } from './suite.ts';
import type { TestCase, Variations } from './tests.ts';

export interface LaunchOptions extends CallArguments, Pick<CommandSpec, 'env' | 'onLine'> {
  /** Shell text of Leash's own that runs first. */
  preamble?: string;
  /** Replaces the suite's command. */
  call?: RunnerCall;
}

/** One start of a runner, on the whole suite or on a selection. */
export interface RunnerInvocation {
  suite: Suite;
  /** The suite's folder, absolute. */
  dir: string;
  /** An empty folder for this invocation alone, so that no report in it can be an old one. */
  tempDir: string;
  /** A folder that lasts as long as the workspace. */
  scratch: string;
  /** The arguments that the suite's command gives the runner. */
  words: string[];
  /** What to run, in order. Empty: the whole suite. */
  selections: UnitSelection[];
  /** For whatever `selections` leaves open. */
  order?: TestOrder;
  /** The adapter's `orderScripts` are in `SCRIPTS_FOLDER`, and the runner is to load them. */
  hasScripts?: boolean;
  launch(options: LaunchOptions): Promise<Exit>;
}

export interface RunnerOutput {
  events: RunEvent[];
  exit: Exit;
  notes?: string[];
}

export const REORDERS_ALL = { reversed: 'files and tests', shuffled: 'files and tests' } as const;

export interface RunnerAdapter {
  callPattern?: CallPattern;
  /**
   * How units run in a chosen order. `arguments`: as they are named. `plugin`: only with Leash's help, so that a person
   * needs a command for each. `calls`: only by a call for each. `none`: not at all.
   */
  ordering: 'arguments' | 'plugin' | 'calls' | 'none';
  /** What `order` moves. Without this, nothing. */
  reorders?: Pick<Variations, 'reversed' | 'shuffled'>;
  /** For a runner that follows a plan only with Leash's code inside it. */
  orderScripts?(plan: OrderPlan): Scripts | undefined;
  /** For a runner that can only be given a seed: what its shuffle moves as one. */
  shuffledAs?(test: TestCase): string;
  run(invocation: RunnerInvocation): Promise<RunnerOutput>;
  /** The selection as a person would type it. */
  reproduce(
    invocation: Pick<RunnerInvocation, 'suite' | 'dir' | 'words' | 'selections' | 'order' | 'hasScripts'>,
  ): CallArguments & Pick<LaunchOptions, 'call' | 'preamble'> & { variables?: Record<string, string> };
}

// What each test runner implements.
import type { CommandSpec, Exit } from '../system/workspace.ts';
import type { Arguments, Call, Signature } from './command-line.ts';
import type { Choice, RunEvent } from './events.ts';
import type { Suite } from './suite.ts';

export interface Launch extends Arguments, Pick<CommandSpec, 'env' | 'onLine'> {
  /** Shell text of Leash's own that runs first. */
  preamble?: string;
  /** Replaces the suite's command. */
  call?: Call;
}

/** One start of a runner. */
export interface Job {
  suite: Suite;
  /** The suite's folder, absolute. */
  dir: string;
  /** An empty folder for this job alone, so that no report in it can be an old one. */
  folder: string;
  /** A folder that lasts as long as the workspace. */
  scratch: string;
  /** The arguments that the suite's command gives the runner. */
  words: string[];
  /** What to run, in order. Empty: the whole suite. */
  choices: Choice[];
  launch(launch: Launch): Promise<Exit>;
}

export interface Outcome {
  events: RunEvent[];
  exit: Exit;
}

export interface Runner {
  signature?: Signature;
  /**
   * How units run in a chosen order. `arguments`: as they are named. `plugin`: only with Leash's help, so that a person
   * needs a command for each. `calls`: only by a call for each. `none`: not at all.
   */
  ordering: 'arguments' | 'plugin' | 'calls' | 'none';
  run(job: Job): Promise<Outcome>;
  /** The selection as a person would type it. */
  reproduce(selection: Pick<Job, 'suite' | 'words' | 'choices'>): Arguments & Pick<Launch, 'call'>;
}

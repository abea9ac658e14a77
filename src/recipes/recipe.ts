import type { Config, Loop, RecipeSummary } from '../config/config.ts';
import type { PlannedStep, StepKind } from '../loop/step-kind.ts';
import type { Remote } from '../proposals/remote.ts';
import type { RunRequest } from '../requests/request.ts';
import type { Claim } from '../state/claims.ts';
import type { State } from '../state/state.ts';

/** A kind of step that the config can name with `uses`. */
export interface Recipe extends StepKind {
  /** A second step that always comes with it. Whoever needs the first step needs both. */
  followUp?(step: PlannedStep): PlannedStep;
  /** The triggers that could never start it, each with the reason. */
  refusedTriggers?: RecipeSummary['refusedTriggers'];
  /** For a recipe that picks the branches that it works on: the runs that are needed now. */
  findJobs?(search: JobSearch): Promise<FoundJob[]>;
}

export interface JobSearch {
  remote: Remote;
  config: Config;
  loop: Loop;
  /** What started the search. */
  request: RunRequest;
  state: State;
  /** False if an earlier run has already taken this on. */
  isNew(claim: Claim): boolean;
}

export interface FoundJob extends Pick<RunRequest, 'loop' | 'job' | 'branch' | 'sha' | 'pullRequest' | 'guidance'> {
  claims: Claim[];
}

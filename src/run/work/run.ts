// What the stages of the work phase are given, and what they find.
import type { CheckTriage } from '../../checks/triage.ts';
import type { Config, Loop } from '../../config/config.ts';
import type { RunContext } from '../../loop/context.ts';
import type { FailureText } from '../../loop/prompts.ts';
import type { StepResult } from '../../loop/result.ts';
import type { Revision } from '../../loop/revision.ts';
import type { FoundTarget, PlannedStep } from '../../loop/step-kind.ts';
import type { FixEligibility } from '../../proposals/eligibility.ts';
import type { RetestSummary } from '../../proposals/retest.ts';
import type { Failure } from '../../report/report.ts';
import type { Target } from '../../report/target.ts';
import type { QuarantineObservations } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import type { Host } from '../host.ts';
import type { Conclusion } from '../outcome.ts';
import type { Ticket, WorkResult } from '../ticket.ts';
import type { EarlierWork } from './kept.ts';

export interface Run {
  host: Host;
  ticket: Ticket;
  config: Config;
  loop: Loop;
  /** Empty if the job is only to rebase a branch or to retest a proposal. */
  steps: PlannedStep[];
  context: RunContext;
  /** The commit under test. */
  base: Revision;
  /** The results of runs that were admitted together with this one, and are not published yet. */
  earlier: readonly WorkResult[];
  /** What a run of this loop kept when it was cut off. */
  earlierWork?: EarlierWork;
  /** What this run would only buy again, since it waits for a person's consent. */
  waitingWork?: EarlierWork;
}

/** What is known so far. Each stage returns only what it adds. */
export interface Findings
  extends Pick<
    WorkResult,
    'rebased' | 'patches' | 'savedPatch' | 'kept' | 'keptAfterProposal' | 'replacesKept' | 'pace' | 'installed'
  > {
  /** What the goal's command last printed. */
  goalOutput: FailureText[];
  /** Null if no suite has run. */
  suite: Triage | null;
  /** Null until the config's checks have run. */
  checks: CheckTriage | null;
  observations: QuarantineObservations | null;
  regressions?: WorkResult['regressions'];
  targets: FoundTarget[] | null;
  retests: RetestSummary[];
  eligibilityOf(target: Target): FixEligibility;
  /** Where the steps start, if that is not the base: on the open proposal, or on the rebased branch. */
  start?: Revision;
  /** The loop's open proposal, if its only fault here is that its targets still fail. */
  unproven?: Revision;
  results: StepResult[];
  remaining: string[];
  notes: string[];
  /** Set by the stage that ends the run. */
  conclusion?: Conclusion;
}

export type WorkStage = (run: Run, found: Findings) => Promise<Partial<Findings>>;

export const NOTHING_FOUND: Findings = {
  goalOutput: [],
  suite: null,
  checks: null,
  observations: null,
  targets: null,
  retests: [],
  eligibilityOf: () => 'eligible',
  rebased: false,
  results: [],
  patches: [],
  savedPatch: null,
  kept: null,
  replacesKept: null,
  remaining: [],
  notes: [],
};

/** Those of the tests, and then those of the checks. */
export function failuresIn({ suite, checks }: Pick<Findings, 'suite' | 'checks'>): Failure[] {
  return [...(suite?.failures ?? []), ...(checks?.failures ?? [])];
}

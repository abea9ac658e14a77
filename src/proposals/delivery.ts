import type { Report } from '../report/report.ts';
import type { Proposal } from '../state/state.ts';

/** What became of a run's work. With an `error`, the rest says how far it got. */
export interface Delivery {
  /** The proposal as it now stands, for the state. */
  proposal?: Proposal;
  /** Where a person finds the work. */
  shown?: Pick<Report, 'branch' | 'pullRequest'>;
  /** Replaces the run's own outcome. */
  conclusion?: Pick<Report, 'outcome' | 'reason'>;
  /** A person has already decided on this very work, so making it again would change nothing. */
  isDecided?: boolean;
  notes?: string[];
  /** The head of commits that passed every check, and could not be pushed. */
  unpushed?: string;
  error?: unknown;
}

export function whereToFind({ branch, pullRequest }: Proposal): Delivery['shown'] {
  return { branch, pullRequest: pullRequest?.url ?? null };
}

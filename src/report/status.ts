// What `leash status`, `/loop-status` and the dashboard show.
import type { Failure } from './report.ts';
import type { TestHistory, Trend } from './test-history.ts';

export interface SpendWindow {
  spentUsd: number;
  reservedUsd: number;
  capUsd: number;
}

export interface QuarantinedTest extends Pick<Failure, 'name' | 'file' | 'evidence' | 'rate' | 'condition'> {
  class: string;
  since: string;
  passes: number;
  /** Absent if no run is on record. */
  history?: TestHistory;
  trend: Trend;
  ageDays: number;
}

/** `introduced` is null while there are too few runs to tell it from an old flake. */
export interface RegressedTest extends Failure {
  /** The green commit that it is compared with. */
  comparedWith: string;
  since: string;
  ageDays: number;
}

/** Times are ISO 8601. Part of the JSON interface. */
export interface Status {
  warnings: string[];
  regressions: RegressedTest[];
  paused: { loop: string | null; by: string; at: string }[];
  live: {
    runId: string;
    loop: string;
    target: string;
    where: string;
    startedAt: string;
    expiresAt: string;
    reservedUsd: number;
  }[];
  foreground: {
    loop: string;
    where: string;
    cadence: string;
    startedAt: string;
    expiresAt: string;
    totalUsd: number;
  }[];
  schedules: { loop: string; nextAt: string | null; quiet: boolean; reason: string | null }[];
  spend: { day: SpendWindow; month: SpendWindow; daily: { date: string; usd: number }[] };
  proposals: {
    loop: string;
    target: string;
    branch: string;
    adopted: boolean;
    pullRequest: string | null;
    fixes: number;
  }[];
  parked: { name: string; target: string; runs: number; at: string }[];
  /** Changes to stale tests, each with the command that accepts it. */
  testChanges: { loop: string; target: string; files: string[]; command: string }[];
  /** Worst first. */
  quarantine: QuarantinedTest[];
  savedPatches: { loop: string; target: string; at: string; command: string }[];
  /** Messages that are still to be worked on. A parked one has had three runs that did not finish. */
  inbox: { loop: string; target: string; at: string; parked: boolean; text: string }[];
  recent: {
    runId: string;
    loop: string;
    target: string;
    at: string;
    outcome: string;
    reason: string;
    spentUsd: number;
  }[];
}

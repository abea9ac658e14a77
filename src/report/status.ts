// What `leash status`, `/loop-status` and the dashboard show.

export interface SpendWindow {
  spentUsd: number;
  reservedUsd: number;
  capUsd: number;
}

/** Times are ISO 8601. Part of the JSON interface. */
export interface Status {
  warnings: string[];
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
  quarantine: { name: string; file: string | null; class: string; since: string; passes: number; evidence: string }[];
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

// The stored format. A released version must open in every later release: add optional fields, or raise the version
// and migrate.
import * as z from 'zod';
import { changeSchema } from '../report/change.ts';
import { outcomeSchema } from '../report/report.ts';
import { LeashError } from '../system/errors.ts';
import { quarantineEntrySchema } from './quarantine.ts';
import { scheduleRecordSchema } from './schedule.ts';

/** Of every proposal's branch. On these only a person starts a run, so that Leash cannot set itself off. */
export const BRANCH_PREFIX = 'leash/';

const VERSION = 1;
const time = z.iso.datetime();
const usd = z.number().nonnegative();

/** Lets another run on the same machine see at once that the holder has died. */
const processSchema = z.object({ machine: z.string(), pid: z.int().positive() });

const leaseSchema = z.object({
  runId: z.string(),
  loop: z.string(),
  /** The loop that pays and can be stopped instead, when it looks after the proposal of `loop`. */
  by: z.string().optional(),
  /** The loop that can stop it too, when it continues a saved patch of `loop`. */
  continuedBy: z.string().optional(),
  target: z.string(),
  trigger: z.string(),
  /** For a person: a host name, or the address of a workflow run. */
  where: z.string(),
  process: processSchema.nullable(),
  startedAt: time,
  expiresAt: time,
  reservedUsd: usd,
});

const pastRunSchema = z.object({
  runId: z.string(),
  loop: z.string(),
  target: z.string(),
  trigger: z.string(),
  at: time,
  outcome: outcomeSchema,
  reason: z.string(),
  spentUsd: usd,
  /** It never reported back, and was charged its whole reservation. */
  vanished: z.boolean(),
});

export const proposalSchema = z.object({
  loop: z.string(),
  target: z.string(),
  branch: z.string(),
  /** `adopted`: a person committed to it. `closed`: a person turned it down. `done`: merged, or no longer needed. */
  status: z.enum(['open', 'adopted', 'closed', 'done']),
  base: z.string(),
  head: z.string(),
  pullRequest: z.object({ number: z.int(), url: z.string() }).nullable(),
  commits: z.array(z.object({ sha: z.string(), patchId: z.string(), change: changeSchema })),
  at: time,
});

const attemptSchema = z.object({
  target: z.string(),
  id: z.string(),
  name: z.string(),
  fingerprint: z.string(),
  /** Runs that tried and did not mend it. */
  runs: z.int(),
  at: time,
});

const savedPatchSchema = z.object({
  loop: z.string(),
  target: z.string(),
  /** The patch is the file `patches/<runId>.patch` beside the state. */
  runId: z.string(),
  blob: z.string(),
  base: z.string(),
  /** The request with which `maintain` may continue it, or null if that is for a person to decide. */
  request: z.record(z.string(), z.unknown()).nullable(),
  at: time,
});

const foregroundLoopSchema = z.object({
  id: z.string(),
  loop: z.string(),
  where: z.string(),
  process: processSchema,
  cadence: z.string(),
  startedAt: time,
  expiresAt: time,
  totalUsd: usd,
});

export const stateSchema = z.object({
  version: z.literal(VERSION),
  /** A null loop pauses them all. */
  pauses: z.array(z.object({ loop: z.string().nullable(), by: z.string(), at: time })),
  leases: z.array(leaseSchema),
  /** Settled spend, one entry for each loop and hour. */
  ledger: z.array(z.object({ loop: z.string(), at: time, usd })),
  /** Oldest first. */
  history: z.array(pastRunSchema),
  /** Events that have had their run. */
  events: z.array(z.object({ key: z.string(), at: time })),
  schedules: z.array(scheduleRecordSchema.extend({ loop: z.string() })),
  foreground: z.array(foregroundLoopSchema),
  quarantine: z.array(quarantineEntrySchema),
  attempts: z.array(attemptSchema),
  proposals: z.array(proposalSchema),
  saved: z.array(savedPatchSchema),
  /** The latest commit of each branch on which nothing real failed. */
  greens: z.array(z.object({ target: z.string(), commit: z.string(), at: time })),
});

export type State = z.infer<typeof stateSchema>;
export type Lease = z.infer<typeof leaseSchema>;
export type PastRun = z.infer<typeof pastRunSchema>;
export type Proposal = z.infer<typeof proposalSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type SavedPatch = z.infer<typeof savedPatchSchema>;
export type ProcessId = z.infer<typeof processSchema>;

export function emptyState(): State {
  return {
    version: VERSION,
    pauses: [],
    leases: [],
    ledger: [],
    history: [],
    events: [],
    schedules: [],
    foreground: [],
    quarantine: [],
    attempts: [],
    proposals: [],
    saved: [],
    greens: [],
  };
}

export function parseState(text: string): State {
  let data: { version?: unknown } | null;
  try {
    data = JSON.parse(text);
  } catch {
    throw unreadable('it is not JSON');
  }
  if (typeof data?.version === 'number' && data.version > VERSION) {
    throw new LeashError(
      `Leash's state has format ${data.version}, and this Leash knows formats up to ${VERSION}. Upgrade Leash.`,
    );
  }
  const parsed = stateSchema.safeParse(data);
  if (!parsed.success) throw unreadable(z.prettifyError(parsed.error).split('\n').slice(0, 2).join(''));
  return parsed.data;
}

function unreadable(cause: string): LeashError {
  return new LeashError(
    `Leash's state cannot be read (${cause}), so nothing was run or changed. Repair state.json on refs/leash/state, ` +
      'or start afresh, forgetting spend and quarantine, with: git push origin :refs/leash/state',
  );
}

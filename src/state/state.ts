// The stored format. A released version must open in every later release: raise the version, and add the step to
// `parse.ts`.
import * as z from 'zod';
import { changeSchema, droppedChangeSchema } from '../report/change.ts';
import { outcomeSchema, stageSchema } from '../report/report.ts';
import { targetSchema } from '../report/target.ts';
import { freshJobSchema } from '../requests/job.ts';
import { requestSchema } from '../requests/request.ts';
import { leftQuarantineSchema, quarantineEntrySchema } from './quarantine.ts';
import { regressionSchema } from './regression.ts';
import { scheduleRecordSchema } from './schedule.ts';

/** Of every proposal's branch. On these only a person starts a run, so that Leash cannot set itself off. */
export const BRANCH_PREFIX = 'leash/';

export const STATE_VERSION = 2;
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
  targetBranch: z.string(),
  commit: z.string().optional(),
  /** The kinds of target that the run may fix. A later run on the same branch leaves those to it. */
  fixes: z.array(targetSchema.shape.kind),
  /** The message in the inbox that the run works on. */
  messageId: z.string().optional(),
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
  targetBranch: z.string(),
  trigger: z.string(),
  at: time,
  outcome: outcomeSchema,
  reason: z.string(),
  spentUsd: usd,
  /** It never reported back, and was charged its whole reservation. */
  vanished: z.boolean(),
  /** The loop that paid, if that is not `loop`. */
  by: z.string().optional(),
});

export const proposalSchema = z.object({
  loop: z.string(),
  targetBranch: z.string(),
  branch: z.string(),
  /** `adopted`: a person committed to it. `closed`: a person turned it down. `done`: merged, or no longer needed. */
  status: z.enum(['open', 'adopted', 'closed', 'done']),
  base: z.string(),
  head: z.string(),
  /** The run that made `head`. A signed commit cannot be made twice, so a second publishing knows its work by this. */
  runId: z.string().optional(),
  pullRequest: z.object({ number: z.int(), url: z.string() }).nullable(),
  commits: z.array(z.object({ sha: z.string(), patchId: z.string(), change: changeSchema })),
  dropped: z.array(droppedChangeSchema),
  at: time,
});

const attemptSchema = targetSchema.extend({
  targetBranch: z.string(),
  /** Runs that tried and did not fix it. */
  runs: z.int(),
  at: time,
});

const savedPatchSchema = z.object({
  loop: z.string(),
  targetBranch: z.string(),
  /** The patch is the file `patches/<runId>.patch` beside the state. */
  runId: z.string(),
  blob: z.string(),
  base: z.string(),
  /** What was asked for, or null if only a person may continue it. */
  request: z.object({ job: freshJobSchema, guidance: z.string().optional() }).nullable(),
  at: time,
});

/** A change to the tests in `files`, which only a run that may edit them takes up. `targets` fail without any of it. */
export const waitingSchema = z.object({ files: z.array(z.string()).min(1), targets: z.array(targetSchema) });

const keptEntrySchema = z.object({
  loop: z.string(),
  targetBranch: z.string(),
  /** The work is the file `kept/<runId>.json` beside the state. */
  runId: z.string(),
  blob: z.string(),
  /** Null if the run had no patch yet, and kept only its triage. */
  stage: stageSchema.nullable(),
  waiting: waitingSchema.optional(),
  at: time,
});

export const messageSchema = z.object({
  id: z.string(),
  loop: z.string(),
  targetBranch: z.string(),
  request: requestSchema.pick({
    job: true,
    trigger: true,
    key: true,
    actor: true,
    replyTo: true,
    guidance: true,
    pullRequest: true,
    retry: true,
    editTests: true,
  }),
  /** Runs that took it up and may have spent money. */
  runs: z.int(),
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

export const greenSchema = z.object({
  targetBranch: z.string(),
  commit: z.string(),
  /** The commit that was green before this one. */
  previous: z.string().optional(),
  /** A hash of the installed dependencies' versions, or null if there were none. Format 1 did not record it. */
  installed: z.string().nullable().optional(),
  /** A hash of each check that passed on it. */
  checks: z.array(z.string()).optional(),
  at: time,
});

export const stateSchema = z.object({
  version: z.literal(STATE_VERSION),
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
  /** Oldest first. */
  leftQuarantine: z.array(leftQuarantineSchema).default([]),
  regressions: z.array(regressionSchema).default([]),
  attempts: z.array(attemptSchema),
  proposals: z.array(proposalSchema),
  saved: z.array(savedPatchSchema),
  /** Work that was cut off, for the next run of its loop to finish. Oldest first. */
  kept: z.array(keptEntrySchema).default([]),
  /** Messages that are still to be worked on, oldest first. */
  inbox: z.array(messageSchema),
  /** The latest commit of each branch on which nothing real failed. */
  greens: z.array(greenSchema),
  /** Failures that have been reported as `environment`, which a person may then overrule. */
  outages: z.array(targetSchema.pick({ kind: true, id: true }).extend({ targetBranch: z.string(), at: time })),
});

export type State = z.infer<typeof stateSchema>;
export type Lease = z.infer<typeof leaseSchema>;
export type PastRun = z.infer<typeof pastRunSchema>;
export type Proposal = z.infer<typeof proposalSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type SavedPatch = z.infer<typeof savedPatchSchema>;
export type KeptEntry = z.infer<typeof keptEntrySchema>;
export type Message = z.infer<typeof messageSchema>;
export type ProcessId = z.infer<typeof processSchema>;

export function emptyState(): State {
  return {
    version: STATE_VERSION,
    pauses: [],
    leases: [],
    ledger: [],
    history: [],
    events: [],
    schedules: [],
    foreground: [],
    quarantine: [],
    leftQuarantine: [],
    regressions: [],
    attempts: [],
    proposals: [],
    saved: [],
    kept: [],
    inbox: [],
    greens: [],
    outages: [],
  };
}

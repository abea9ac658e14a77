// The quarantine's life cycle, as pure functions over its entries.
import * as z from 'zod';
import { runsToShow } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import { historyOf } from '../report/test-history.ts';
import type { TestRun } from '../runners/tests.ts';
import { type QuarantineEntry, quarantineEntrySchema, testIdentitySchema } from '../state/quarantine.ts';
import { mayHideTestsIn } from './cases.ts';
import { normaliseMessage } from './fingerprint.ts';

export const MESSAGE_KEPT = 500;
const MOST_RERUNS_TO_RELEASE = 200;

const entryResultSchema = testIdentitySchema.extend({ result: z.enum(['passed', 'failed', 'real', 'absent']) });

/** What one run saw. It is applied later, to a quarantine that other runs may have changed meanwhile. */
export const quarantineObservationsSchema = z.object({
  unstable: z.array(quarantineEntrySchema),
  /** The result in this run of each test that was already quarantined. */
  sightings: z.array(entryResultSchema),
  /** The suite ran as usual on the default branch, with no mass failure. */
  isOrdinaryRun: z.boolean().optional(),
  /** What a hunt found, whether or not it was already quarantined. */
  hunted: z.array(quarantineEntrySchema).optional(),
  /** Of tests that an earlier hunt found, each in its own condition. */
  reruns: z.array(testIdentitySchema.extend({ passes: z.int(), failed: z.boolean() })).optional(),
});

export type QuarantineObservations = z.infer<typeof quarantineObservationsSchema>;
type EntryResult = z.infer<typeof entryResultSchema>;
export type TestIdentity = z.infer<typeof testIdentitySchema>;

interface TriagedRun {
  run: TestRun;
  failures: readonly Failure[];
  massFailure: boolean;
}

/** Each list holds names. `dropped` tests no longer run at all. */
export interface QuarantineUpdate {
  entries: QuarantineEntry[];
  added: string[];
  released: string[];
  madeReal: string[];
  dropped: string[];
}

export function covers(entry: TestIdentity, test: TestIdentity): boolean {
  if (entry.id !== null) return entry.id === test.id;
  return entry.name === test.name && (entry.file === null || entry.file === test.file);
}

export function isQuarantined(entries: readonly QuarantineEntry[], test: TestIdentity): boolean {
  return entries.some((entry) => covers(entry, test));
}

/** Null if the run says nothing about the entry. */
function resultFor(entry: TestIdentity, { run, failures, massFailure }: TriagedRun): EntryResult['result'] | null {
  const own = failures.filter((failure) => covers(entry, failure));
  if (own.some((failure) => failure.introduced || failure.class === 'environment')) return null;
  if (own.some((failure) => failure.class === 'real') && !massFailure) return 'real';
  if (own.length > 0) return 'failed';
  if (run.cases.some((test) => test.status === 'passed' && covers(entry, test))) return 'passed';
  return mayHideTestsIn(run, entry.file) ? null : 'absent';
}

function entryFor(failure: Failure, now: number, run: 'f' | ''): QuarantineEntry[] {
  if (failure.introduced || (failure.class !== 'flaky' && failure.class !== 'order-dependent')) return [];
  const { id, name, file, reruns, evidence, polluter, reproduce, rate, condition, scope } = failure;
  const message = normaliseMessage(failure.message).slice(0, MESSAGE_KEPT);
  const found = { class: failure.class, reruns, message, evidence, polluter, reproduce, rate, condition, scope };
  const counters = initialCounters(now);
  return [{ id, name, file, ...found, ...counters, history: historyOf(run, counters.since) }];
}

export function initialCounters(now: number): Pick<QuarantineEntry, 'since' | 'passes' | 'absences'> {
  return { since: new Date(now).toISOString(), passes: 0, absences: 0 };
}

/** A failure that the change under test introduced neither enters the quarantine nor affects an entry. */
export function observeQuarantine(
  triage: TriagedRun,
  entries: readonly QuarantineEntry[],
  now: number,
): QuarantineObservations {
  const fresh = triage.massFailure ? [] : triage.failures.filter((failure) => !isQuarantined(entries, failure));
  return {
    unstable: fresh.flatMap((failure) => entryFor(failure, now, 'f')),
    isOrdinaryRun: !triage.massFailure,
    sightings: entries.flatMap(({ id, name, file }) => {
      const result = resultFor({ id, name, file }, triage);
      return result ? [{ id, name, file, result }] : [];
    }),
  };
}

/** Adds a hunt's findings to what the same run saw before it, if anything. */
export function observeHunt(
  findings: readonly Failure[],
  before: QuarantineObservations | null,
  now: number,
): QuarantineObservations {
  const hunted = findings.flatMap((failure) => entryFor(failure, now, ''));
  return { unstable: [], sightings: [], ...before, hunted: hunted.map((entry) => ({ ...entry, rerunsPassed: 0 })) };
}

/** How many tests these observations add to the quarantine. */
export function countNewcomers(
  { unstable, hunted = [] }: QuarantineObservations,
  entries: readonly QuarantineEntry[],
): number {
  return unstable.length + hunted.filter((test) => !isQuarantined([...entries, ...unstable], test)).length;
}

export function isSame(a: TestIdentity, b: TestIdentity): boolean {
  return a.id === b.id && (a.id !== null || (a.name === b.name && a.file === b.file));
}

export function resultSeenFor(
  entry: TestIdentity,
  { unstable, sightings }: QuarantineObservations,
): EntryResult['result'] | undefined {
  // Another run may have added the entry since this one began.
  if (unstable.some((test) => covers(entry, test))) return 'failed';
  return sightings.find((seen) => isSame(seen, entry))?.result;
}

/** How many more reruns a test that a hunt found must pass before its rate says that it is repaired. */
export function rerunsOwed({ rate, rerunsPassed }: QuarantineEntry): number {
  if (rerunsPassed === undefined) return 0;
  const needed = rate?.failed ? runsToShow(rate) : 1;
  return Math.max(0, Math.min(needed, MOST_RERUNS_TO_RELEASE) - rerunsPassed);
}

function withRunCounted(entry: QuarantineEntry, observations: QuarantineObservations): QuarantineEntry {
  const result = resultSeenFor(entry, observations);
  if (result === undefined) return entry;
  if (result === 'absent') return { ...entry, absences: entry.absences + 1 };
  const present = { ...entry, absences: 0 };
  if (entry.rerunsPassed === undefined) return { ...present, passes: result === 'passed' ? entry.passes + 1 : 0 };

  const rerun = observations.reruns?.find((each) => isSame(each, entry));
  if (result !== 'passed' || rerun?.failed) return { ...present, passes: 0, rerunsPassed: 0 };
  if (!rerun?.passes) return present;
  return { ...present, passes: entry.passes + 1, rerunsPassed: entry.rerunsPassed + rerun.passes };
}

/** The hunt knows better how the test fails. Who the entry stands for, its past and a person's reason stay. */
function withFinding(entry: QuarantineEntry, hunted: readonly QuarantineEntry[]): QuarantineEntry {
  const finding = hunted.find((test) => covers(entry, test));
  if (!finding) return entry;
  const { id, file, since, history, evidence } = entry;
  return { ...finding, id, file, since, history, ...(entry.class === 'manual' && { class: 'manual', evidence }) };
}

export function updateQuarantine(
  entries: readonly QuarantineEntry[],
  observations: QuarantineObservations,
  releaseAfter: number,
): QuarantineUpdate {
  const { unstable, hunted = [] } = observations;
  const update: QuarantineUpdate = { entries: [], added: [], released: [], madeReal: [], dropped: [] };
  for (const before of entries) {
    const entry = withFinding(withRunCounted(before, observations), hunted);
    if (resultSeenFor(before, observations) === 'real') update.madeReal.push(entry.name);
    else if (entry.passes >= releaseAfter && rerunsOwed(entry) === 0) update.released.push(entry.name);
    else if (entry.absences >= releaseAfter) update.dropped.push(entry.name);
    else update.entries.push(entry);
  }
  const added = [...unstable, ...hunted.filter((test) => !isQuarantined(unstable, test))]
    .filter((test) => !isQuarantined(entries, test))
    .map((entry) => withFinding(entry, hunted));
  return { ...update, entries: [...update.entries, ...added], added: added.map(({ name }) => name) };
}

// The quarantine's life cycle, as pure functions over its entries.
import { posix } from 'node:path';
import * as z from 'zod';
import type { Failure } from '../report/report.ts';
import type { TestRun } from '../runners/tests.ts';
import { type QuarantineEntry, quarantineEntrySchema } from '../state/quarantine.ts';
import { LeashError } from '../system/errors.ts';
import { mayHideTestsIn } from './cases.ts';
import { normaliseMessage } from './fingerprint.ts';

const MESSAGE_KEPT = 500;

const entryResultSchema = z.object({
  ...quarantineEntrySchema.pick({ id: true, name: true, file: true }).shape,
  result: z.enum(['passed', 'failed', 'real', 'absent']),
});

/** What one run saw. It is applied later, to a quarantine that other runs may have changed meanwhile. */
export const quarantineObservationsSchema = z.object({
  unstable: z.array(quarantineEntrySchema),
  /** The result in this run of each test that was already quarantined. */
  sightings: z.array(entryResultSchema),
});

export type QuarantineObservations = z.infer<typeof quarantineObservationsSchema>;
type EntryResult = z.infer<typeof entryResultSchema>;
type TestIdentity = Pick<QuarantineEntry, 'id' | 'name' | 'file'>;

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

function covers(entry: TestIdentity, test: TestIdentity): boolean {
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

function entryFor(failure: Failure, now: number): QuarantineEntry[] {
  if (failure.introduced || (failure.class !== 'flaky' && failure.class !== 'order-dependent')) return [];
  const { id, name, file, reruns, evidence, polluter, reproduce } = failure;
  const message = normaliseMessage(failure.message).slice(0, MESSAGE_KEPT);
  return [
    { id, name, file, class: failure.class, reruns, message, evidence, polluter, reproduce, ...initialCounters(now) },
  ];
}

function initialCounters(now: number): Pick<QuarantineEntry, 'since' | 'passes' | 'absences'> {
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
    unstable: fresh.flatMap((failure) => entryFor(failure, now)),
    sightings: entries.flatMap(({ id, name, file }) => {
      const result = resultFor({ id, name, file }, triage);
      return result ? [{ id, name, file, result }] : [];
    }),
  };
}

function isSame(a: TestIdentity, b: TestIdentity): boolean {
  return a.id === b.id && (a.id !== null || (a.name === b.name && a.file === b.file));
}

function withResultCounted(entry: QuarantineEntry, result: EntryResult['result'] | undefined): QuarantineEntry {
  if (result === undefined) return entry;
  if (result === 'absent') return { ...entry, absences: entry.absences + 1 };
  return { ...entry, passes: result === 'passed' ? entry.passes + 1 : 0, absences: 0 };
}

export function updateQuarantine(
  entries: readonly QuarantineEntry[],
  { unstable, sightings }: QuarantineObservations,
  releaseAfter: number,
): QuarantineUpdate {
  const update: QuarantineUpdate = { entries: [], added: [], released: [], madeReal: [], dropped: [] };
  for (const before of entries) {
    // Another run may have added the entry since this one began.
    const failedHere = unstable.some((test) => covers(before, test));
    const result = failedHere ? 'failed' : sightings.find((seen) => isSame(seen, before))?.result;
    const entry = withResultCounted(before, result);
    if (result === 'real') update.madeReal.push(entry.name);
    else if (entry.passes >= releaseAfter) update.released.push(entry.name);
    else if (entry.absences >= releaseAfter) update.dropped.push(entry.name);
    else update.entries.push(entry);
  }
  const added = unstable.filter((test) => !isQuarantined(entries, test));
  return { ...update, entries: [...update.entries, ...added], added: added.map(({ name }) => name) };
}

/** A test as a person names it. `file` is from the repository's root. */
export interface TestName {
  name: string;
  file?: string;
}

function identityOf({ name, file }: TestName): TestIdentity {
  if (name.trim() === '') throw new LeashError('Give the name of a test, as `leash triage` prints it.');
  return { id: null, name, file: file ? posix.normalize(file) : null };
}

/** Adding a test again replaces its reason and resets its counters. */
export function addToQuarantine(
  entries: readonly QuarantineEntry[],
  test: TestName & { reason?: string },
  now: number,
): QuarantineEntry[] {
  const identity = identityOf(test);
  const evidence = test.reason?.slice(0, MESSAGE_KEPT) || 'A person quarantined it.';
  const added: QuarantineEntry = {
    ...identity,
    class: 'manual',
    evidence,
    reruns: [],
    message: '',
    polluter: null,
    reproduce: null,
    ...initialCounters(now),
  };
  return [...entries.filter((entry) => !isSame(entry, identity)), added];
}

/** Removes every entry of that name, or only those in `file`. Throws if there is none. */
export function removeFromQuarantine(entries: readonly QuarantineEntry[], test: TestName): QuarantineEntry[] {
  const identity = identityOf(test);
  const kept = entries.filter((entry) => !covers(identity, entry));
  if (kept.length < entries.length) return kept;
  const place = identity.file === null ? '' : ` in ${identity.file}`;
  throw new LeashError(
    `No test named "${identity.name}"${place} is in quarantine. \`leash quarantine list\` shows those that are.`,
  );
}

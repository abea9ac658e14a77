// The quarantine's life cycle, as pure functions over its entries.
import { posix } from 'node:path';
import * as z from 'zod';
import type { Failure } from '../report/report.ts';
import type { TestRun } from '../runners/tests.ts';
import { type QuarantineEntry, quarantineEntrySchema } from '../state/quarantine.ts';
import { LeashError } from '../system/errors.ts';
import { mayHide } from './cases.ts';
import { normaliseMessage } from './signature.ts';

const MESSAGE_KEPT = 500;

const sightingSchema = z.object({
  ...quarantineEntrySchema.pick({ id: true, name: true, file: true }).shape,
  result: z.enum(['passed', 'failed', 'real', 'absent']),
});

/** What one run learnt, to be applied to the state as it is by then. */
export const observationsSchema = z.object({
  unstable: z.array(quarantineEntrySchema),
  sightings: z.array(sightingSchema),
});

export type Observations = z.infer<typeof observationsSchema>;
type Sighting = z.infer<typeof sightingSchema>;
type Named = Pick<QuarantineEntry, 'id' | 'name' | 'file'>;

interface Observed {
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

function covers(entry: Named, test: Named): boolean {
  if (entry.id !== null) return entry.id === test.id;
  return entry.name === test.name && (entry.file === null || entry.file === test.file);
}

export function isQuarantined(entries: readonly QuarantineEntry[], test: Named): boolean {
  return entries.some((entry) => covers(entry, test));
}

/** Null if the run says nothing about the entry. */
function resultFor(entry: Named, { run, failures, massFailure }: Observed): Sighting['result'] | null {
  const own = failures.filter((failure) => covers(entry, failure));
  if (own.some((failure) => failure.introduced)) return null;
  if (own.some((failure) => failure.class === 'real') && !massFailure) return 'real';
  if (own.length > 0) return 'failed';
  if (run.cases.some((test) => test.status === 'passed' && covers(entry, test))) return 'passed';
  return mayHide(run, entry.file) ? null : 'absent';
}

function entryFor(failure: Failure, now: number): QuarantineEntry[] {
  if (failure.introduced || (failure.class !== 'flaky' && failure.class !== 'order-dependent')) return [];
  const { id, name, file, reruns, evidence, polluter, reproduce } = failure;
  const message = normaliseMessage(failure.message).slice(0, MESSAGE_KEPT);
  return [{ id, name, file, class: failure.class, reruns, message, evidence, polluter, reproduce, ...freshAt(now) }];
}

function freshAt(now: number): Pick<QuarantineEntry, 'since' | 'passes' | 'absences'> {
  return { since: new Date(now).toISOString(), passes: 0, absences: 0 };
}

/** Failures that a change introduced are that change's own, and leave the quarantine as it is. */
export function observe(triage: Observed, entries: readonly QuarantineEntry[], now: number): Observations {
  const fresh = triage.massFailure ? [] : triage.failures.filter((failure) => !isQuarantined(entries, failure));
  return {
    unstable: fresh.flatMap((failure) => entryFor(failure, now)),
    sightings: entries.flatMap(({ id, name, file }) => {
      const result = resultFor({ id, name, file }, triage);
      return result ? [{ id, name, file, result }] : [];
    }),
  };
}

function isSame(a: Named, b: Named): boolean {
  return a.id === b.id && (a.id !== null || (a.name === b.name && a.file === b.file));
}

function counted(entry: QuarantineEntry, result: Sighting['result'] | undefined): QuarantineEntry {
  if (result === undefined) return entry;
  if (result === 'absent') return { ...entry, absences: entry.absences + 1 };
  return { ...entry, passes: result === 'passed' ? entry.passes + 1 : 0, absences: 0 };
}

export function updateQuarantine(
  entries: readonly QuarantineEntry[],
  { unstable, sightings }: Observations,
  releaseAfter: number,
): QuarantineUpdate {
  const update: QuarantineUpdate = { entries: [], added: [], released: [], madeReal: [], dropped: [] };
  for (const before of entries) {
    // Another run may have added the entry since this one began.
    const failedHere = unstable.some((test) => covers(before, test));
    const result = failedHere ? 'failed' : sightings.find((sighting) => isSame(sighting, before))?.result;
    const entry = counted(before, result);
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

function tidy({ name, file }: TestName): Named {
  if (name.trim() === '') throw new LeashError('Give the name of a test, as `leash triage` prints it.');
  return { id: null, name, file: file ? posix.normalize(file) : null };
}

/** Naming a test again replaces the reason and starts its count afresh. */
export function addToQuarantine(
  entries: readonly QuarantineEntry[],
  test: TestName & { reason?: string },
  now: number,
): QuarantineEntry[] {
  const named = tidy(test);
  const evidence = test.reason?.slice(0, MESSAGE_KEPT) || 'A person quarantined it.';
  const added: QuarantineEntry = {
    ...named,
    class: 'manual',
    evidence,
    reruns: [],
    message: '',
    polluter: null,
    reproduce: null,
    ...freshAt(now),
  };
  return [...entries.filter((entry) => !isSame(entry, named)), added];
}

/** Removes every entry of that name, or only those in `file`. Throws if there is none. */
export function removeFromQuarantine(entries: readonly QuarantineEntry[], test: TestName): QuarantineEntry[] {
  const named = tidy(test);
  const kept = entries.filter((entry) => !covers(named, entry));
  if (kept.length < entries.length) return kept;
  const place = named.file === null ? '' : ` in ${named.file}`;
  throw new LeashError(
    `No test named "${named.name}"${place} is in quarantine. \`leash quarantine list\` shows those that are.`,
  );
}

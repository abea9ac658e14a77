// A person's changes to the quarantine.
import { posix } from 'node:path';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { LeashError } from '../system/errors.ts';
import { covers, initialCounters, isSame, MESSAGE_KEPT, type TestIdentity } from './quarantine.ts';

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

import * as z from 'zod';
import type { Failure } from './report.ts';
import { plural } from './text.ts';

/** What stayed the same in all the reruns of a failure. Parts of the message are kept only as hashes. */
const stablePartsSchema = z.object({
  /** The code that ran. */
  tree: z.string(),
  /** Words and punctuation, in any order. */
  words: z.string(),
  /** One for each number, id or path. */
  values: z.array(z.string()),
  /** All of these in their order, or null if that varied. */
  order: z.string().nullable(),
  /** How many parts varied. */
  varying: z.int(),
});

/** An unstable test and its polluters. Publishing opens no more, whatever the work claims. */
export const MOST_OPEN_TESTS = 16;

/** An existing test that a repair may change. Its name is null if only its file is known. */
const openTestSchema = z.object({ name: z.string().nullable(), file: z.string().nullable() });

/** One thing that is wrong, and that a patch can fix. Leash pays for each once, whichever loop meets it. */
export const targetSchema = z.object({
  kind: z.enum(['test', 'flake', 'check']),
  id: z.string(),
  name: z.string(),
  /** Changes when it goes wrong in a new way. It decides only where one of two runs has no `stable`. */
  fingerprint: z.string(),
  stable: stablePartsSchema.optional(),
  /** For a flake that is being repaired: the test itself, and then its polluters. */
  openTests: z.array(openTestSchema).optional(),
});

export type Target = z.infer<typeof targetSchema>;
export type OpenTest = z.infer<typeof openTestSchema>;
export type StableParts = z.infer<typeof stablePartsSchema>;
export type TargetKind = Target['kind'];
export type TargetId = Pick<Target, 'kind' | 'id'>;

export function isSameTarget(one: TargetId, other: TargetId): boolean {
  return one.kind === other.kind && one.id === other.id;
}

export function includesTarget(targets: readonly TargetId[], target: TargetId): boolean {
  return targets.some((other) => isSameTarget(other, target));
}

/** Without whatever else the object holds. */
export function plainTarget({ kind, id, name, fingerprint, stable, openTests }: Target): Target {
  return { kind, id, name, fingerprint, stable, openTests };
}

export function targetOf({ kind, id }: Failure): TargetId {
  return { kind: kind ?? 'test', id };
}

/** Such as "2 tests and 1 check". `adjective` ends in a space. */
export function countByKind(targets: readonly { kind?: TargetKind }[], adjective = ''): string {
  const checks = targets.filter(({ kind }) => kind === 'check').length;
  const tests = targets.length - checks;
  return [tests > 0 && plural(tests, `${adjective}test`), checks > 0 && plural(checks, `${adjective}check`)]
    .filter(Boolean)
    .join(' and ');
}

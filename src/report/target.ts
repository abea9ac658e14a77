import * as z from 'zod';

/** One thing that is wrong, and that a patch can fix. Leash pays for each once, whichever loop meets it. */
export const targetSchema = z.object({
  kind: z.enum(['test', 'flake', 'check']),
  id: z.string(),
  name: z.string(),
  /** Changes when it goes wrong in a new way. */
  fingerprint: z.string(),
});

export type Target = z.infer<typeof targetSchema>;
export type TargetKind = Target['kind'];
export type TargetId = Pick<Target, 'kind' | 'id'>;

export function isSameTarget(one: TargetId, other: TargetId): boolean {
  return one.kind === other.kind && one.id === other.id;
}

export function includesTarget(targets: readonly TargetId[], target: TargetId): boolean {
  return targets.some((other) => isSameTarget(other, target));
}

/** Without whatever else the object holds. */
export function plainTarget({ kind, id, name, fingerprint }: Target): Target {
  return { kind, id, name, fingerprint };
}

import type { UnitSelection } from '../events.ts';

/**
 * AVA's `match` patterns for a selection, or null if some file is to run whole. Versions disagree on how to escape a
 * character, so a wildcard stands in for each special one.
 */
export function titlePatterns(selections: readonly UnitSelection[]): string[] | null {
  if (selections.length === 0 || selections.some(({ names }) => names === null)) return null;
  return selections.flatMap(({ names }) => names ?? []).map((name) => name.replace(/^!|[\\\0]/g, '*'));
}

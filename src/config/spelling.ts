import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?` if one of the choices is near enough to be a slip, and otherwise nothing. */
export function suggest(written: string, choices: readonly string[]): string {
  if (choices.length === 0) return '';
  const word = written.toLowerCase();
  const nearest = closest(word, choices);
  return distance(word, nearest) <= Math.max(2, nearest.length / 3) ? ` Did you mean "${nearest}"?` : '';
}

import { type CallArguments, withoutOptions } from './command-line.ts';
import type { UnitSelection } from './events.ts';

/** Linux refuses a single argument of 128 KiB. */
export const MAX_PATTERN_BYTES = 100_000;

/** Gives the part of a pattern that matches a name, or the start of one, as the runner spells it. */
type NameSource = (name: string) => string;

/** A regular expression's source that matches `text` alone and survives being passed as an argument. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/[\p{Cc}\p{Cs}]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/**
 * Matches exactly these names, if they fit in one argument. If not, all but the last are cut to shorter and shorter
 * prefixes, which selects a few tests too many instead of failing to start.
 */
export function anyOf(names: readonly string[], sourceOf: NameSource = escapeRegExp): string {
  const last = `${sourceOf(names.at(-1) ?? '')}$`;
  for (let length = 4096; ; length >>= 1) {
    const others = names
      .slice(0, -1)
      .map((name) => (name.length > length ? sourceOf(name.slice(0, length)) : `${sourceOf(name)}$`));
    const pattern = `^(?:${[...new Set([...others, last])].join('|')})`;
    if (length === 0) return pattern;
    if (Buffer.byteLength(pattern) <= MAX_PATTERN_BYTES) return others.length === 0 ? `^${last}` : pattern;
  }
}

/**
 * One pattern for a whole selection, as the value of the first of `options`, in place of any that the user's words give
 * to those options. Nothing changes if some unit is to run whole.
 */
export function selectByName(
  words: string[],
  selections: readonly UnitSelection[],
  options: readonly string[],
  sourceOf?: NameSource,
): CallArguments {
  if (selections.length === 0 || selections.some(({ names }) => names === null)) return { before: words, args: [] };
  const option = new RegExp(`^(${options.join('|')})$`);
  const pattern = anyOf(
    selections.flatMap(({ names }) => names ?? []),
    sourceOf,
  );
  return { before: withoutOptions(words, option, option), args: [`${options[0]}=${pattern}`] };
}

// Tells a table of test cases, to which a row may be added, from any other list, such as an expected value.
import { matchesIn } from '../edits.ts';
import type { Group, Item } from './outline.ts';
import { namesDeclaredBy } from './statements.ts';

const TAKES_TABLE = /^(each|for|parametrize|expand)$/;
// A test may loop over these too, but one more entry makes it weaker.
export const EXCEPTIONS = /skip|ignor|allow|accept|known|exclu|except|xfail/i;

/**
 * Whether the group at `index` is the brackets of `test.each(…)`, `for (…)` or the like, in which lists are tables.
 * `helper` is the function that the statement calls, which may declare a test for each row of a list.
 */
export function takesTable({ parts }: Item, index: number, helper?: Item): boolean {
  if (helper) return /\b(?:forEach|each|for) \(.*\b(?:test|it) \(/.test(helper.code);
  const hasTypeArguments = parts[index - 1] === '>' && TAKES_TABLE.test(`${parts[parts.indexOf('<') - 1]}`);
  return hasTypeArguments || TAKES_TABLE.test(`${parts[index - 1]}`);
}

/** `scope` is the code in which a name that the statement gives to the list is used. */
export function isTable(item: Item, index: number, scope: string): boolean {
  const { parts } = item;
  const isList = (part: string | Group): boolean => typeof part === 'object' && !part.isBlock;
  if (parts[index + 1] === '.' && parts[index + 2] === 'forEach') return index === 0;
  // Go's `cases{…}.run(t)` hands the whole list to a method of its type.
  if (/^\w+ \{ .* \} \. \w+ \( t \)$/.test(item.code)) return index === 1 && !EXCEPTIONS.test(`${parts[0]}`);
  if (index !== parts.findLastIndex(isList)) return false;
  const [before, group] = [parts[index - 1], parts[index]];
  const isLiteral =
    before === '=' || before === 'in' || (typeof group === 'object' && group.open === '{') || before === '!';
  if (!isLiteral) return false;
  if (parts[0] === 'for') return true;
  const [name, ...others] = namesDeclaredBy(item);
  return name !== undefined && others.length === 0 && !EXCEPTIONS.test(name) && isOnlyLoopedOver(name, scope);
}

function isOnlyLoopedOver(name: string, scope: string): boolean {
  const word = String.raw`(?<![\w$]|\. )${name.replaceAll('$', '\\$')}(?![\w$])`;
  const loops = [
    String.raw`(?<=(?:\bfor [^;:{]*?(?:\bof|\bin)|\brange) (?:& |Object \. (?:entries|values|keys) \( |enumerate \( )?)${word}`,
    String.raw`(?<=\b(?:each \(|for \(|parametrize \( (?:""|[([] [^)\]]* [)\]]) ,) )${word}`,
    String.raw`(?<=< )${word}(?= \. length ;)`,
    String.raw`${word}(?= (?:\) )?\. forEach \()`,
  ];
  const count = (pattern: string): number => matchesIn(scope, new RegExp(`(?=${word})(?:${pattern})`, 'g')).length;
  const looped = count(loops.join('|'));
  const declaredOrIndexed = count(String.raw`${word} (?::=|=|:|\[ [a-z]\w* \])(?![=>])`);
  return looped > 0 && looped + declaredOrIndexed === count(word);
}

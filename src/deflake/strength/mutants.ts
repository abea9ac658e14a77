// Small faults for the product's functions that a test leads to. None of them should keep the code from building.
import type { Item } from '../../gate/additions/outline.ts';
import { declaresTest, holdsTest, isFunction, namesDeclaredBy } from '../../gate/additions/statements.ts';
import { type Language, type Token, tokenise } from '../../gate/additions/tokens.ts';
import { firstOfEach } from '../../system/groups.ts';
import {
  bodyOf,
  type CodePlace,
  isLoop,
  namesIn,
  placesIn,
  type Source,
  type Splice,
  surfaceOf,
  whereIs,
} from './source.ts';

export interface Mutant extends Splice {
  /** Such as "`==` made `!=` at src/cart.js:3". */
  description: string;
  /** The test itself names the function. */
  isDirect: boolean;
}

const MOST_FUNCTIONS = 12;
const OPPOSITES: Record<string, string> = {
  ...{ '===': '!==', '!==': '===', '==': '!=', '!=': '==', '<=': '>', '>=': '<', '<': '>=', '>': '<=' },
  ...{ '-': '+', '*': '+', '+=': '-=', '-=': '+=', true: 'false', false: 'true', True: 'False', False: 'True' },
};
/** A statement that never runs, and still uses its variables. */
const NEVER: Record<Language, (statement: string) => string> = {
  script: (statement) => `if (Math.random() > 1) ${statement}`,
  python: () => 'pass',
  go: (statement) => `if false { ${statement} }`,
  rust: (statement) => `if false { ${statement} }`,
};
const METHOD =
  /^(?:(?:async|static|get|public|private|protected) )*(?!if|for|while|switch|catch)(\w+) \( (?:: .* )?\{$/;
const ASSIGNED = /(\w+) [=:] (?:async )?(?:function\b|(?:\(|\w+) =>)/;

/** The best first: one for each function in turn, beginning with those that the test names. */
export function mutantsFor(test: readonly Item[], product: readonly Source[]): Mutant[] {
  const functions = product.flatMap(placesIn).filter(isProductFunction);
  const calledBy = (users: readonly Item[]): CodePlace[] => {
    const names = new Set(users.flatMap(namesIn));
    const isCalled = ({ item, around }: CodePlace): boolean =>
      names.has(nameOf(item)) ||
      (/^(?:constructor|__init__)$/.test(nameOf(item)) && around.some((outer) => names.has(nameOf(outer))));
    return functions.filter(isCalled);
  };
  const direct = calledBy(test);
  // A default export, or an app behind a request, has no name in the test.
  const further = direct.length > 0 ? calledBy(direct.map(({ item }) => item)) : functions;
  const all = [direct, further].flatMap((places) =>
    inTurns(places.slice(0, MOST_FUNCTIONS).map((place) => mutantsIn(place, places === direct))),
  );
  return firstOfEach(all, ({ source, start, text }) => JSON.stringify([source.path, start, text]));
}

function isProductFunction({ item, around }: CodePlace): boolean {
  const surface = surfaceOf(item);
  const isCallable =
    (isFunction(item) && !/^(?:\w+ )*(?:class|type|interface|struct|enum)\b/.test(surface)) ||
    METHOD.test(surface) ||
    ASSIGNED.test(surface) ||
    /^export default .*(?:function|=>)/.test(surface);
  return isCallable && !holdsTest(item) && !around.some(declaresTest);
}

function nameOf(item: Item): string {
  const surface = surfaceOf(item);
  const goMethod = /^func \( (\w+) \(/.exec(surface);
  return (goMethod ?? METHOD.exec(surface) ?? ASSIGNED.exec(surface))?.[1] ?? namesDeclaredBy(item)[0] ?? '';
}

function mutantsIn({ source, item }: CodePlace, isDirect: boolean): Mutant[] {
  const mutant = (start: number, end: number, text: string, what: string): Mutant => ({
    ...{ source, start, end, text, isDirect },
    description: `${what} at ${whereIs(source, start)}`,
  });
  const body = bodyOf(item);
  const from = body[0]?.start ?? source.text.indexOf('=>', item.start) + 2;
  if (from < item.start || from > item.end) return [];
  // A fault in the head of a loop is likely to make it endless.
  const inside = placesIn({ ...source, items: [item] }).slice(1);
  const heads = inside.flatMap((inner) => (isLoop(inner.item) ? inner.item : []));
  const isInHead = (at: number): boolean =>
    heads.some((loop) => at >= loop.start && at < (bodyOf(loop)[0]?.start ?? loop.end));
  const { tokens } = tokenise(source.text.slice(from, item.end), source.language);
  const swaps = tokens.flatMap((token, at) => {
    const [start, text] = [from + token.start, swapOf(token, tokens[at - 1], tokens[at + 1])];
    return text && !isInHead(start)
      ? mutant(start, start + token.text.length, text, `\`${token.text}\` made \`${text}\``)
      : [];
  });
  const removals = inside.filter(isPlainEffect).map(({ item: { start, end } }) => {
    const written = source.text.slice(start, end);
    return mutant(start, end, NEVER[source.language](written), 'a statement left out');
  });
  const exit = earlyExit(source, item, body, from);
  const exits = exit ? [mutant(from, from, exit, `an early return from \`${nameOf(item) || 'a function'}\``)] : [];
  // By turns, so that a few of them hold every kind.
  return inTurns([exits, swaps, removals]);
}

/** The first of each list, then the second of each, and so on. */
function inTurns(lists: readonly Mutant[][]): Mutant[] {
  return lists
    .flatMap((list) => list.map((mutant, turn) => ({ mutant, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ mutant }) => mutant);
}

/** A call, or an assignment to a field. Inside a loop, it may be what ends the loop. */
function isPlainEffect({ item, around, isStatement }: CodePlace): boolean {
  const isEffect = /^(?!super\b)\w+ (?:[.[] (?:\w+ )?)+(?:[-+]?= |\($)/.test(surfaceOf(item));
  return isStatement && isEffect && !around.some(isLoop) && !/\b(?:Unlock|RUnlock|Done|release)\b/.test(item.code);
}

function swapOf({ text, gap }: Token, previous?: Token, next?: Token): string | undefined {
  if (/^\d+$/.test(text)) return previous?.text === '.' || next?.text === '.' ? undefined : `${Number(text) * 2 + 7}`;
  // Without spaces around it, it is a sign, a pointer or a type's bracket.
  const isOperator = gap === ' ' && next?.gap !== '' && /[\w)\]"']$/.test(previous?.text ?? '');
  return Object.hasOwn(OPPOSITES, text) && (/^\w/.test(text) || isOperator) ? OPPOSITES[text] : undefined;
}

/** Code that makes the function do nothing. */
function earlyExit({ language, path, text }: Source, item: Item, body: readonly Item[], from: number): string | null {
  if (language === 'python') return `return None\n${/[ \t]*$/.exec(text.slice(0, from))?.[0]}`;
  if (language === 'go') return /^func (?:\( )?\w+ \( \{$/.test(surfaceOf(item)) ? 'if true { return }; ' : null;
  if (language !== 'script' || path.endsWith('.java') || nameOf(item) === 'constructor') return null;
  if (body.length > 0) return "if (eval('true')) return eval('undefined'); ";
  return /^\s*\{/.test(text.slice(from)) ? null : " eval('true') ? eval('undefined') :";
}

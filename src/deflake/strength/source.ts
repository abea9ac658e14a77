// A source file as the experiments read and change it.
import { childrenOf, type Item, outlineOf } from '../../gate/additions/outline.ts';
import { type Language, languageOf } from '../../gate/additions/tokens.ts';

export interface Source {
  path: string;
  text: string;
  language: Language;
  items: Item[];
}

/** A statement or a list's entry, with those around it, outermost first. */
export interface CodePlace {
  source: Source;
  item: Item;
  around: Item[];
  isStatement: boolean;
}

/** Text that replaces a part of a file. */
export interface Splice {
  source: Source;
  start: number;
  end: number;
  text: string;
}

const LOOP = /^(?:\w+ : )?(?:for|while|do|loop)\b/;

/** Null if it cannot be read as code. */
export function sourceOf(path: string, raw: string): Source | null {
  const [text, language] = [raw.replaceAll('\r\n', '\n'), languageOf(path)];
  const outline = language && outlineOf(text, language);
  return language && outline ? { path, text, language, items: outline.items } : null;
}

export function placesIn(source: Source): CodePlace[] {
  const visit = (item: Item, around: Item[], isStatement: boolean): CodePlace[] => [
    { source, item, around, isStatement },
    ...item.parts.flatMap((part) =>
      typeof part === 'string' ? [] : part.items.flatMap((inner) => visit(inner, [...around, item], part.isBlock)),
    ),
  ];
  return source.items.flatMap((item) => visit(item, [], true));
}

/** The statements of the first block in a function, a test or a condition. */
export function bodyOf(item: Item): Item[] {
  const block = item.parts.findLast((part) => typeof part === 'object' && part.isBlock);
  if (typeof block === 'object') return block.items;
  return (
    childrenOf(item)
      .map(bodyOf)
      .findLast((body) => body.length > 0) ?? []
  );
}

/** Its tokens without what is inside its brackets. */
export function surfaceOf({ parts }: Item): string {
  return parts.map((part) => (typeof part === 'string' ? part.replace(/^["'`].+/s, '""') : part.open)).join(' ');
}

export function isLoop({ code }: Item): boolean {
  return LOOP.test(code);
}

export function namesIn({ code }: Item): string[] {
  return code.match(/[\p{L}_$][\p{L}\p{N}_$]*/gu) ?? [];
}

export function whereIs({ path, text }: Source, offset: number): string {
  return `${path}:${text.slice(0, offset).split('\n').length}`;
}

/** The items of `all` that are left when each of `others` has taken one with the same key. */
export function unmatched<T>(all: readonly T[], others: readonly T[], keyOf: (item: T) => string): T[] {
  const left = others.map(keyOf);
  return all.filter((item) => {
    const at = left.indexOf(keyOf(item));
    return at < 0 || left.splice(at, 1).length === 0;
  });
}

/** The new text of each file that the splices change. */
export function spliced(splices: readonly Splice[]): Map<string, string> {
  const texts = new Map<string, string>();
  for (const { source, start, end, text } of splices.toSorted((a, b) => b.start - a.start)) {
    const old = texts.get(source.path) ?? source.text;
    texts.set(source.path, old.slice(0, start) + text + old.slice(end));
  }
  return texts;
}

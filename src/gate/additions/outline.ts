// The outline of a source file: its statements, and inside their brackets more statements, or the entries of a list.
import { type Language, type Token, tokenise } from './tokens.ts';

/** A statement, or an entry of a list. Its layout and its comments are no part of it. */
export interface Item {
  parts: (string | Group)[];
  /** The tokens, with one space between them. */
  text: string;
  /** The same, with every string empty. */
  code: string;
  /** Where it stands in the source, as for a token. */
  start: number;
  end: number;
}

export interface Group {
  /** The opening bracket, or a colon for an indented block. */
  open: string;
  /** Whether it holds statements, and not entries between commas. */
  isBlock: boolean;
  items: Item[];
  /** Marks Python's `(x,)`, which is not `(x)`. */
  isTupleOfOne?: boolean;
}

const MAX_CHARS = 1_000_000;
const MAX_DEPTH = 100;
const OPENING = ['(', '[', '{'];
const CLOSING = [')', ']', '}'];
const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}', ':': '}' };
const STRING = /^(["'`/]|[bc]?r#*")./s;
const BEFORE_SCRIPT_LITERAL = /^([=(,[:?]|return|import|export|default|const|let|var)$/;
const ENDS_UNFINISHED = /^([-=,.+*/%&|?:<]|[=!]==?|[<>:+*|&-]=|=>|else)$/;
const CONTINUES_SCRIPT = /^([-.?:&|+*/,=([{`]|(else|catch|finally)$)/;

/** Null if the brackets do not balance, or if the file is too long or too deeply nested to be a person's. */
export function outlineOf(source: string, language: Language): { items: Item[]; comments: string[] } | null {
  if (source.length > MAX_CHARS) return null;
  const { tokens, comments } = tokenise(source, language);
  let depth = 0;
  for (const { text } of tokens) {
    depth += Number(OPENING.includes(text)) - Number(CLOSING.includes(text));
    if (depth > MAX_DEPTH) return null;
  }
  const reader = new OutlineReader(tokens, language);
  const items = reader.statements();
  return reader.isComplete() ? { items, comments } : null;
}

export function childrenOf({ parts }: Item): Item[] {
  return parts.flatMap((part) => (typeof part === 'object' ? part.items : []));
}

export function isString(part: string | Group | undefined): part is string {
  return typeof part === 'string' && STRING.test(part);
}

class OutlineReader {
  private at = 0;
  private isBalanced = true;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly language: Language,
  ) {}

  isComplete(): boolean {
    return this.isBalanced && this.at === this.tokens.length;
  }

  /** Reads up to a closing bracket or, in Python, to a line that is indented less than `indent`. */
  statements(indent = 0): Item[] {
    const items: Item[] = [];
    let parts: Item['parts'] = [];
    let first = this.at;
    const endStatement = (): void => {
      if (parts.length > 0) items.push(this.itemOf(parts, first, this.at));
      parts = [];
      first = this.at;
    };
    for (let token = this.peek(); token; token = this.peek()) {
      const column = this.language === 'python' ? columnOf(token) : null;
      if (column !== null && column < indent) break;
      if (column !== null && column > indent) {
        parts.push({ open: ':', isBlock: true, items: this.statements(column) });
        continue;
      }
      if (this.startsStatement(token, parts)) endStatement();
      parts.push(this.part());
      if (token.text !== ';') continue;
      // In Rust, a semicolon decides whether a block has a value.
      if (this.language !== 'rust') parts.pop();
      if (this.language !== 'go' || !/^(if|for|switch)$/.test(`${parts[0]}`)) endStatement();
    }
    endStatement();
    return items;
  }

  private startsStatement({ text, gap }: Token, parts: Item['parts']): boolean {
    const last = parts.at(-1);
    const followsBlock = typeof last === 'object' && last.isBlock;
    if (this.language === 'rust') return followsBlock && /^(?!else$)[\w#]/.test(text);
    if (!gap.includes('\n')) return false;
    // A decorator belongs to what follows it.
    if (parts[0] === '@') return followsBlock;
    if (this.language === 'python') return true;
    if (typeof last === 'string' && ENDS_UNFINISHED.test(last)) return false;
    const isBareCondition = /^(if|for|while)$/.test(`${parts.at(-2)}`) && !followsBlock;
    return this.language === 'go' || !(isBareCondition || CONTINUES_SCRIPT.test(text));
  }

  private entries(): Item[] {
    const items: Item[] = [];
    let parts: Item['parts'] = [];
    let first = this.at;
    while (this.peek()) {
      const part = this.part();
      if (part === ',') {
        items.push(this.itemOf(parts, first, this.at - 1));
        parts = [];
        first = this.at;
      } else parts.push(part);
    }
    return parts.length > 0 ? [...items, this.itemOf(parts, first, this.at)] : items;
  }

  private itemOf(parts: Item['parts'], first: number, next: number): Item {
    const last = this.tokens[next - 1];
    return { ...written(parts), start: this.tokens[first]?.start ?? 0, end: last ? last.start + last.text.length : 0 };
  }

  private part(): string | Group {
    const previous = this.tokens[this.at - 1]?.text ?? '';
    const { text: open, gap } = this.tokens[this.at++] ?? { text: '', gap: '' };
    if (!OPENING.includes(open)) return open;
    const isBlock = open === '{' && this.opensBlock(previous, gap);
    const items = isBlock ? this.statements() : this.entries();
    const endsInComma = this.tokens[this.at - 1]?.text === ',';
    if (this.tokens[this.at++]?.text !== CLOSERS[open]) this.isBalanced = false;
    return {
      open,
      isBlock,
      items,
      isTupleOfOne: this.language === 'python' && endsInComma && open === '(' && items.length === 1,
    };
  }

  private opensBlock(previous: string, gap: string): boolean {
    if (this.language === 'script') return !BEFORE_SCRIPT_LITERAL.test(previous);
    if (this.language === 'go' && /^(struct|interface)$/.test(previous)) return true;
    // gofmt puts a space before a block, and none between a type and its literal.
    if (this.language === 'go') return gap !== '' && !['{', ',', ':'].includes(previous);
    return this.language === 'rust' && previous !== '::';
  }

  /** The next token, unless it closes a bracket. */
  private peek(): Token | undefined {
    const token = this.tokens[this.at];
    return token && !CLOSING.includes(token.text) ? token : undefined;
  }
}

/** Null unless the token starts a line. */
function columnOf({ gap }: Token): number | null {
  return gap.includes('\n') ? gap.length - gap.lastIndexOf('\n') - 1 : null;
}

function written(parts: Item['parts']): Pick<Item, 'parts' | 'text' | 'code'> {
  const inForm = (form: 'text' | 'code'): string =>
    parts
      .map((part) => {
        if (typeof part === 'string') return form === 'code' && STRING.test(part) ? '""' : part;
        const inside = part.items.map((item) => item[form]).join(part.isBlock ? ' ; ' : ' , ');
        const open = part.open === ':' ? '{' : part.open;
        return [open, inside, part.isTupleOfOne && ',', CLOSERS[part.open]].filter(Boolean).join(' ');
      })
      .join(' ');
  return { parts, text: inForm('text'), code: inForm('code') };
}

// Decides whether an edit of a test file only repairs what a linter or a type checker objects to. Both versions are
// reduced to what runs, and that has to be the same.
import { type Edit, without } from '../edits.ts';
import { type Group, type Item, isString, outlineOf } from './outline.ts';
import { importsOf, isImport, namesImportedBy, TYPE_TEST } from './statements.ts';
import { type Language, languageOf } from './tokens.ts';

// Comments that a compiler or a runner obeys.
const DIRECTIVE = /^\/\/\s*(go:|\+build|(unordered )?output:)|@(vitest|jest)-|^#.*coding[:=]/i;
// In these, the types or the comments are the test.
const TESTS_TYPES = /\b(expectTypeOf|assertType|expectType|assert_type)\b|^func Example/m;
const NULLISH = /^(null|undefined)$/;

const TYPE_NAME = String.raw`(?:(?:typeof|keyof|readonly) )?(?:[\w$]+(?: \. [\w$]+)*|"[^"]*"|\{[^{}]*\})(?: < [^<>]*(?:< [^<>]*> )?>)?(?: \[ \])*`;
const TYPE = `${TYPE_NAME}(?: [|&] ${TYPE_NAME})*`;

/** Spellings of one statement that do the same. They apply to its tokens. */
const SAME: Record<Language, [RegExp, string][]> = {
  script: [
    [new RegExp(` (?:as|satisfies) ${TYPE}`, 'g'), ''],
    [new RegExp(String.raw`^((?:const|let|var) [\w$]+)(?: !)? : ${TYPE}`), '$1'],
    [new RegExp(String.raw`\) : ${TYPE}(?= (?:=>|\{))`, 'g'), ')'],
    [new RegExp(String.raw`(?<=[\w$]) < ${TYPE}(?: , ${TYPE})* >(?= \()`, 'g'), ''],
    [/(?<=[\w$)\]])(?<!\b(?:return|await|typeof|void|else|case|yield|throw)) !(?= [.[]|$)/g, ''],
    [/^(?:let|var) /, 'const '],
    [
      /^(?:debugger|console \. (?:log|debug|info) \([^()]*\)|(?:export )?(?:type [\w$]+ [=<]|interface [\w$]+ ).*)$/s,
      '',
    ],
    [/(?<![\w$.] )\( ([\w$]+) \)(?= =>)/g, '$1'],
  ],
  python: [
    [/\bf (?="[^{}"]*")/g, ''],
    [/^(def .*?\)) - > [^:]+(?= :)/s, '$1'],
    [/^(?!(?:else|try|except|finally|lambda)\b)(\w+) : [^=]+ =/, '$1 ='],
  ],
  go: [
    // What a failure says has no bearing on whether there is one.
    [/^(\w+ \. (?:Error|Fatal|Log)|fmt \. Print)(?:f|ln)? \([^()]*\)$/, '$1'],
    [/^var (\w+) = /, '$1 := '],
  ],
  rust: [],
};

export function onlyRepairsTests({ path, before, after }: Pick<Edit, 'path' | 'before' | 'after'>): boolean {
  const language = languageOf(path);
  if (!language || TYPE_TEST.test(path) || /\.snap(shot)?$/.test(path)) return false;
  const [old, now] = [outlineOf(before, language), outlineOf(after, language)];
  if (!old || !now) return false;
  const comments = [...without(old.comments, now.comments), ...without(now.comments, old.comments)];
  if (comments.some((comment) => DIRECTIVE.test(comment))) return false;
  const isLiteral = TESTS_TYPES.test(before);
  if (isLiteral && comments.length > 0) return false;
  const reduced = (items: Item[]): string => new Reduction(language, items, isLiteral).ofFile();
  return isSameOrStricter(reduced(old.items), reduced(now.items));
}

function isSameOrStricter(before: string, after: string): boolean {
  const wordsOf = (text: string): string[] =>
    text
      .replace(/ is not None\b/g, ' !== None')
      .replace(/ is None\b/g, ' === None')
      .split(' ');
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const isStricter = (word: string, index: number): boolean => {
    // `assert(a != null)` fails for undefined, and `assert(a !== null)` does not.
    const isWeaker = word === '!=' && [old[index - 1], old[index + 1]].some((side) => NULLISH.test(side ?? ''));
    return /^[=!]=$/.test(word) && now[index] === `${word}=` && !isWeaker;
  };
  return old.length === now.length && old.every((word, index) => word === now[index] || isStricter(word, index));
}

class Reduction {
  private readonly uses = new Map<string, number>();

  constructor(
    private readonly language: Language,
    private readonly items: readonly Item[],
    private readonly isLiteral: boolean,
  ) {
    const names = items.flatMap((item) => (importsOf(item).length > 0 ? namesImportedBy(item) : this.wordsIn(item)));
    for (const name of names) this.uses.set(name, (this.uses.get(name) ?? 0) + 1);
  }

  /** A template may hold code, and so may any string in Python. */
  private wordsIn({ parts }: Item): string[] {
    return parts.flatMap((part) => {
      if (typeof part !== 'string') return part.items.flatMap((item) => this.wordsIn(item));
      return this.language !== 'python' && /^['"]/.test(part) ? [] : (part.match(/[\w$]+/g) ?? []);
    });
  }

  /** Imports that are used may come in any order. */
  ofFile(): string {
    const rest = this.block(this.items.filter((item) => !isImport(item, this.language)));
    const code = this.language === 'python' ? rest : rest.replace(/(raw)?"[^"]*"/g, (text, raw) => (raw ? text : ''));
    const words = new Set(code.replace(/%\d\d/g, ' ').match(/[\w$]+/g));
    const imports = this.items
      .filter((item) => isImport(item, this.language))
      .flatMap(importsOf)
      .filter(({ name }) => name === null || words.has(name))
      .map(({ key }) => key.replace(/'/g, '"').replace(/"node:| type(?= )/g, (text) => (text === '"node:' ? '"' : '')));
    return [...new Set(imports.sort()), rest].join('\n');
  }

  private block(items: readonly Item[]): string {
    return items
      .map((item) => this.withoutUnusedName(this.statement(item.parts)))
      .filter(Boolean)
      .join(' ; ');
  }

  private statement(parts: Item['parts']): string {
    const text = parts.map((part, index) => this.part(part, this.holdsParameters(parts, index))).join(' ');
    return this.isLiteral ? text : SAME[this.language].reduce((result, [from, to]) => result.replace(from, to), text);
  }

  private part(part: string | Group, holdsParameters: boolean): string {
    if (typeof part === 'string') return isString(part) ? spelling(part) : part;
    if (part.isBlock) return `{ ${this.block(part.items)} }`;
    const entries = part.items.map(({ parts }) => this.statement(holdsParameters ? untyped(parts) : parts));
    // A script may leave out the parameters that it does not use. In Python, they ask for fixtures.
    if (holdsParameters && this.language === 'script') while (this.isUnused(entries.at(-1) ?? '')) entries.pop();
    const close = { '(': ')', '[': ']' }[part.open] ?? '}';
    return [part.open, entries.join(' , '), part.isTupleOfOne && ',', close].filter(Boolean).join(' ');
  }

  private holdsParameters(parts: Item['parts'], index: number): boolean {
    const part = parts[index];
    if (this.isLiteral || typeof part !== 'object' || part.open !== '(') return false;
    const isDeclared = [parts[index - 1], parts[index - 2]].some((word) => word === 'function' || word === 'def');
    return isDeclared || parts[index + 1] === '=>' || (parts[index + 1] === ':' && parts.includes('=>', index));
  }

  /** Of `const unused = value`, only what the value does is left. Python finds tests and marks by their names. */
  private withoutUnusedName(statement: string): string {
    const pattern =
      this.language === 'script'
        ? /^const ([\w$]+)(?: = (.*))?$/s
        : /^(?!pytest|test|collect|__)([a-z_]\w*) :?= (.*)$/s;
    const [, name, value = ''] = pattern.exec(statement) ?? [];
    if (!name || this.isLiteral || !this.isUnused(name)) return statement;
    return /[(`]|\bawait\b/.test(value) && !/^require \( "[^".]*" \)$/.test(value) ? value : '';
  }

  private isUnused(name: string): boolean {
    return this.uses.get(name) === 1;
  }
}

/** A parameter without its type. */
function untyped(parts: Item['parts']): Item['parts'] {
  const [colon, equals] = [parts.indexOf(':'), parts.indexOf('=')];
  if (colon < 0 || (equals >= 0 && equals < colon)) return parts;
  return [...parts.slice(0, colon).filter((part) => part !== '?'), ...(equals < 0 ? [] : parts.slice(equals))];
}

/** One spelling for either kind of quotes. Spaces are replaced, so that no rule takes a string's text for tokens. */
function spelling(literal: string): string {
  const isPlain = /^['"]/.test(literal) || /^`[^$\n\\]*`$/.test(literal);
  const text = isPlain
    ? literal.slice(1, -1).replace(/\\(.)/gs, (all, char) => (/['"]/.test(char) ? char : all))
    : literal;
  return `${isPlain ? '' : 'raw'}"${text.replace(/[ "()%]/g, (char) => `%${char.charCodeAt(0)}`)}"`;
}

// Recognises the statements of a test file. The patterns read an item's tokens, with one space between them.
import { matchesIn } from '../edits.ts';
import { type Item, isString } from './outline.ts';
import type { Language } from './tokens.ts';

export interface Import {
  /** The module, and what is taken from it. */
  key: string;
  /** The name that it brings into the file. Null for one that brings any name, or is there for its side effects. */
  name: string | null;
}

const MODIFIER = String.raw`(?: \. (?:each|for|concurrent|serial|sequential|todo|failing|fails|skipIf|runIf|skip(?= \( "")))*`;
const SUITE_CALL = new RegExp(String.raw`^(?:await )?(?:test \. )?(?:describe|suite|context)${MODIFIER} [(<"]`);
const TEST_CALL = new RegExp(String.raw`^(?:await )?(?:(?:t \. )?(?:test|it|specify)${MODIFIER}|\w+ \. Run) [(<"]`);
const SUITE_DEFINITION = /^(?:(?:public|final) )?(?:class \w*Test|mod \w)/;
const TEST_DEFINITION = /^(?:(?:async )?def test|func (?:\( [^)]* \) )?(?:Test|Fuzz|Benchmark|Example))/;
const TEST_ATTRIBUTE = /^[@#].*?(?:\[ (?:\w+ :: )*(?:rs)?test|(?<=@ )\w*Test)\b/;
const ASSERTION =
  /^(?:await )?(?:(?:self|t) \. )?(?:assert\w*|expect\w*|require(?= \. [A-Z]))\b(?! \. (?:extend|add\w+|setState))/;
// AVA's and tap's, without those that end, skip or plan a test.
const CONTEXT_ASSERTION =
  /^(?:await )?t \. (?:is|not\w*|true|false|truthy|falsy|ok|\w*[eE]qual|same|like|regex|match|throws\w*|rejects|snapshot) \(/;
const DECLARATION =
  /^(?:(?:export|pub|async) )*(?:function(?: \*)?|class|def|func(?: \( (?:\w+ )?(?:\* )?(?=\w))? ?|fn|struct|enum|type|interface)\s?(?<=\s)(\w+)/;
const VARIABLES =
  /^(?:export )?(?:const|let(?: mut)?|var) ([[{(].*? [\]})](?= [=:])|[\w$]+)|^(\w+(?: , \w+)*) (?::=|=|: [^=]+ =) /;

// The compiler checks such a file and nothing runs it, so each of its statements is a test.
export const TYPE_TEST = /\.(test-d|tst)\.[cm]?tsx?$/;

export function declaresSuite(item: Item): boolean {
  return SUITE_CALL.test(item.code) || SUITE_DEFINITION.test(undecorated(item));
}

export function declaresTest(item: Item): boolean {
  return TEST_CALL.test(item.code) || TEST_DEFINITION.test(undecorated(item)) || TEST_ATTRIBUTE.test(headOf(item));
}

/** Whether it is a test or has one somewhere inside. */
export function holdsTest(item: Item): boolean {
  return (
    declaresTest(item) ||
    /=> (?:test|it) \(/.test(item.code) ||
    item.parts.some((part) => typeof part === 'object' && part.items.some(holdsTest))
  );
}

export function isAssertion({ code }: Item): boolean {
  return ASSERTION.test(code) || CONTEXT_ASSERTION.test(code);
}

/** Whether it is a loop or a condition around tests. */
export function wrapsTests(item: Item): boolean {
  return /^(?:for|if) |^[^{=]*? \. forEach \(|^\[ .*? \] \. forEach \(/.test(item.code) && holdsTest(item);
}

/** What a test or a snapshot is called in its own words, with the function that it calls. */
export function titleOf({ parts }: Item): string | undefined {
  const last = parts[0] === 'exports' ? parts[1] : parts.at(-1);
  const first = typeof last === 'object' && !last.isBlock ? last.items[0]?.parts : undefined;
  return first?.length === 1 && isString(first[0]) ? first[0].slice(1, -1) : undefined;
}

/** The names that it defines. A Go method counts as a part of its type. */
export function namesDeclaredBy(item: Item): string[] {
  const code = undecorated(item);
  const method = /^func \( [^)]* \) (Test\w*)/.exec(code) ?? /\bvoid (\w+) \(/.exec(headOf(item));
  const [, name] = method ?? DECLARATION.exec(code) ?? [];
  if (name) return [name];
  const [, pattern, targets] = VARIABLES.exec(code) ?? [];
  return matchesIn(pattern ?? targets ?? '', /[\w$]+(?![\w$]| :)/g);
}

export function isFunction(item: Item): boolean {
  return (
    DECLARATION.test(undecorated(item)) ||
    /^const \w+ = (?:async )?(?:function\b|\( [^()]*\) (?:: [^=]+)?=>|\w+ =>)/.test(item.code)
  );
}

/** A script's `import 'x'` is there for its side effects, so it is a statement like any other. */
export function isImport(item: Item, language: Language): boolean {
  return importsOf(item).length > 0 && !(language === 'script' && item.code === 'import ""');
}

export function namesImportedBy(item: Item): string[] {
  return importsOf(item).flatMap(({ name }) => name ?? []);
}

/** Empty unless the statement is an import. */
export function importsOf({ text }: Item): Import[] {
  const named = (from: string, list: string): Import[] =>
    matchesIn(list, /[^\s{}(),;][^{}(),;]*/g)
      .map((entry) => entry.trim())
      .filter((entry) => entry !== 'type')
      .map((entry) => ({ key: `${from} ${entry}`, name: /[\w$]+$/.exec(entry)?.[0] ?? null }));
  const script =
    /^import (.+) from (['"].*)$/s.exec(text) ??
    /^(?:const|let|var) (\{ .+ \}) = ((?:require|await import) \( \S+ \))$/s.exec(text);
  if (script) return named(script[2] ?? '', script[1] ?? '');
  const other = /^(from .+ import|use [^{]*::) (.+)$/s.exec(text) ?? /^(import) ([\w .,*]+)$/.exec(text);
  if (other) return named(other[1] ?? '', other[2] ?? '');
  // Go's, or a script's `import 'x'`, which only differs from it by the language.
  const paths = /^import [^{]*"/.test(text)
    ? [...text.slice('import'.length).matchAll(/(?:([\w.]+) )?"[^"]*?(\w+)(?:[/.]v\d+)?"/g)]
    : [];
  return paths.map(([key, alias, last]) => ({
    key,
    name: alias === '_' || alias === '.' ? null : (alias ?? last ?? null),
  }));
}

/** The statement up to its body. */
export function headOf({ code }: Item): string {
  return code.replace(/^(.*?\b(?:def|class|fn|mod|void) \w+).*/s, '$1');
}

/** Without Python's and Java's decorators, or Rust's attributes. */
function undecorated({ code, parts }: Item): string {
  if (parts[0] !== '@' && parts[0] !== '#') return code;
  const start = parts.findIndex((part) => /^(def|class|fn|mod|struct|enum)$/.test(`${part}`));
  return start < 0 ? code : `${parts[start]} ${parts[start + 1]}`;
}

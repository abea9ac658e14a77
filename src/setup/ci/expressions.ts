// GitHub's `${{ }}` expressions, evaluated with what can be known outside a run.
import { data, Evaluator, Lexer, Parser } from '@actions/expressions';

/** Stands for a value that only a run on GitHub has. */
export class Unknown extends Error {
  constructor(
    /** What was asked for, as the workflow names it. */
    readonly source: string,
    readonly isSecret = false,
  ) {
    super(isSecret ? 'It uses a secret.' : `It depends on \`${source}\`, which is known only during a run.`);
  }
}

export type Variables = Record<string, string | Unknown>;

/** The contexts by name. In one that has the key `*`, every key that it lacks is unknown instead of empty. */
export type Contexts = Record<string, unknown>;

const CONTEXT_NAMES = 'github env vars job jobs steps runner secrets strategy matrix needs inputs'.split(' ');
const EXPRESSION = /\$\{\{((?:'[^']*'|[^']){0,2000}?)\}\}/g;
const SECRET = /\bsecrets\b|\bgithub(\.|\[')token\b/i;

/** As in a run where nothing has failed so far. */
const STATUS_FUNCTIONS = Object.entries({ success: true, always: true, failure: false, cancelled: false }).map(
  ([name, result]) => ({ name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(result) }),
);

/** Converts a value only when it is asked for, so that an unknown one matters only to expressions that read it. */
class Context extends data.Dictionary {
  constructor(private readonly source: object) {
    super();
  }

  override get(key: string): data.ExpressionData | undefined {
    const found = Object.entries(this.source).find(([name]) => name.toLowerCase() === key.toLowerCase());
    if (!found && '*' in this.source) throw new Unknown(key);
    return found && toData(found[1]);
  }

  override pairs(): { key: string; value: data.ExpressionData }[] {
    if ('*' in this.source) throw new Unknown('*');
    return Object.entries(this.source).map(([key, value]) => ({ key, value: toData(value) }));
  }

  override values(): data.ExpressionData[] {
    return this.pairs().map(({ value }) => value);
  }
}

function toData(value: unknown): data.ExpressionData {
  if (value instanceof Unknown) throw value;
  if (Array.isArray(value)) return new data.Array(...value.map(toData));
  return typeof value === 'object' && value !== null ? new Context(value) : data.reviver('', value ?? null);
}

function evaluate(code: string, contexts: Contexts): unknown {
  if (SECRET.test(code)) return new Unknown(code.trim(), true);
  try {
    const tree = new Parser(new Lexer(code).lex().tokens, CONTEXT_NAMES, STATUS_FUNCTIONS).parse();
    const functions = new Map(STATUS_FUNCTIONS.map((definition) => [definition.name, definition]));
    const result = new Evaluator(tree, new Context({ ...contexts, '*': true }), functions).evaluate();
    return JSON.parse(JSON.stringify(result, data.replacer));
  } catch (error) {
    return new Unknown(code.trim(), error instanceof Unknown && error.isSecret);
  }
}

/** Fills in the expressions of a text. Each unknown one is replaced by what `onUnknown` gives. */
export function fillIn(text: string, contexts: Contexts, onUnknown: (unknown: Unknown) => string): string {
  const filled = text.replace(EXPRESSION, (_, code: string) => {
    const value = evaluate(code, contexts);
    if (value instanceof Unknown) return onUnknown(value);
    return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');
  });
  return filled.includes('${{') ? onUnknown(new Unknown('an unfinished expression')) : filled;
}

export function resolveText(text: string, contexts: Contexts): string | Unknown {
  const unknowns: Unknown[] = [];
  const filled = fillIn(text, contexts, (unknown) => String(unknowns.push(unknown)));
  return unknowns.find(({ isSecret }) => isSecret) ?? unknowns[0] ?? filled;
}

export function resolveVariables(written: Record<string, string>, contexts: Contexts): Variables {
  return Object.fromEntries(Object.entries(written).map(([name, text]) => [name, resolveText(text, contexts)]));
}

/** Resolves every text within a value. One that is a single expression keeps its type, as a list or a flag. */
export function resolveValue(value: unknown, contexts: Contexts): unknown {
  if (Array.isArray(value)) return value.map((item) => resolveValue(item, contexts));
  if (typeof value === 'object' && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolveValue(item, contexts)]));
  }
  if (typeof value !== 'string') return value;
  const code = soleExpression(value);
  return code === undefined ? resolveText(value, contexts) : evaluate(code, contexts);
}

/** An `if`, in which the braces are optional. */
export function holds(condition: string, contexts: Contexts): boolean | Unknown {
  const value = evaluate(soleExpression(condition) ?? condition, contexts);
  return value instanceof Unknown ? value : Boolean(value);
}

function soleExpression(text: string): string | undefined {
  const [first] = text.matchAll(EXPRESSION);
  return first?.[0] === text.trim() ? first[1] : undefined;
}

// Lists what a patch adds to make a tool look away. There can be good reason for it, so a reviewer decides.
import { newFindings } from '../../checks/compare.ts';
import type { CheckRun } from '../../checks/run.ts';
import { listSome } from '../../report/text.ts';
import { languageOf, tokenise } from '../additions/tokens.ts';
import { type Edit, isCode, linesOf } from '../edits.ts';

const IN_COMMENT = new RegExp(
  [
    // A tool's name and what it is to do: `eslint-disable`, `c8 ignore`, `type: ignore`, `fmt: off`, `lint:ignore`.
    /(?<=(?:\/\/|\/\*+|#|<!--|^\s*\*)\s*)(?:node:coverage |[\w-]+(?:-|: ?))(?:disable|ignore|skip|off|no ?cover|no branch)\b[\w-]*/,
    /\b(?:c8|v8|istanbul) ignore\b|@ts-(?:ignore|expect-error|nocheck)\b|\$Flow(?:FixMe|Ignore|ExpectedError)/,
    /\b(?:noqa|nolint|nosec|nosemgrep|NOSONAR|NOLINT\w*)\b|\b(?:shellcheck disable|mypy: [\w-]+|pyright: \w+)/,
    // These set rules, or take the whole file out of a check.
    /\/\*\s*(?:eslint|globals?) |\bgo:build ignore\b|\bCode generated\b|@generated\b|@noformat\b|@noprettier\b/,
    /#!?\[(?:allow|expect)\(|\brustfmt::skip\b|@SuppressWarnings\b|@(?:typing\.)?no_type_check\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
const NO_DIRECTIVES = /\.(rst|lock|json)$/;
const MAX_LINE_CHARS = 1000;
const ANY: [file: RegExp, pattern: RegExp][] = [
  [
    /\.([cm]?tsx?|vue|svelte)$/,
    /(?<![\w$.])any(?![\w$]|\s*[(:])|\bas (?:unknown as|never)\b|\bdeclare module(?=[\s;]*$)/g,
  ],
  [/\.[cm]?jsx?$/, /(?<=@\w+ \{[^{}]*)\bany\b|(?<=@type \{)\*/g],
  [/\.pyi?$/, /\bAny\b/g],
];

/** One sentence for each file. */
export function findSuppressions(edits: readonly Edit[]): string[] {
  return edits.flatMap((edit) => {
    const added = NO_DIRECTIVES.test(edit.path) ? [] : newSuppressions(edit);
    return added.length > 0 ? `${edit.path} adds a suppression: ${listSome(added, 12)}.` : [];
  });
}

/** Finds the directive of any other tool by its effect. The runs are those of all checks, before and with the patch. */
export function findQuietingComments(
  edits: readonly Edit[],
  before: readonly CheckRun[],
  after: readonly CheckRun[],
): string[] {
  const gone = before.flatMap((run, index) => newFindings(after[index] ?? run, run));
  return edits
    .filter(({ path }) => gone.some(({ file }) => file === path))
    .filter((edit) => onlyChangesComments(edit) && newSuppressions(edit).length === 0)
    .map(({ path }) => `${path} loses findings through its comments alone, which may silence a check.`);
}

/** A line that only moves or is laid out anew is not new. One whose directive now covers more is. */
function newSuppressions({ path, before, after }: Edit): string[] {
  const old = suppressionsIn(path, before);
  const now = suppressionsIn(path, after);
  const takeOld = (isSame: (other: Suppression) => boolean): boolean => {
    const index = old.findIndex(isSame);
    return index >= 0 && old.splice(index, 1).length > 0;
  };
  return now
    .filter(({ text }) => !takeOld((other) => other.text === text))
    .filter(({ key }) => !takeOld((other) => other.key === key))
    .map(({ name, line }) => `${name} on line ${line}`);
}

interface Suppression {
  name: string;
  /** The directive with its arguments. */
  key: string;
  /** Its whole line. */
  text: string;
  line: number;
}

function suppressionsIn(path: string, source: string): Suppression[] {
  const anyType = ANY.find(([file]) => file.test(path))?.[1];
  const code = linesOf(anyType && !/\.[cm]?jsx?$/.test(path) ? withoutProse(path, source) : source);
  return linesOf(source).flatMap((text, index) => {
    const place = { text: text.trim(), line: index + 1 };
    const short = text.slice(0, MAX_LINE_CHARS);
    const directives = [...short.matchAll(IN_COMMENT)].map((match) => ({
      name: match[0].replace(/^\/\*\s*/, '').trim(),
      key: short.slice(match.index).replace(/\s+/g, ''),
    }));
    const types =
      anyType && !/^\s*(from|import) /.test(text) ? (code[index]?.slice(0, MAX_LINE_CHARS).match(anyType) ?? []) : [];
    return [...directives, ...types.map((name) => ({ name, key: name }))].map((found) => ({ ...found, ...place }));
  });
}

/** The same lines, without the comments and strings in which "any" is only a word. */
function withoutProse(path: string, source: string): string {
  const comment = /\.pyi?$/.test(path)
    ? /#.*|"""[\s\S]*?"""/
    : /\/\/.*|\/\*[\s\S]*?\*\/|`[^`]*`|(?<=>)[\w ,.!?]+(?=<\/)/;
  const prose = new RegExp(String.raw`${comment.source}|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'`, 'g');
  return source.replace(prose, (text) => text.replace(/[^\r\n]/g, ''));
}

function onlyChangesComments({ path, before, after }: Edit): boolean {
  const language = isCode(path) && languageOf(path);
  if (!language) return false;
  const [old, now] = [tokenise(before, language), tokenise(after, language)];
  const codeOf = ({ tokens }: typeof old): string => tokens.map(({ text }) => text).join(' ');
  return now.comments.length !== old.comments.length && codeOf(old) === codeOf(now);
}

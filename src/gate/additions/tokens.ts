// Splits source text into tokens. It knows just enough of each language to tell code from strings and comments.

export type Language = 'script' | 'python' | 'go' | 'rust';

export interface Token {
  text: string;
  /** The white space and comments before it. */
  gap: string;
  /** Its offset in the source, once each CRLF has become LF. */
  start: number;
}

const LANGUAGES: [RegExp, Language][] = [
  // Snapshots are scripts, and Java's strings and comments are written the same way.
  [/\.([cm]?[jt]sx?|snap|snapshot|java)$/, 'script'],
  [/\.py$/, 'python'],
  [/\.go$/, 'go'],
  [/\.rs$/, 'rust'],
];

const C_COMMENT = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
// Rust's block comments nest.
export const RUST_COMMENT = /\/\/.*|\/\*(?:(?!\/\*|\*\/)[\s\S]|\/\*(?:(?!\/\*|\*\/)[\s\S])*\*\/)*\*\//;
export const RUST_TEXT = /\b[bc]?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^\\"])*"|'(?:\\[^']+|\\'|[^\\'])'/;
const QUOTED = /"(?:\\[\s\S]|[^\\"\n])*"|'(?:\\[\s\S]|[^\\'\n])*'/;
const TRIPLE_QUOTED = /"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''/;
// With one level of templates and braces inside `${}`.
const TEMPLATE = /`(?:\\[\s\S]|\$\{(?:[^{}`]|`(?:\\[\s\S]|[^\\`])*`|\{[^{}]*\})*\}|\$(?!\{)|[^\\`$])*`/;
// A slash starts a regular expression only where a value may start.
const REGEXP = /(?=\/)(?<=(?:[(,=:[!&|?{;]|=>|\breturn)\s*)\/(?:\\.|\[(?:\\.|[^\\\]\n])*\]|[^\\/[\n])+\/\w*/;
const PLAIN = /[\p{L}\p{M}\p{N}_$]+|[=!]==?|[<>:+*|&-]=|=>|\+\+|--|::|\S/u;

const SYNTAX: Record<Language, { comment: RegExp; text: RegExp[] }> = {
  script: { comment: C_COMMENT, text: [QUOTED, TEMPLATE, REGEXP] },
  python: { comment: /#.*|\\\n/, text: [TRIPLE_QUOTED, QUOTED] },
  go: { comment: C_COMMENT, text: [QUOTED, /`[^`]*`/] },
  rust: { comment: RUST_COMMENT, text: [RUST_TEXT] },
};

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(([name]) => name.test(path))?.[1];
}

export function tokenise(source: string, language: Language): { tokens: Token[]; comments: string[] } {
  const { comment, text } = SYNTAX[language];
  const code = [...text, PLAIN].map((pattern) => pattern.source).join('|');
  const tokens: Token[] = [];
  const comments: string[] = [];
  let gap = '';
  const pattern = new RegExp(String.raw`${comment.source}|\s+|(?:${code})(?<isCode>)`, 'gu');
  for (const { 0: found, groups, index } of source.replaceAll('\r\n', '\n').matchAll(pattern)) {
    if (groups?.isCode !== undefined) {
      tokens.push({ text: found, gap, start: index });
      gap = '';
    } else if (found.trim() === '') {
      gap += found;
    } else {
      // A backslash joins two lines of Python, so its line break is not one.
      gap += found.includes('\n') && language !== 'python' ? '\n' : ' ';
      comments.push(found.trim());
    }
  }
  return { tokens, comments };
}

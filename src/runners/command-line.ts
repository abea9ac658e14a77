// Finds the runner's call in a shell command line, so that Leash can add arguments in the right place. The user's words
// stay as they were typed, quotes and globs included, and only the shell ever expands them.

/** How a runner's call is recognised. */
export interface CallPattern {
  /** Matches the program's file name. */
  program: RegExp;
  /** A word that must follow it. */
  needs?: string;
}

/** One simple command, by its offsets in the line. */
interface SimpleCommand {
  words: string[];
  /** Where each word ends. */
  ends: number[];
  start: number;
  /** It reads from a pipe, or is what follows a redirection. */
  isPipedOrRedirected: boolean;
}

/** A command line, cut around the arguments of the runner. */
export interface RunnerCall {
  /** The commands that come first, with their operators. */
  prelude: string;
  /** The program, after any variables and wrappers. */
  program: string[];
  words: string[];
  rest: string;
}

/** Leash's own `args` go between the user's words in `before` and `after`. */
export interface CallArguments {
  before: string[];
  args: string[];
  after?: string[];
}

// A run of `$(…)`, backticks, quoted text, escapes and plain characters.
const WORD = /(?:\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|<>()\\])+/s;
// A continued line, which is skipped; a comment or an operator, in group 1; or a word, in group 2.
const TOKEN = new RegExp(String.raw`\\\n|(#[^\n]*|\d*[<>]+&?|&&|\|\||[;&|()\n])|(${WORD.source})`, 'gs');
const PIPE_OR_REDIRECTION = /^(\||\d*[<>].*)$/;
const FOLDER_OR_QUOTE = /^.*(bin|node_modules\/.*)\/|['"]/g;

export function simpleCommands(line: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  let current: SimpleCommand | null = null;
  let isPipedOrRedirected = false;
  for (const { 1: operator, 2: word, index } of line.matchAll(TOKEN)) {
    if (operator !== undefined) {
      current = null;
      isPipedOrRedirected = PIPE_OR_REDIRECTION.test(operator);
    } else if (word !== undefined) {
      if (!current) {
        current = { words: [], ends: [], start: index, isPipedOrRedirected };
        commands.push(current);
      }
      current.words.push(word);
      current.ends.push(index + word.length);
    }
  }
  return commands;
}

function toCall(line: string, { words, ends, start }: SimpleCommand, programWords: number): RunnerCall {
  return {
    prelude: line.slice(0, start),
    program: words.slice(0, programWords),
    words: words.slice(programWords),
    rest: line.slice(ends.at(-1)),
  };
}

/** The last call of the runner in the line, or null if the line does not show one. */
export function findCall(line: string, { program, needs }: CallPattern): RunnerCall | null {
  for (const command of simpleCommands(line).reverse()) {
    const { words } = command;
    const at = words.findIndex((word) => !word.includes('=') && program.test(word.replace(FOLDER_OR_QUOTE, '')));
    if (at >= 0 && (needs === undefined || words.includes(needs, at))) return toCall(line, command, at + 1);
  }
  return null;
}

/** The runner's call, or else the line's last command, which must then hand its arguments on to the runner. */
export function callIn(line: string, pattern?: CallPattern): RunnerCall {
  const found = pattern && findCall(line, pattern);
  if (found) return found;
  const last = simpleCommands(line).findLast(({ isPipedOrRedirected }) => !isPipedOrRedirected);
  if (!last) return { prelude: '', program: [], words: [], rest: line };
  const call = toCall(line, last, last.words.length);
  const keptByNpm = call.program.includes('npm') && !call.program.includes('--');
  return keptByNpm ? { ...call, program: [...call.program, '--'] } : call;
}

/** An argv for which the shell expands the user's words, and passes Leash's arguments on untouched. */
export function argvOf(call: RunnerCall, { before, args, after = [] }: CallArguments, preamble: string): string[] {
  const line = `${call.prelude}${[...call.program, ...before, '"$@"', ...after].join(' ')}${call.rest}`;
  return ['sh', '-c', `${preamble}\n${line}`, 'sh', ...args];
}

/** The same call, for a person to paste into a shell. */
export function lineOf(call: RunnerCall, { before, args, after = [] }: CallArguments): string {
  return `${call.prelude}${[...call.program, ...before, ...args.map(shellQuote), ...after].join(' ')}${call.rest}`;
}

/** A line in which every command sees `variables`, and which leaves a person's shell as it was. */
export function withVariables(line: string, variables: Readonly<Record<string, string>>): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  if (assignments.length === 0) return line;
  const [only, second] = simpleCommands(line);
  return only?.start === 0 && !second
    ? `${assignments.join(' ')} ${line}`
    : `(export ${assignments.join(' ')}; ${line})`;
}

export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Groups words into operands and options with their values. `valued` matches the options that take the next word. */
function grouped(words: readonly string[], valued: RegExp): string[][] {
  const groups: string[][] = [];
  for (let at = 0; at < words.length; ) {
    const word = words[at] ?? '';
    const size = !word.includes('=') && valued.test(word) ? 2 : 1;
    groups.push(words.slice(at, at + size));
    at += size;
  }
  return groups;
}

/** Leaves out the options that `unwanted` matches by name, with their values. */
export function withoutOptions(words: readonly string[], unwanted: RegExp, valued: RegExp): string[] {
  return grouped(words, valued)
    .filter(([word = '']) => !unwanted.test(word.replace(/=.*/s, '')))
    .flat();
}

export function optionsAndOperands(words: readonly string[], valued: RegExp): [string[], string[]] {
  const groups = grouped(words, valued);
  const isOption = ([word = '']: string[]): boolean => word.startsWith('-');
  return [groups.filter(isOption).flat(), groups.filter((group) => !isOption(group)).flat()];
}

/** The words before `separator`, and those after it. */
export function splitAt(words: readonly string[], separator: string): [string[], string[]] {
  const at = words.indexOf(separator);
  return at < 0 ? [[...words], []] : [words.slice(0, at), words.slice(at + 1)];
}

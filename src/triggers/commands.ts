// Comment commands: finding them in Markdown, and listing them for people.
import type { Config } from '../config/config.ts';

export interface Command {
  /** In lower case, without the slash. */
  name: string;
  /** All that follows the name, to the end of the comment. */
  rest: string;
}

/** Each with its arguments and what it does. */
export const BUILT_IN = {
  'loop-fix': [
    '[guidance]',
    'Fixes the real test failures: of this pull request, or on an issue of the default branch.',
  ],
  'loop-triage': ['', 'Tells real failures from flaky ones, at no model cost.'],
  'loop-run': ['NAME [guidance]', 'Runs a loop or a recipe.'],
  'loop-status': ['[NAME]', 'Shows live runs, next runs and spend.'],
  'loop-stop': ['[NAME]', 'Stops and pauses one loop, or all.'],
  'loop-resume': ['[NAME]', 'Lets paused loops run again.'],
  'loop-help': ['', 'Shows this list.'],
} as const;

const COMMAND = /^\s*\/([a-z\d][\w-]{0,63})(?:[:,.!]?(?=\s|$))/i;
const INDENTED = /^( {4}| {0,3}\t)/;
const LIST_MARKER = String.raw`\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?`;
const FENCE = new RegExp(`^${LIST_MARKER}(\`{3,}(?=[^\`]*$)|~{3,})`);
const QUOTE = new RegExp(`^${LIST_MARKER}>`);
const HTML = [
  ['<!--', '-->'],
  ['<pre>', '</pre>'],
  ['<pre ', '</pre>'],
  ['<code>', '</code>'],
  ['<blockquote', '</blockquote>'],
] as const;
const CODE_SPAN = /`[^`]*`/g;
const TICK_LATER_IN_PARAGRAPH = /^(?:[^`\n]|\n(?![^\S\n]*\n))*`(?!`)/;

/** The lines that start with a slash command, outside quotes, code and hidden text. */
export function findCommands(comment: string): Command[] {
  // Trimming makes the first line count however far it is indented: no text introduces it as a sample.
  const body = comment.replace(/\r\n?/g, '\n').trim();
  const commands: Command[] = [];
  let closing: RegExp | null = null;
  let offset = 0;
  for (const line of body.split('\n')) {
    const isRunningText = !closing && !INDENTED.test(line);
    const [written, name] = (isRunningText && COMMAND.exec(line)) || [];
    if (written && name) commands.push({ name: name.toLowerCase(), rest: body.slice(offset + written.length) });
    if (!closing) closing = blockOpenedBy(line, body.slice(offset + line.length));
    else if (closing.test(line)) closing = null;
    offset += line.length + 1;
  }
  return commands;
}

/** If the line opens a block that goes on past it, the pattern of that block's last line. */
function blockOpenedBy(line: string, after: string): RegExp | null {
  const [prefix = '', fence] = FENCE.exec(line) ?? [];
  if (fence) return new RegExp(`^\\s{0,${prefix.length - fence.length + 3}}${fence[0]}{${fence.length},}\\s*$`);
  // Markdown shows the lines right under a quote as part of it.
  if (QUOTE.test(line)) return /^\s*$/;
  const prose = line.replace(CODE_SPAN, '').toLowerCase();
  const [, end] = HTML.find(([start, end]) => prose.lastIndexOf(start) > prose.lastIndexOf(end)) ?? [];
  if (end) return new RegExp(end, 'i');
  return prose.includes('`') && TICK_LATER_IN_PARAGRAPH.test(after) ? /`/ : null;
}

/** The answer to `/loop-help`, in Markdown. */
export function helpText(config: Config): string {
  const row = (usage: string, effect: string): string => `| \`/${usage.trim()}\` | ${effect} |`;
  const builtIn = Object.entries(BUILT_IN).map(([name, [args, effect]]) => row(`${name} ${args}`, effect));
  const own = config.loops.flatMap(({ name, on }) =>
    (on.comment ?? [])
      .filter((command) => !Object.hasOwn(BUILT_IN, command))
      .map((command) => row(`${command} [guidance]`, `Runs the loop \`${name}\`.`)),
  );
  const loops = config.loops.map(({ name }) => `\`${name}\``).join(', ') || 'none';
  return [
    'People with write access can start a line of a new comment with:',
    '',
    '| Command | Does |',
    '|---|---|',
    ...builtIn,
    ...own,
    '',
    `This repository's loops: ${loops}.`,
  ].join('\n');
}

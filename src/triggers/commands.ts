// Comment commands: finding them in Markdown, and listing them for people.
import MarkdownIt from 'markdown-it';
import type { Config } from '../config/config.ts';
import { LeashError } from '../system/errors.ts';

export interface CommentCommand {
  /** In lower case, without the slash. */
  name: string;
  /** All that follows the name, to the end of the comment. */
  rest: string;
}

/** Each with its arguments and what it does. */
export const BUILT_IN = {
  'loop-fix': [
    '[--edit-tests] [guidance]',
    'Fixes the real test failures: of this pull request, or on an issue of the default branch. `--edit-tests` lets it change tests, and accepts a change that waits.',
  ],
  'loop-triage': ['', 'Tells real failures from flaky ones, at no model cost.'],
  'loop-run': ['NAME [--edit-tests] [guidance]', 'Runs a loop or a recipe.'],
  'loop-status': ['[NAME]', 'Shows live runs, next runs and spend.'],
  'loop-stop': ['[NAME]', 'Stops and pauses one loop, or all.'],
  'loop-resume': ['[NAME]', 'Lets paused loops run again.'],
  'loop-help': ['', 'Shows this list.'],
} as const;

/** GitHub itself stores no more than 256 KiB of a comment. */
const MAX_COMMENT_LENGTH = 256 * 1024;
/** A slash and a name at the start of a line that is indented by less than a code block. */
const CANDIDATE = /(?<=^|\n)(?! {4}| {0,3}\t)[^\S\n]*\/([a-z\d][\w-]{0,63})[:,.!]?(?=\s|$)/gi;
/** A private-use character, which Markdown passes through as text. */
const MARK = '\uE000';
const COMMENT_TAG_OR_MARK = /<!--.*?(?:-->|$)|<(\/?)([a-z\d]+)\b[^<>]*>|\uE000(\d+)\uE000/gis;
const QUOTING_TAGS = ['blockquote', 'code', 'pre'];

/**
 * The lines that start with a slash command, outside quotes, code and hidden text. Each candidate gets a numbered mark,
 * and counts if the rendered comment shows that mark as ordinary text.
 */
export function findCommands(comment: string): CommentCommand[] {
  if (comment.length > MAX_COMMENT_LENGTH) {
    throw new LeashError(`The comment is over the limit of ${MAX_COMMENT_LENGTH} characters. Post a shorter one.`);
  }
  // Trimming makes the first line count however far it is indented: no text introduces it as a sample.
  const body = comment.replace(/\r\n?/g, '\n').trim();
  const candidates: CommentCommand[] = [];
  const marked = body.replaceAll(MARK, '\uFFFD').replace(CANDIDATE, (written, name: string, offset: number) => {
    candidates.push({ name: name.toLowerCase(), rest: body.slice(offset + written.length) });
    return `${written}${MARK}${candidates.length - 1}${MARK}`;
  });
  if (candidates.length === 0) return [];
  // With entities decoded, a comment could write a mark of its own.
  const shown = marksInOrdinaryText(new MarkdownIt({ html: true }).disable('entity').render(marked));
  return candidates.filter((_, index) => shown.has(index));
}

function marksInOrdinaryText(html: string): Set<number> {
  const marks = new Set<number>();
  const depths = new Map(QUOTING_TAGS.map((tag) => [tag, 0]));
  for (const [, closing, tag = '', mark] of html.matchAll(COMMENT_TAG_OR_MARK)) {
    const depth = depths.get(tag.toLowerCase());
    if (depth !== undefined) depths.set(tag.toLowerCase(), Math.max(0, depth + (closing ? -1 : 1)));
    if (mark && [...depths.values()].every((open) => open === 0)) marks.add(Number(mark));
  }
  return marks;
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

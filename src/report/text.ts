// Words and numbers, and making other people's text safe to show.
import { stripVTControlCharacters } from 'node:util';
import type { Report } from './report.ts';

const ZERO_WIDTH_SPACE = '\u200b';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function money(usd: number): string {
  return usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`;
}

export function tally({ passed, failed, skipped }: Report['tests']): string {
  return `${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
}

/** `2030-01-31 05:17 UTC`, from ISO 8601. */
export function utcMinute(time: string): string {
  return `${time.slice(0, 16).replace('T', ' ')} UTC`;
}

export function shortSha(sha: string): string {
  return sha.slice(0, 7);
}

export function clip(text: string, maxChars: number): string {
  // Never ends on half of a surrogate pair.
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export function oneLine(text: string, maxChars = 200): string {
  // Cut first, so that a huge text costs no more than a short one.
  const start = text.slice(0, maxChars * 10);
  return clip(start.replace(/\s+/g, ' ').trim(), maxChars);
}

/** Such as "a, b and c". */
export function listAll(items: readonly string[]): string {
  return new Intl.ListFormat('en-GB').format(items);
}

/** The first few items, and how many more there are. */
export function listSome(items: readonly string[], most = 5): string {
  return [...items.slice(0, most), ...(items.length > most ? [`and ${items.length - most} more`] : [])].join(', ');
}

/** With no escape sequence, control character or direction override. */
export function withoutControls(text: string): string {
  return stripVTControlCharacters(text.replace(/\r\n?/g, '\n')).replace(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    '',
  );
}

/** For a terminal or a workflow log, where a line that starts with `::` or holds `##[` is a command. */
export function printable(text: string): string {
  return withoutControls(text)
    .replace(/^([^\S\n]*):(?=:)/gm, `$1:${ZERO_WIDTH_SPACE}`)
    .replaceAll('##[', `##${ZERO_WIDTH_SPACE}[`);
}

/** Breaks what GitHub acts on even in plain text: mentions, issue references and links. */
export function inert(text: string): string {
  return withoutControls(text).replace(/@(?=\w)|#(?=\d)|GH-(?=\d)|:(?=\/\/)|www(?=\.)/gi, `$&${ZERO_WIDTH_SPACE}`);
}

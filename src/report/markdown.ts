// Builders for Markdown. Text from tests, logs, comments or the model enters a page only through these.
import { clip, inert, oneLine, withoutControls } from './text.ts';

function fenceFor(text: string, shortest: number): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  return '`'.repeat(Math.max(shortest, longestRun + 1));
}

export function code(text: string, maxChars = 200): string {
  const line = oneLine(withoutControls(text), maxChars) || ' ';
  const fence = fenceFor(line, 1);
  return fence.length === 1 ? `\`${line}\`` : `${fence} ${line} ${fence}`;
}

export function codeBlock(text: string, maxChars = 1500): string {
  const body = clip(withoutControls(text).trim(), maxChars);
  const fence = fenceFor(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}

/** One line of running text, in which nothing is live but the writer's own code spans. */
export function prose(text: string, maxChars = 1500): string {
  const literal = (part: string): string =>
    inert(part)
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;')
      .replaceAll('>', '&gt;')
      .replace(/[\\`*[\]~$]|(?<![a-zA-Z\d])_|_(?![a-zA-Z\d])|^[-+#=]|(?<=^\d+)[.)]/g, '\\$&');
  return oneLine(text, maxChars)
    .split(/((?<!`)`[^`]+`(?!`))/)
    .map((part, index) => (index % 2 === 1 ? code(part.slice(1, -1), maxChars) : literal(part)))
    .join('');
}

/** Cells are Markdown already. */
export function table(header: readonly string[], rows: readonly (readonly string[])[], maxRows = 30): string {
  if (rows.length === 0) return '';
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replace(/(\\*)\|/g, '$1$1\\|')).join(' | ')} |`;
  const lines = [header, header.map(() => '---'), ...rows.slice(0, maxRows)].map(line).join('\n');
  return rows.length > maxRows ? `${lines}\n\n…and ${rows.length - maxRows} more.` : lines;
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

/** Joins the blocks that are there. */
export function blocks(...parts: readonly (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function section(title: string, body: string): string {
  return body && blocks(`### ${title}`, body);
}

export function folded(title: string, body: string): string {
  return body && blocks(`<details><summary>${title}</summary>`, body, '</details>');
}

// The status as terminal text and as Markdown.
import type { Cell, Listing } from './listing.ts';
import { listings } from './listings.ts';
import { blocks, bullets, code, prose, section, table } from './markdown.ts';
import type { Status } from './status.ts';
import type { Paint } from './terminal.ts';
import { oneLine } from './text.ts';

export function renderListing({ title, header, rows }: Listing, paint: Paint): string {
  const textOf = (cell: Cell): string => {
    if (typeof cell === 'string') return oneLine(cell, 100);
    return oneLine('exact' in cell ? cell.exact : cell.link, 300);
  };
  const grid = [header, ...rows].map((cells) => cells.map(textOf));
  const widths = header.map((_, column) =>
    grid.reduce((widest, cells) => Math.max(widest, cells[column]?.length ?? 0), 0),
  );
  const lines = grid.map((cells) =>
    `  ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')}`.trimEnd(),
  );
  return [paint(title, 'bold'), ...lines.map((line, index) => paint(line, index === 0 ? 'dim' : undefined))].join('\n');
}

export function renderStatus(status: Status, paint: Paint): string {
  const warnings = status.warnings.map((warning) => `${paint('warning', 'yellow')}  ${paint(warning)}`);
  const idle = status.live.length === 0 ? ['No run is live.'] : [];
  return [...warnings, ...idle, ...listings(status).map((listing) => renderListing(listing, paint))].join('\n\n');
}

export function statusMarkdown(status: Status): string {
  const markdownOf = (cell: Cell): string => {
    if (typeof cell === 'string') return prose(cell, 200);
    if ('exact' in cell) return code(cell.exact, 300);
    return /^https?:[\w.:/-]+$/.test(cell.link) ? cell.link : code(cell.link, 300);
  };
  const sections = listings(status).map(({ title, header, rows }) => {
    const cells = rows.map((row) => row.map(markdownOf));
    return section(title, table(header, cells));
  });
  return blocks(
    bullets(status.warnings.map((warning) => `⚠️ ${prose(warning)}`)),
    status.live.length === 0 && 'No run is live.',
    ...sections,
    section('Spend by day', spendChart(status.spend)),
  );
}

function spendChart({ daily, day }: Status['spend']): string {
  const list = (values: (string | number)[]): string => `[${values.join(', ')}]`;
  const lines = [
    'xychart-beta',
    '  title "US dollars a day; the line is the cap"',
    `  x-axis ${list(daily.map(({ date }) => `"${date.slice(5)}"`))}`,
    `  bar ${list(daily.map(({ usd }) => usd.toFixed(2)))}`,
    `  line ${list(daily.map(() => day.capUsd))}`,
  ];
  return ['```mermaid', ...lines, '```'].join('\n');
}

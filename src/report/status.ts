// What `leash status`, `/loop-status` and the dashboard show: one set of tables, as text or as Markdown.
import { blocks, bullets, code, prose, section, table } from './markdown.ts';
import type { Paint } from './terminal.ts';
import { money, oneLine } from './text.ts';

interface Window {
  spentUsd: number;
  reservedUsd: number;
  capUsd: number;
}

/** Times are ISO 8601. Part of the JSON interface. */
export interface Status {
  warnings: string[];
  paused: { loop: string | null; by: string; at: string }[];
  live: {
    runId: string;
    loop: string;
    target: string;
    where: string;
    startedAt: string;
    expiresAt: string;
    reservedUsd: number;
  }[];
  foreground: {
    loop: string;
    where: string;
    cadence: string;
    startedAt: string;
    expiresAt: string;
    totalUsd: number;
  }[];
  schedules: { loop: string; nextAt: string | null; quiet: boolean; reason: string | null }[];
  spend: { day: Window; month: Window; daily: { date: string; usd: number }[] };
  proposals: {
    loop: string;
    target: string;
    branch: string;
    adopted: boolean;
    pullRequest: string | null;
    fixes: number;
  }[];
  parked: { name: string; target: string; runs: number; at: string }[];
  quarantine: { name: string; file: string | null; class: string; since: string; passes: number; evidence: string }[];
  savedPatches: { loop: string; target: string; at: string; command: string }[];
  recent: {
    runId: string;
    loop: string;
    target: string;
    at: string;
    outcome: string;
    reason: string;
    spentUsd: number;
  }[];
}

/** Plain text, a name to be shown exactly, or an address that Leash itself made. */
type Cell = string | { exact: string } | { link: string };

interface Listing {
  title: string;
  header: string[];
  rows: Cell[][];
}

const when = (time: string): string => `${time.slice(0, 16).replace('T', ' ')} UTC`;
const exact = (text: string): Cell => ({ exact: text });

export function quarantineListing(quarantine: Status['quarantine']): Listing {
  const rows = quarantine.map((entry) => [
    exact(entry.name),
    exact(entry.file ?? '-'),
    entry.class,
    when(entry.since),
    `${entry.passes}`,
    entry.evidence,
  ]);
  return { title: 'Quarantine', header: ['Test', 'File', 'Class', 'Since', 'Passes in a row', 'Evidence'], rows };
}

function listings(status: Status): Listing[] {
  const spend = (label: string, { spentUsd, reservedUsd, capUsd }: Window): Cell[] => [
    label,
    ...[spentUsd, reservedUsd, capUsd].map(money),
  ];
  const all: Listing[] = [
    {
      title: 'Paused',
      header: ['Loop', 'By', 'Since'],
      rows: status.paused.map(({ loop, by, at }) => [loop === null ? 'all loops' : exact(loop), exact(by), when(at)]),
    },
    {
      title: 'Live runs',
      header: ['Loop', 'Branch', 'Where', 'Since', 'Reserved'],
      rows: status.live.map((run) => [
        exact(run.loop),
        exact(run.target),
        exact(run.where),
        when(run.startedAt),
        money(run.reservedUsd),
      ]),
    },
    {
      title: 'Foreground loops',
      header: ['Loop', 'Runs', 'Where', 'Expires', 'Budget'],
      rows: status.foreground.map((loop) => [
        exact(loop.loop),
        loop.cadence,
        exact(loop.where),
        when(loop.expiresAt),
        money(loop.totalUsd),
      ]),
    },
    {
      title: 'Next runs',
      header: ['Loop', 'Next', 'Remark'],
      rows: status.schedules.map(({ loop, nextAt, quiet, reason }) => [
        exact(loop),
        nextAt ? when(nextAt) : 'never',
        quiet ? 'gone quiet' : (reason ?? ''),
      ]),
    },
    {
      title: 'Spend, estimated at API list prices',
      header: ['Window', 'Spent', 'Reserved', 'Cap'],
      rows: [spend('24 hours', status.spend.day), spend('30 days', status.spend.month)],
    },
    {
      title: 'Open proposals',
      header: ['Loop', 'Onto', 'Where', 'Tests fixed'],
      rows: status.proposals.map((each) => [
        exact(each.loop),
        exact(each.target),
        each.pullRequest ? { link: each.pullRequest } : exact(each.branch),
        `${each.fixes}`,
      ]),
    },
    {
      title: 'Parked failures',
      header: ['Test', 'Branch', 'Runs', 'Last tried'],
      rows: status.parked.map(({ name, target, runs, at }) => [exact(name), exact(target), `${runs}`, when(at)]),
    },
    quarantineListing(status.quarantine),
    {
      title: 'Patches of stopped runs',
      header: ['Loop', 'Branch', 'To apply'],
      rows: status.savedPatches.map(({ loop, target, command }) => [exact(loop), exact(target), exact(command)]),
    },
    {
      title: 'Recent runs',
      header: ['When', 'Loop', 'Branch', 'Outcome', 'Spent', 'Reason'],
      rows: status.recent.map((run) => [
        when(run.at),
        exact(run.loop),
        exact(run.target),
        run.outcome,
        money(run.spentUsd),
        run.reason,
      ]),
    },
  ];
  return all.filter(({ rows }) => rows.length > 0);
}

export function renderListing({ title, header, rows }: Listing, paint: Paint): string {
  const textOf = (cell: Cell): string =>
    typeof cell === 'string' ? oneLine(cell, 100) : oneLine('exact' in cell ? cell.exact : cell.link, 300);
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
    return 'link' in cell && /^https?:[\w.:/-]+$/.test(cell.link) ? cell.link : code(Object.values(cell).join(''), 300);
  };
  return blocks(
    bullets(status.warnings.map((warning) => `⚠️ ${prose(warning)}`)),
    status.live.length === 0 && 'No run is live.',
    ...listings(status).map(({ title, header, rows }) =>
      section(
        title,
        table(
          header,
          rows.map((cells) => cells.map(markdownOf)),
        ),
      ),
    ),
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

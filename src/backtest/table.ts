// A backtest as text for a terminal.
import { joinSections, type Paint, renderReport } from '../report/terminal.ts';
import { listSome, money, oneLine, plural, shortSha } from '../report/text.ts';
import { groupBy } from '../system/groups.ts';
import type { Entry } from './entry.ts';
import type { BacktestReport, SetAside } from './report.ts';

const SUBJECT_CHARS = 56;
const REASON_CHARS = 600;
const COMMITS_LISTED = 10;
const INDENT = ' '.repeat(9);
const OUTCOME_COLUMN = 2;
const SET_ASIDE: Record<SetAside['kind'], string> = {
  'no-test-change': 'changed no test',
  'no-source-change': 'changed only tests',
  'not-a-fix': 'fixed no failing test',
  'cannot-set-up': 'can no longer be set up or tested',
};

export function renderBacktest(report: BacktestReport, paint: Paint): string {
  return joinSections([
    [renderReport(report, paint)],
    nextStepsOf(report).map((sentence) => paint(sentence)),
    renderTable(report, paint),
    renderSetAside(report.setAside, paint),
  ]);
}

function nextStepsOf({ backtest: entries, live, outcome }: BacktestReport): string[] {
  if (live || entries.length === 0) return [];
  const misses = entries.filter(({ reason }) => reason !== null);
  return [
    misses.some(({ remedy }) => remedy !== null) &&
      'Where a row names a config, change it and run the backtest again. You need not commit it first.',
    misses.some(({ remedy }) => remedy === null) &&
      'Where a miss names no config, Leash would have reported the failure and left the fix to you.',
    outcome === 'clean' &&
      'To see how often a model finds such fixes, run `leash backtest --live`. It needs a key and costs money.',
  ].filter((sentence) => typeof sentence === 'string');
}

function renderTable({ backtest: entries, live }: BacktestReport, paint: Paint): string[] {
  if (entries.length === 0) return [];
  const header = ['commit', 'subject', 'outcome', 'time', ...(live ? ['iterations', 'cost'] : [])];
  const cellsOf = ({ commit, subject, outcome, seconds, iterations, spentUsd }: Entry): string[] => [
    shortSha(commit),
    paint(oneLine(subject, SUBJECT_CHARS)),
    outcome,
    `${Math.round(seconds)}s`,
    ...(live ? [`${iterations}`, money(spentUsd)] : []),
  ];
  const rows = [header, ...entries.map(cellsOf)];
  const widths = header.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const padded = (cells: string[]): string[] =>
    cells.map((cell, column) => (column < cells.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell));
  const lines = entries.flatMap((entry) => {
    const colour = entry.outcome === 'proposed' ? 'green' : 'red';
    const cells = padded(cellsOf(entry)).map((cell, column) =>
      column === OUTCOME_COLUMN ? paint(cell, colour) : cell,
    );
    return [cells.join('  '), ...detailsOf(entry).map((detail) => INDENT + paint(bothEnds(detail, REASON_CHARS)))];
  });
  return [paint(padded(header).join('  '), 'dim'), ...lines];
}

/** A failed command's reason starts with the command, and its output ends with the cause. */
function bothEnds(text: string, maxChars: number): string {
  const characters = [...oneLine(text, text.length)];
  if (characters.length <= maxChars) return characters.join('');
  const half = Math.floor(maxChars / 2);
  return `${characters.slice(0, half).join('')} … ${characters.slice(-half).join('')}`;
}

function detailsOf({ reason, remedy, alsoFailing }: Entry): string[] {
  return [
    reason && `Why: ${reason}`,
    remedy && `Config: ${remedy}`,
    alsoFailing.length > 0 && `Also red on that commit: ${alsoFailing.join(', ')}`,
  ].filter((detail) => typeof detail === 'string');
}

function renderSetAside(setAside: readonly SetAside[], paint: Paint): string[] {
  if (setAside.length === 0) return [];
  const lines = groupBy(setAside, ({ kind }) => kind).flatMap((group) => {
    const kind = group[0]?.kind ?? 'not-a-fix';
    // The commits that their diff alone ruled out are many, and most ask nothing of the reader.
    const wasTried = kind === 'not-a-fix' || kind === 'cannot-set-up';
    const listed = group.filter(({ takenForTests }) => wasTried || takenForTests.length > 0).slice(0, COMMITS_LISTED);
    return [
      `- ${plural(group.length, 'commit')} ${SET_ASIDE[kind]}.`,
      ...listed.map((aside) => paint(`  ${shortSha(aside.commit)}  ${whyAside(aside)}`, 'dim')),
    ];
  });
  return [paint('Not replayed:', 'bold'), ...lines];
}

function whyAside({ kind, reason, takenForTests }: SetAside): string {
  if (kind === 'cannot-set-up' || takenForTests.length === 0) return bothEnds(reason, 300);
  const files = oneLine(listSome(takenForTests, 3), 300);
  return `${bothEnds(reason, 300)} Leash takes ${files} for part of the tests, so a fix there would need \`edit-tests\`.`;
}

import { expect, test } from 'vitest';
import { renderBacktest } from '../../src/backtest/table.ts';
import { createReport } from '../../src/report/report.ts';
import { painter } from '../../src/report/terminal.ts';

test('the result comes first, and a long failure of the set-up keeps its command and its cause', () => {
  const reason = `\`npm ci\` exited with code 1.\n${'npm warn deprecated\n'.repeat(200)}npm error No matching version`;
  const setAside = [{ commit: 'a'.repeat(40), subject: 'Fix', kind: 'cannot-set-up', reason, takenForTests: [] }];
  const report = { ...createReport('skipped', 'No fix was found.'), backtest: [], setAside, live: false };
  const lines = renderBacktest(report, painter(false)).split('\n');
  expect(lines[0]).toBe('skipped  No fix was found.');
  expect(lines.at(-1)).toMatch(/^ {2}aaaaaaa {2}`npm ci` exited .{0,300} No matching version$/);
});

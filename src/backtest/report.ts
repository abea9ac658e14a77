// The report of a whole backtest. Its JSON is part of the public interface.
import { createReport, type Report } from '../report/report.ts';
import { money, plural } from '../report/text.ts';
import type { Conclusion } from '../run/outcome.ts';
import type { Entry } from './entry.ts';

/** A commit that was looked at and not replayed. */
export interface SetAside {
  commit: string;
  subject: string;
  kind: 'no-test-change' | 'no-source-change' | 'not-a-fix' | 'cannot-set-up';
  reason: string;
  /** Code that Leash took for the tests' though it holds none. If it is the product's, the commit may be a bug fix. */
  takenForTests: string[];
}

export interface BacktestReport extends Report {
  backtest: Entry[];
  setAside: SetAside[];
  live: boolean;
  /** The share of the entries that were proposed. Null if there are none. */
  fixRate: number | null;
}

export interface ResultsSoFar {
  entries: Entry[];
  setAside: SetAside[];
  notes: Set<string>;
  /** With what a replay that was cut off had spent. */
  spentUsd: number;
  /** Why the backtest ended early, if it did. */
  ending?: Conclusion;
}

const NO_VERIFIER =
  "No model and no verifier took part. The maintainers' own change stood in for the fixer, and was tested as in any run.";

export function toBacktestReport(
  found: ResultsSoFar,
  { live, fixes }: { live: boolean; fixes: number },
): BacktestReport {
  const { entries, setAside, spentUsd, ending } = found;
  const proposed = entries.filter(({ outcome }) => outcome === 'proposed').length;
  const own = entries.length > 0 ? conclusionOf(found, proposed, live) : withoutFixes(setAside);
  const soFar = entries.length > 0 ? ` Until then: ${own.reason}` : '';
  const { outcome, reason } = ending ? { ...ending, reason: `${ending.reason}${soFar}` } : own;
  const isShort = !ending && entries.length > 0 && entries.length < fixes;
  const notes = [
    ...(live || entries.length === 0 ? [] : [NO_VERIFIER]),
    ...(isShort ? [`The backtest looked for ${fixes} bug fixes, and found ${entries.length}.`] : []),
    ...found.notes,
  ];
  const fixRate = entries.length > 0 ? proposed / entries.length : null;
  return { ...createReport(outcome, reason, { spentUsd, notes }), backtest: entries, setAside, live, fixRate };
}

function conclusionOf({ entries, spentUsd }: ResultsSoFar, proposed: number, live: boolean): Conclusion {
  const { length } = entries;
  const outcome = proposed === length ? 'clean' : 'failing';
  const percent = `${Math.floor((100 * proposed) / length)}%`;
  const iterations = plural(
    entries.reduce((sum, entry) => sum + entry.iterations, 0),
    'iteration',
  );
  const reason = live
    ? `The model fixed ${proposed} of ${plural(length, 'past bug')} (${percent}), in ${iterations} and for ${money(spentUsd)}.`
    : `Leash would have proposed ${proposed} of ${length} past bug ${length === 1 ? 'fix' : 'fixes'} (${percent}).`;
  return { outcome, reason };
}

function withoutFixes(setAside: readonly SetAside[]): Conclusion {
  const broken = setAside.filter(({ kind }) => kind === 'cannot-set-up').length;
  const advice =
    broken > 0
      ? `${plural(broken, 'commit')} could not be set up or tested with today's config.`
      : 'A bug fix changes both tests and code, and its tests fail without the change to the code.';
  const where = setAside.length > 0 ? `in ${plural(setAside.length, 'commit')}` : 'in the only commit of this clone';
  return { outcome: 'skipped', reason: `Found no bug fix to replay ${where}. ${advice}` };
}

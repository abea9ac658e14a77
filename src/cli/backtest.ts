// `leash backtest`.
import { runBacktest } from '../backtest/backtest.ts';
import { renderBacktest } from '../backtest/table.ts';
import { LeashError } from '../system/errors.ts';
import { configSourceOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import type { Result } from './terminal.ts';

const DEFAULT_FIXES = 10;

export async function backtest(
  cli: Invocation,
  { commits = DEFAULT_FIXES, live = false, usd }: { commits?: number; live?: boolean; usd?: number },
): Promise<Result> {
  if (usd !== undefined && !live) throw new LeashError('--usd needs --live. Without it, a backtest spends nothing.');
  const host = await hostHere(cli);
  const report = await runBacktest(host, await configSourceOf(host), { fixes: commits, live, usd }, cli.tools);
  return { report, text: (paint) => renderBacktest(report, paint) };
}

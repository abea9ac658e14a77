import type { Cloud } from './access.ts';
import type { Budget } from './budget.ts';
import type { Tab } from './metered-session.ts';

/** A cloud's requests are signed for its own host, so no meter fits between. Claude Code keeps count instead. */
export function openCloud(cloud: Cloud, budget: Budget): Tab {
  const usd = budget.leftUsd();
  const settle = budget.reserve(usd);
  let admitted = false;
  return {
    env: cloud.env,
    args: ['--max-budget-usd', String(usd)],
    admit() {
      admitted = true;
    },
    async close(claim) {
      settle(claim?.usd ?? (admitted ? usd : 0));
      return claim?.inputTokens ?? 0;
    },
  };
}

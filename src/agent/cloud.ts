import type { CloudProvider } from './access.ts';
import type { Budget } from './budget.ts';
import type { MeteredSession } from './metered-session.ts';

/** A cloud's requests are signed for its own host, so they cannot go through the meter. Claude Code counts the spend. */
export function openCloudSession(cloud: CloudProvider, budget: Budget): MeteredSession {
  const usd = budget.leftUsd();
  const settle = budget.reserve(usd);
  let requestsAllowed = false;
  return {
    env: cloud.env,
    args: ['--max-budget-usd', String(usd)],
    allowRequests() {
      requestsAllowed = true;
    },
    async close(reported) {
      settle(reported?.usd ?? (requestsAllowed ? usd : 0));
      return reported?.inputTokens ?? 0;
    },
  };
}

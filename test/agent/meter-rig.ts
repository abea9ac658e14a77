// The meter as any process on the machine can call it, without Claude Code.
import { onTestFinished, vi } from 'vitest';
import { findModelAccess } from '../../src/agent/access.ts';
import { Backoff } from '../../src/agent/backoff.ts';
import { Budget } from '../../src/agent/budget.ts';
import { openMeter } from '../../src/agent/meter.ts';
import { PriceList } from '../../src/agent/prices.ts';
import { Upstream } from '../../src/agent/upstream.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import type { Script } from '../support/model.ts';
import { useModel } from './rig.ts';

export const saying = (content: unknown) => ({ messages: [{ role: 'user', content }] });
export const REQUEST = { model: 'claude-sonnet-5-6', max_tokens: 32_000, stream: true, ...saying('Hello.') };

export async function useMeter(
  script: Script,
  { usd = 0.1, countTokens = true, url = '', env = {}, timeMs = 3_600_000 } = {},
) {
  const model = await useModel(script, { countTokens });
  const budget = new Budget(usd);
  const [onBudgetExhausted, onUnknownModel, onFault, note] = [vi.fn(), vi.fn(), vi.fn(), vi.fn()];
  const backoff = new Backoff(Date.now() + timeMs, { phase() {}, note });
  const credential = findModelAccess({ ANTHROPIC_API_KEY: MADE_UP_KEY, ANTHROPIC_BASE_URL: url || model.url, ...env });
  const metered = await openMeter({
    upstream: new Upstream(credential, fetch),
    backoff,
    onFault,
    prices: new PriceList({}, {}),
    budget,
    onBudgetExhausted,
    onUnknownModel,
  });
  onTestFinished(() => metered.close(null));
  metered.allowRequests();
  const post = (fields = {}, { path = '/v1/messages', headers = {}, ...init } = {}) =>
    fetch(metered.env.ANTHROPIC_BASE_URL + path, {
      method: 'POST',
      body: JSON.stringify({ ...REQUEST, ...fields }),
      headers: { 'x-api-key': metered.env.ANTHROPIC_API_KEY, ...headers },
      ...init,
    });
  async function send(...args: Parameters<typeof post>) {
    const reply = await post(...args);
    return { status: reply.status, text: await reply.text() };
  }
  /** What the job was charged once it is over. */
  async function charged() {
    await metered.close(null);
    return budget.spentUsd();
  }
  return { model, metered, budget, post, send, charged, onBudgetExhausted, onUnknownModel, onFault, note, backoff };
}

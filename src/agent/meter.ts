// Stands between one job and the API, and lets a request through only if its worst case fits the budget.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Credential } from './access.ts';
import type { Budget } from './budget.ts';
import { listen, readJson } from './loopback.ts';
import type { Tab } from './metered-session.ts';
import { inputOf, type PriceList } from './prices.ts';
import { type Fitted, inputBound, Refusal, shortenToFit, toCount, toSend, usesHourCache } from './request.ts';
import { COUNT_TOKENS, MESSAGES, Unreachable, Upstream } from './upstream.ts';
import { readUsage } from './usage.ts';

export interface MeterOptions {
  credential: Credential;
  /** For requests to the API. */
  fetch: typeof fetch;
  prices: PriceList;
  budget: Budget;
  /** Too little is left for a useful reply. */
  onSpent: () => void;
  onUnknownModel: (model: string) => void;
}

interface Call {
  request: IncomingMessage;
  response: ServerResponse;
  /** Aborted when the caller hangs up. */
  signal: AbortSignal;
}

export async function openMeter(options: MeterOptions): Promise<Tab> {
  const meter = new Meter(options);
  let admit = (): void => {};
  const admitted = new Promise<void>((resolve) => {
    admit = resolve;
  });
  const server = await listen(async (request, response) => {
    const hangUp = new AbortController();
    response.once('close', () => hangUp.abort());
    await admitted;
    try {
      const shown = request.headers['x-api-key'] ?? request.headers.authorization?.replace(/^Bearer /, '');
      if (shown !== server.token) throw new Refusal(401, "This is not the running job's credential.");
      await meter.serve({ request, response, signal: hangUp.signal });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refuse(response, error);
    }
  });
  return {
    env: { ANTHROPIC_BASE_URL: server.url, [options.credential.variable]: server.token },
    args: [],
    admit,
    async close() {
      meter.closed = true;
      await server.close();
      await Promise.allSettled(meter.inFlight);
      return meter.inputTokens;
    },
  };
}

class Meter {
  readonly inFlight = new Set<Promise<void>>();
  inputTokens = 0;
  closed = false;
  private readonly upstream: Upstream;

  constructor(private readonly options: MeterOptions) {
    this.upstream = new Upstream(options.credential, options.fetch);
  }

  async serve(call: Call): Promise<void> {
    const { request, response, signal } = call;
    const route = request.method === 'POST' ? request.url?.split('?')[0] : undefined;
    if (route === MESSAGES) return this.message(call);
    if (route !== COUNT_TOKENS) throw new Refusal(404, 'Leash passes on only messages and token counts.');
    const body = toCount(await readJson(request));
    await this.upstream.relay(await this.upstream.post(COUNT_TOKENS, body, request, signal), response);
  }

  private async message(call: Call): Promise<void> {
    const { prices, budget, onSpent, onUnknownModel } = this.options;
    const body = toSend(await readJson(call.request));
    if (!prices.knows(body.model)) onUnknownModel(body.model);
    const bound = inputBound(body, await this.upstream.count(toCount(body), call.request, call.signal));

    let fitted = shortenToFit(body, bound, prices, budget.leftUsd());
    while (!fitted && this.inFlight.size > 0) {
      // Other requests hold the money, and will give most of it back.
      await Promise.allSettled(this.inFlight);
      fitted = shortenToFit(body, bound, prices, budget.leftUsd());
    }
    if (this.closed || call.signal.aborted) return;
    if (!fitted) {
      onSpent();
      throw new Refusal(402, "Leash's spending cap leaves too little for this request.");
    }
    // Nothing is awaited between fitting and reserving, so no two requests are promised the same money.
    const flight = this.forward(fitted, call).finally(() => this.inFlight.delete(flight));
    this.inFlight.add(flight);
    await flight;
  }

  private async forward({ body, worstUsd }: Fitted, { request, response, signal }: Call): Promise<void> {
    const settle = this.options.budget.reserve(worstUsd);
    let costUsd = worstUsd;
    try {
      const reply = await this.upstream.post(MESSAGES, body, request, signal);
      if (!reply.ok) {
        costUsd = 0;
        return await this.upstream.relay(reply, response);
      }
      const streamed = reply.headers.get('content-type')?.includes('text/event-stream') ?? false;
      const usage = readUsage(streamed, usesHourCache(body));
      await this.upstream.relay(reply, response, usage.feed).finally(() => {
        const { tokens, complete } = usage.finish();
        const reportedUsd = this.options.prices.usd(body.model, tokens);
        costUsd = complete ? reportedUsd : Math.max(worstUsd, reportedUsd);
        this.inputTokens += inputOf(tokens);
      });
    } catch (error) {
      if (error instanceof Unreachable) costUsd = 0;
      throw error;
    } finally {
      settle(costUsd);
    }
  }
}

function refuse(response: ServerResponse, { status, message, retry }: Refusal): void {
  const error = { type: status < 500 ? 'invalid_request_error' : 'api_error', message };
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': String(retry) });
  response.end(JSON.stringify({ type: 'error', error }));
}

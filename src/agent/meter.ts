// A proxy between one Claude Code process and the API. It forwards a request only if its highest cost fits the budget.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Credential } from './access.ts';
import type { Budget } from './budget.ts';
import { listenOnLoopback, readJson } from './loopback.ts';
import type { MeteredSession } from './metered-session.ts';
import { type PriceList, totalInputTokens } from './prices.ts';
import {
  type AffordableRequest,
  MeterError,
  maxInputTokens,
  parseCountRequest,
  parseMessageRequest,
  shortenToFit,
  usesHourCache,
} from './request.ts';
import { COUNT_TOKENS, MESSAGES, UnreachableError, Upstream } from './upstream.ts';
import { readUsage } from './usage.ts';

export interface MeterOptions {
  credential: Credential;
  /** For requests to the API. */
  fetch: typeof fetch;
  prices: PriceList;
  budget: Budget;
  /** Called when too little money is left for a useful reply. */
  onBudgetExhausted: () => void;
  onUnknownModel: (model: string) => void;
}

interface IncomingCall {
  request: IncomingMessage;
  response: ServerResponse;
  /** Aborted when the caller disconnects. */
  signal: AbortSignal;
}

export async function openMeter(options: MeterOptions): Promise<MeteredSession> {
  const meter = new Meter(options);
  let allowRequests = (): void => {};
  const requestsAllowed = new Promise<void>((resolve) => {
    allowRequests = resolve;
  });
  const server = await listenOnLoopback(async (request, response) => {
    const disconnected = new AbortController();
    response.once('close', () => disconnected.abort());
    await requestsAllowed;
    try {
      const token = request.headers['x-api-key'] ?? request.headers.authorization?.replace(/^Bearer /, '');
      if (token !== server.token) throw new MeterError(401, "This is not the running job's credential.");
      await meter.serve({ request, response, signal: disconnected.signal });
    } catch (error) {
      if (!(error instanceof MeterError)) throw error;
      sendError(response, error);
    }
  });
  return {
    env: { ANTHROPIC_BASE_URL: server.url, [options.credential.variable]: server.token },
    args: [],
    allowRequests,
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

  async serve(call: IncomingCall): Promise<void> {
    const { request, response, signal } = call;
    const route = request.method === 'POST' ? request.url?.split('?')[0] : undefined;
    if (route === MESSAGES) return this.message(call);
    if (route !== COUNT_TOKENS) throw new MeterError(404, 'Leash passes on only messages and token counts.');
    const body = parseCountRequest(await readJson(request));
    await this.upstream.relay(await this.upstream.post(COUNT_TOKENS, body, request, signal), response);
  }

  private async message(call: IncomingCall): Promise<void> {
    const { prices, budget, onBudgetExhausted, onUnknownModel } = this.options;
    const body = parseMessageRequest(await readJson(call.request));
    if (!prices.knows(body.model)) onUnknownModel(body.model);
    const inputTokens = maxInputTokens(
      body,
      await this.upstream.count(parseCountRequest(body), call.request, call.signal),
    );

    let affordable = shortenToFit(body, inputTokens, prices, budget.leftUsd());
    while (!affordable && this.inFlight.size > 0) {
      // Requests in flight have reserved the money, and will release most of it.
      await Promise.allSettled(this.inFlight);
      affordable = shortenToFit(body, inputTokens, prices, budget.leftUsd());
    }
    if (this.closed || call.signal.aborted) return;
    if (!affordable) {
      onBudgetExhausted();
      throw new MeterError(402, "Leash's spending cap leaves too little for this request.");
    }
    // Nothing is awaited between checking the budget and reserving, so no two requests reserve the same money.
    const forwarding = this.forward(affordable, call).finally(() => this.inFlight.delete(forwarding));
    this.inFlight.add(forwarding);
    await forwarding;
  }

  private async forward(
    { body, worstUsd }: AffordableRequest,
    { request, response, signal }: IncomingCall,
  ): Promise<void> {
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
        this.inputTokens += totalInputTokens(tokens);
      });
    } catch (error) {
      if (error instanceof UnreachableError) costUsd = 0;
      throw error;
    } finally {
      settle(costUsd);
    }
  }
}

function sendError(response: ServerResponse, { status, message, retry }: MeterError): void {
  const error = { type: status < 500 ? 'invalid_request_error' : 'api_error', message };
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': String(retry) });
  response.end(JSON.stringify({ type: 'error', error }));
}

// A proxy between one Claude Code process and the API. It forwards a request only if its highest cost fits the budget,
// and repeats one that fails in a way that may pass.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { ApiFault, messageOf } from '../system/errors.ts';
import { LONGEST_TIMER_MS } from '../system/timers.ts';
import type { Backoff } from './backoff.ts';
import type { Budget } from './budget.ts';
import { listenOnLoopback, readJson } from './loopback.ts';
import type { MeteredSession } from './metered-session.ts';
import { type PriceList, totalInputTokens } from './prices.ts';
import {
  type AffordableRequest,
  explainShortfall,
  type MessageRequest,
  MeterError,
  maxInputTokens,
  parseCountRequest,
  parseMessageRequest,
  shortenToFit,
  usesHourCache,
} from './request.ts';
import { TransientError } from './transient.ts';
import { COUNT_TOKENS, isStream, MESSAGES, UnreachableError, type Upstream } from './upstream.ts';
import { readUsage } from './usage.ts';

export interface MeterOptions {
  upstream: Upstream;
  backoff: Backoff;
  prices: PriceList;
  budget: Budget;
  /** Called when too little money is left for a useful reply. */
  onBudgetExhausted: (shortfall: string) => void;
  /** Called when the API has failed for longer than the job can wait. */
  onFault: (fault: ApiFault) => void;
  onUnknownModel: () => void;
}

interface IncomingCall {
  request: IncomingMessage;
  response: ServerResponse;
  /** Aborted when the caller disconnects. */
  signal: AbortSignal;
}

/** The API sends pings while it works, so a reply that is silent for this long is lost. */
const SILENCE_MS = 120_000;

/** Claude Code's timers would take the meter's waiting for a fault, and a fault that they find is hidden from the meter. */
const CALLER_TIMERS = {
  API_TIMEOUT_MS: String(LONGEST_TIMER_MS),
  CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: String(2 * SILENCE_MS),
};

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
      if (error instanceof ApiFault) options.onFault(error);
      if (response.writableEnded) return;
      if (response.headersSent) throw error;
      sendError(response, error instanceof MeterError ? error : new MeterError(502, messageOf(error)));
    }
  });
  return {
    env: { ...CALLER_TIMERS, ANTHROPIC_BASE_URL: server.url, [options.upstream.credential.variable]: server.token },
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

  constructor(private readonly options: MeterOptions) {}

  async serve(call: IncomingCall): Promise<void> {
    const { request, response, signal } = call;
    const { upstream } = this.options;
    const route = request.method === 'POST' ? request.url?.split('?')[0] : undefined;
    if (route === MESSAGES) return this.message(call);
    if (route !== COUNT_TOKENS) throw new MeterError(404, 'Leash passes on only messages and token counts.');
    const body = parseCountRequest(await readJson(request));
    await upstream.relay(await upstream.post(COUNT_TOKENS, body, request, signal), response);
  }

  private async message(call: IncomingCall): Promise<void> {
    const { prices, backoff, onUnknownModel } = this.options;
    const body = parseMessageRequest(await readJson(call.request));
    if (!prices.knows(body.model)) onUnknownModel();
    // Once the caller has part of a reply, only it can ask again.
    while (!call.response.headersSent) {
      await backoff.wait(call.signal);
      try {
        await this.send(body, call);
        return backoff.succeeded();
      } catch (error) {
        if (!(error instanceof TransientError) || call.signal.aborted) throw error;
        backoff.failed(error);
      }
    }
    if (!call.response.writableEnded) call.response.destroy();
  }

  private async send(body: MessageRequest, call: IncomingCall): Promise<void> {
    const { upstream, prices, budget, onBudgetExhausted } = this.options;
    const counted = await upstream.count(parseCountRequest(body), call.request, call.signal);
    const inputTokens = maxInputTokens(body, typeof counted === 'number' ? counted : null);

    let affordable = shortenToFit(body, inputTokens, prices, budget.leftUsd());
    while (!affordable && this.inFlight.size > 0) {
      // Requests in flight have reserved the money, and will release most of it.
      await Promise.allSettled(this.inFlight);
      affordable = shortenToFit(body, inputTokens, prices, budget.leftUsd());
    }
    if (this.closed || call.signal.aborted) throw new MeterError(502, 'The job has ended.');
    if (!affordable) {
      // With a count, the request might have fitted.
      if (counted instanceof TransientError) throw counted;
      onBudgetExhausted(explainShortfall(body, inputTokens, prices, budget.leftUsd()));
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
    const { upstream, budget, prices } = this.options;
    const settle = budget.reserve(worstUsd);
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(new Error('no answer')), SILENCE_MS);
    let costUsd = worstUsd;
    try {
      const reply = await upstream.post(MESSAGES, body, request, AbortSignal.any([signal, silence.signal]));
      if (!reply.ok) {
        costUsd = 0;
        return await upstream.relay(reply, response);
      }
      const usage = readUsage(isStream(reply), usesHourCache(body));
      await upstream
        .relayMessage(reply, response, usage, () => timer.refresh())
        .finally(() => {
          const { tokens, complete } = usage.finish();
          // An output that is only estimated can be no longer than was allowed.
          if (usage.state.error) tokens.output = Math.min(tokens.output, body.max_tokens);
          const reportedUsd = prices.usd(body.model, tokens);
          costUsd = complete ? reportedUsd : Math.max(worstUsd, reportedUsd);
          this.inputTokens += totalInputTokens(tokens);
        });
    } catch (error) {
      if (error instanceof UnreachableError) costUsd = 0;
      if (error instanceof TransientError) error.costUsd = costUsd;
      throw error;
    } finally {
      clearTimeout(timer);
      settle(costUsd);
    }
  }
}

function sendError(response: ServerResponse, { status, message }: MeterError): void {
  const error = { type: status < 500 ? 'invalid_request_error' : 'api_error', message };
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': 'false' });
  response.end(JSON.stringify({ type: 'error', error }));
}

// The meter's client for the real API. Only this file sends the real credential.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { ProxyError } from '../system/errors.ts';
import type { Credential } from './access.ts';
import { MeterError } from './request.ts';

export const MESSAGES = '/v1/messages';
export const COUNT_TOKENS = '/v1/messages/count_tokens';

const COUNT_TIMEOUT_MS = 15_000;
const REQUEST_HEADERS = /^(anthropic-(version|beta|dangerous-.*)|user-agent|x-(app|claude-code-.*|stainless-.*))$/;
const REPLY_HEADERS = /^(content-type|request-id|retry-after(-ms)?|x-should-retry|anthropic-ratelimit-.*)$/;
/** Failures from before the first byte of a request left. After any other, the API may be working on it. */
const NOT_CONNECTED =
  /^(connect|getaddrinfo) |CONNECT_TIMEOUT|CERT|UNABLE_TO_|WRONG_VERSION|before secure TLS|bad port/;

const tokenCount = z.object({ input_tokens: z.number().positive() });

/** The request never reached the API, so it cost nothing. */
export class UnreachableError extends MeterError {}

export class Upstream {
  private reached = false;

  constructor(
    private readonly credential: Credential,
    private readonly fetch: typeof globalThis.fetch,
  ) {}

  async post(route: string, body: object, from: IncomingMessage, signal: AbortSignal): Promise<Response> {
    const { baseUrl, variable, secret } = this.credential;
    const headers = new Headers(this.credential.headers);
    for (const [name, value] of Object.entries(from.headers)) {
      if (REQUEST_HEADERS.test(name)) headers.append(name, String(value));
    }
    headers.set('content-type', 'application/json');
    if (variable === 'ANTHROPIC_API_KEY') headers.set('x-api-key', secret);
    else headers.set('authorization', `Bearer ${secret}`);
    const query = from.url?.endsWith('?beta=true') ? '?beta=true' : '';
    const reply = await this.fetch(`${baseUrl}${route}${query}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
      // Following one would hand the credential to another host.
      redirect: 'manual',
      signal,
    }).catch((error: Error) => {
      throw this.toMeterError(error, route);
    });
    this.reached = true;
    return reply;
  }

  /** Null if the API gives no count, as some gateways do not. */
  async count(body: object, from: IncomingMessage, signal: AbortSignal): Promise<number | null> {
    // Inside `AbortSignal.any`, Node 20 can collect an `AbortSignal.timeout` before it fires.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(new Error('no answer')), COUNT_TIMEOUT_MS);
    try {
      const reply = await this.post(COUNT_TOKENS, body, from, AbortSignal.any([signal, timeout.signal]));
      return tokenCount.parse(await reply.json()).input_tokens;
    } catch (error) {
      if (error instanceof UnreachableError) throw error;
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Hands a reply to the caller as it arrives, showing each chunk to `onChunk` first. */
  async relay(reply: Response, to: ServerResponse, onChunk?: (chunk: Uint8Array) => void): Promise<void> {
    const headers = Object.fromEntries([...reply.headers].filter(([name]) => REPLY_HEADERS.test(name)));
    if (!reply.ok) {
      // A gateway's error may quote the credential. Claude Code would try a rejected one again and again.
      const text = (await reply.text()).replaceAll(this.credential.secret, '[credential]');
      to.writeHead(reply.status, { ...headers, ...(reply.status === 401 && { 'x-should-retry': 'false' }) }).end(text);
      return;
    }
    async function* chunks(): AsyncGenerator<Uint8Array> {
      for await (const chunk of reply.body ?? []) {
        onChunk?.(chunk);
        yield chunk;
      }
    }
    await pipeline(chunks, to.writeHead(reply.status, headers));
  }

  private toMeterError(error: Error, route: string): MeterError {
    const cause: NodeJS.ErrnoException = error.cause instanceof Error ? error.cause : error;
    const reason = typeof cause.code === 'string' ? cause.code : cause.message;
    const { origin } = new URL(this.credential.baseUrl);
    const message = `Could not reach ${origin} (${reason}).`;
    // An AggregateError lists the addresses that were tried. One that has never answered is more likely wrong than busy.
    if (
      cause instanceof ProxyError ||
      cause instanceof AggregateError ||
      NOT_CONNECTED.test(`${cause.message} ${reason}`)
    ) {
      return new UnreachableError(502, message, this.reached);
    }
    // Counting tokens is free, so no paid request goes to an address until it has answered once.
    if (route === COUNT_TOKENS && !this.reached) return new UnreachableError(502, message, true);
    return new MeterError(502, `The connection to ${origin} broke (${reason}).`, true);
  }
}

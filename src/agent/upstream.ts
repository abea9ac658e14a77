// The meter's client for the real API. Only this file sends the real credential.
import type { IncomingMessage, ServerResponse } from 'node:http';
import * as z from 'zod';
import { ProxyError } from '../system/errors.ts';
import type { Credential } from './access.ts';
import { FEW_TRIES, TransientError, transientEvent, transientStatus } from './transient.ts';
import type { UsageReader } from './usage.ts';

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
export class UnreachableError extends TransientError {}

export class Upstream {
  private reached = false;

  constructor(
    readonly credential: Credential,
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
      throw this.toTransient(error, route);
    });
    this.reached = true;
    return reply;
  }

  /** Null if the API gives no count, as some gateways do not, and the error if it cannot give one just now. */
  async count(body: object, from: IncomingMessage, signal: AbortSignal): Promise<number | TransientError | null> {
    // Inside `AbortSignal.any`, Node 20 can collect an `AbortSignal.timeout` before it fires.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(new Error('no answer')), COUNT_TIMEOUT_MS);
    try {
      const reply = await this.post(COUNT_TOKENS, body, from, AbortSignal.any([signal, timeout.signal]));
      const text = await this.textOf(reply);
      return transientStatus(reply, text) ?? tokenCount.parse(JSON.parse(text)).input_tokens;
    } catch (error) {
      if (error instanceof UnreachableError) throw error;
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Hands over a reply that is no message. Throws instead if it is an error that may pass. */
  async relay(reply: Response, to: ServerResponse): Promise<void> {
    const text = await this.textOf(reply);
    const transient = transientStatus(reply, text);
    if (transient) throw transient;
    // Claude Code would try a rejected credential again and again.
    to.writeHead(reply.status, { ...headersOf(reply), ...(reply.status === 401 && { 'x-should-retry': 'false' }) });
    to.end(text);
  }

  /**
   * Hands over a message as it arrives, and throws if it fails in a way that may pass. Nothing is sent before its first
   * content, so that up to there the request can be repeated without the caller knowing.
   */
  async relayMessage(reply: Response, to: ServerResponse, usage: UsageReader, onChunk: () => void): Promise<void> {
    const held: Uint8Array[] = [];
    const flush = (): void => {
      if (!to.headersSent) to.writeHead(reply.status, headersOf(reply));
      to.write(Buffer.concat(held.splice(0)));
    };
    try {
      for await (const chunk of reply.body ?? []) {
        onChunk();
        usage.feed(chunk);
        held.push(chunk);
        if (usage.state.error) break;
        if (usage.state.stage !== 'opening') flush();
      }
    } catch (error) {
      throw this.toTransient(error as Error, MESSAGES);
    }
    const { error, stage } = usage.state;
    if (!error && isStream(reply) && stage !== 'ended') throw this.toTransient(new Error('ended early'), MESSAGES);
    const transient = error && transientEvent({ ...error, message: this.withoutCredential(error.message) });
    if (!transient || to.headersSent) {
      flush();
      to.end();
    }
    if (transient) throw transient;
  }

  /** The status says enough about an error whose body is lost. */
  private async textOf(reply: Response): Promise<string> {
    return this.withoutCredential(await reply.text().catch(() => ''));
  }

  /** A gateway's error may quote it. */
  private withoutCredential(text: string): string {
    return text.replaceAll(this.credential.secret, '[credential]');
  }

  private toTransient(error: Error, route: string): TransientError {
    const cause: NodeJS.ErrnoException = error.cause instanceof Error ? error.cause : error;
    const reason = typeof cause.code === 'string' ? cause.code : cause.message;
    const { origin } = new URL(this.credential.baseUrl);
    // An AggregateError lists the addresses that were tried.
    const isUnsent =
      cause instanceof ProxyError ||
      cause instanceof AggregateError ||
      NOT_CONNECTED.test(`${cause.message} ${reason}`);
    // Counting tokens is free, so no paid request goes to an address until it has answered once.
    if (isUnsent || (route === COUNT_TOKENS && !this.reached)) {
      const suspects =
        cause instanceof ProxyError ? 'HTTPS_PROXY, HTTP_PROXY and NO_PROXY' : 'the network and ANTHROPIC_BASE_URL';
      return new UnreachableError(`Could not reach ${origin} (${reason}).`, {
        advice: `Check ${suspects}.`,
        // An address that has never answered is more likely wrong than busy.
        maxTries: this.reached ? undefined : FEW_TRIES,
      });
    }
    return new TransientError(`The connection to the API at ${origin} broke (${reason}).`, { maxTries: FEW_TRIES });
  }
}

export function isStream(reply: Response): boolean {
  return reply.headers.get('content-type')?.includes('text/event-stream') ?? false;
}

function headersOf(reply: Response): Record<string, string> {
  return Object.fromEntries([...reply.headers].filter(([name]) => REPLY_HEADERS.test(name)));
}

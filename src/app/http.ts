// The HTTP server. Probot's own reads a body of any size, and answers 202 to a slow delivery, hiding its failure.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SECOND } from '../config/duration.ts';
import { LeashError, messageOf } from '../system/errors.ts';

export interface HttpResponse {
  status: number;
  text: string;
}

export interface HttpServer {
  url: string;
  /** Takes no more requests, and resolves once the work of those it took is done. */
  drain(): Promise<void>;
}

/** Ends a request early with this status and message. */
export class HttpError extends LeashError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const MAX_BODY_BYTES = 2 * 1024 * 1024;
const TIMEOUTS = { headersTimeout: 10 * SECOND, requestTimeout: 15 * SECOND, connectionsCheckingInterval: 5 * SECOND };
// GitHub waits ten seconds. The work goes on, and if it succeeds the redelivery finds nothing left to do.
const DEADLINE_MS = 8 * SECOND;
const TOO_SLOW: HttpResponse = { status: 503, text: "GitHub's API is slow to answer. Send this again later." };

/** `handle` must not reject. */
export async function listen(
  { host, port }: { host: string; port: number },
  handle: (request: IncomingMessage) => Promise<HttpResponse>,
): Promise<HttpServer> {
  const inFlight = new Set<Promise<HttpResponse>>();
  const server = createServer(TIMEOUTS, async (request, response) => {
    const send = ({ status, text }: HttpResponse): void => {
      if (response.headersSent) return;
      if (!server.listening) response.setHeader('connection', 'close');
      response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' });
      response.end(text);
    };
    const deadline = setTimeout(send, DEADLINE_MS, TOO_SLOW);
    const work = handle(request);
    inFlight.add(work);
    send(await work);
    // The rest of a refused body is discarded, so that its sender gets to read the answer.
    request.resume();
    inFlight.delete(work);
    clearTimeout(deadline);
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new LeashError(`Could not listen on ${host}:${port} (${messageOf(error)}). Set another HOST or PORT.`);
  });
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async drain() {
      // Closing also ends Node's own timeouts, so a client that never finishes its request has to be cut off here.
      const cutOff = setTimeout(() => server.closeAllConnections(), DEADLINE_MS + SECOND);
      await once(server.close(), 'close');
      clearTimeout(cutOff);
      await Promise.all(inFlight);
    },
  };
}

export async function readBody(request: IncomingMessage): Promise<Buffer> {
  const refuseOver = (bytes: number): void => {
    if (bytes > MAX_BODY_BYTES) {
      throw new HttpError(413, `The body is over the limit of ${MAX_BODY_BYTES / 1024 ** 2} MiB.`);
    }
  };
  refuseOver(Number(request.headers['content-length']));
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    refuseOver(bytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function header(request: IncomingMessage, name: string): string {
  return String(request.headers[name] ?? '');
}

export function parseJsonBody(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new HttpError(422, 'The body is not JSON.');
  }
}

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface LoopbackServer {
  url: string;
  /** A fresh secret that callers must send, since any process on the machine can reach the port. */
  token: string;
  close(): Promise<void>;
}

/** The Messages API's own limit on a request. */
const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** A server in Leash's own process, so it cannot outlive Leash. If `handle` rejects, the connection is dropped. */
export async function listenOnLoopback(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<LoopbackServer> {
  const server = createServer((request, response) => void handle(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token: `leash-${randomBytes(24).toString('hex')}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Undefined unless the body is JSON, with its length stated and within the limit. */
export async function readJson(request: IncomingMessage): Promise<unknown> {
  const fits = Number(request.headers['content-length']) <= MAX_BODY_BYTES;
  return fits ? json(request).catch(() => undefined) : undefined;
}

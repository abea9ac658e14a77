// A real forward proxy on loopback. It tunnels only to this machine, and records every request that it gets.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';

export const PROXY_PASSWORD = 'made-up-proxy-password';

/** Listens until the test ends. */
export async function useServer(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise<void>((resolve) => server.close(() => resolve()));
  };
  onTestFinished(close);
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

export function forward(client: Socket, port: string) {
  pipeline(client, connect(Number(port), '127.0.0.1'), client, () => {});
}

export async function useProxy({ hangsUp = false } = {}) {
  const seen = new Set<string>();
  let sent = '';
  const server = createServer(({ method, url }, response) => {
    seen.add(`${method} ${url}`);
    response.writeHead(405).end();
  }).on('connect', ({ url = '', headers }, client: Socket) => {
    seen.add(`CONNECT ${url}`);
    const [host, port = ''] = url.split(':');
    const isAllowed = headers['proxy-authorization'] === `Basic ${btoa(`leash:${PROXY_PASSWORD}`)}`;
    client.on('error', () => {});
    if (hangsUp || host !== '127.0.0.1') return client.end();
    if (!isAllowed) return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.on('data', (chunk) => {
      sent += chunk;
    });
    return forward(client, port);
  });
  const { host, close } = await useServer(server);
  return { host, close, url: `http://leash:${PROXY_PASSWORD}@${host}`, sent: () => sent, seen: () => [...seen].sort() };
}

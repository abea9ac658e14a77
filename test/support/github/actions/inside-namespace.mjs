// The first process in act's network namespace: node inside-namespace.mjs SOCKETS COMMAND...
// Each unix socket in the folder SOCKETS is named after a loopback port, which is served here by way of that socket.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

const [sockets, command, ...args] = process.argv.slice(2);

execFileSync('ip', ['link', 'set', 'lo', 'up'], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });
for (const port of readdirSync(sockets)) {
  const server = createServer({ allowHalfOpen: true }, (client) =>
    pipeline(client, connect({ path: join(sockets, port), allowHalfOpen: true }), client, () => {}),
  );
  await once(server.listen(Number(port), '127.0.0.1'), 'listening');
}

const child = spawn(command, args, { stdio: 'inherit' });
process.on('SIGTERM', () => child.kill());
child.on('exit', (code) => process.exit(code ?? 1));

import { execFile } from 'node:child_process';
import { constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';

export type Pipes = Record<'stdout' | 'stderr', Pipe>;

interface Pipe {
  reader: Socket;
  /** A file descriptor for the child. Close it once the child has started. */
  writer: number;
}

/**
 * Real pipes for a child's output, made under names that begin with `prefix`. Node would give it sockets, with which
 * a script's `>/dev/stderr` fails on Linux.
 */
export async function outputPipes(prefix: string): Promise<Pipes> {
  const [stdout, stderr] = [`${prefix}.out`, `${prefix}.err`];
  await promisify(execFile)('mkfifo', [stdout, stderr], { env: {} });
  return { stdout: open(stdout), stderr: open(stderr) };
}

function open(path: string): Pipe {
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const writer = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  return { reader, writer };
}

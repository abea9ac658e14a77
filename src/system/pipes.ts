import { execFile } from 'node:child_process';
import { constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';

export type Pipes = Record<'stdout' | 'stderr', Pipe>;

interface Pipe {
  reader: Socket;
  /** A file descriptor for the child. Close it once the child has started. */
  writer: number;
}

// Making pipes takes a process, so one makes enough for many commands.
const PIPES_AT_ONCE = 32;

/**
 * Gives real pipes for a child's output, made in `dir` and used once. Node would give it sockets, with which a script's
 * `>/dev/stderr` fails on Linux.
 */
export function pipeMaker(dir: string): () => Promise<Pipes> {
  const unused: string[] = [];
  let made = 0;
  return async () => {
    if (unused.length === 0) {
      const paths = Array.from({ length: PIPES_AT_ONCE }, () => join(dir, `pipe-${made++}`));
      await promisify(execFile)('mkfifo', paths, { env: {} });
      unused.push(...paths);
    }
    const [stdout = '', stderr = ''] = unused.splice(0, 2);
    return { stdout: open(stdout), stderr: open(stderr) };
  };
}

function open(path: string): Pipe {
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const writer = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  return { reader, writer };
}

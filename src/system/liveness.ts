import { existsSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

interface ProcessId {
  machine: string;
  pid: number;
}

const PID_NAMESPACE = '/proc/self/ns/pid';

export function thisProcess(): ProcessId {
  // Containers can share a host name without sharing process ids.
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : '';
  return { machine: `${hostname()} ${namespace}`.trim(), pid: process.pid };
}

/** False for a process on another machine, of which nothing is known. */
export function isDead({ machine, pid }: ProcessId): boolean {
  if (machine !== thisProcess().machine) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

interface MachineProcess {
  machine: string;
  pid: number;
}

const BOOT_ID = '/proc/sys/kernel/random/boot_id';
const PID_NAMESPACE = '/proc/self/ns/pid';

export function thisProcess(): MachineProcess {
  // Machines and containers can share a host name without sharing process ids.
  const kernel = existsSync(BOOT_ID) ? [readFileSync(BOOT_ID, 'utf8').trim(), readlinkSync(PID_NAMESPACE)] : [];
  return { machine: [hostname(), ...kernel].join(' '), pid: process.pid };
}

/** False for a process on another machine, of which nothing is known. */
export function isDead({ machine, pid }: MachineProcess): boolean {
  if (machine !== thisProcess().machine) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

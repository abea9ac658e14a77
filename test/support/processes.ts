// Which processes that were started on a test's machine are still alive. It shares no code with the supervisor.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { execaSync } from 'execa';
import type { Machine } from './machine.ts';

/** A shell command that leaves `sleep 613` behind, in a session of its own. */
export const DETACH = `node -e "child_process.spawn('sleep', ['613'], { detached: true, stdio: 'ignore' }).unref()"`;

/** Live processes whose environment, arguments or working directory mention the machine. That includes a watchdog. */
export function survivors({ root }: Pick<Machine, 'root'>) {
  return (process.platform === 'linux' ? fromProc() : fromPs())
    .filter(({ pid, traces }) => pid !== process.pid && traces.includes(root))
    .map(({ pid, command }) => ({ pid, command }));
}

/** For after Leash was killed, when the watchdog needs a moment. Gives what is left after the timeout. */
export async function lastingSurvivors(machine: Pick<Machine, 'root'>, timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  while (survivors(machine).length > 0 && Date.now() < deadline) await delay(20);
  return survivors(machine);
}

function fromProc() {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
        const traces = [command, readFileSync(`/proc/${pid}/environ`, 'utf8'), readlinkSync(`/proc/${pid}/cwd`)];
        return { pid: Number(pid), command, traces: traces.join('\n') };
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}

function fromPs() {
  const { stdout } = execaSync('ps', ['axeww', '-o', 'pid=', '-o', 'command=']);
  return stdout.split('\n').map((row) => ({ pid: Number.parseInt(row, 10), command: row.slice(0, 120), traces: row }));
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import program from './watchdog-program.ts?embed';

export interface Watchdog {
  /** Registers a running command's process group. Call the result when the command has ended. */
  watch(group: number): () => void;
  stop(): Promise<void>;
}

// However Leash dies, its end of the pipe closes. Until then this is an idle shell, so a run pays for no second Node.
const WAIT = 'while read -r line; do groups=$line; done; exec "$0" --input-type=module -e "$PROGRAM" -- "$groups" "$@"';

/** Starts the process that ends a run's processes and deletes its folders if Leash cannot. */
export async function startWatchdog(runMark: string, folders: readonly string[]): Promise<Watchdog> {
  const child = spawn('/bin/sh', ['-c', WAIT, process.execPath, runMark, ...folders], {
    cwd: '/',
    env: { PROGRAM: program },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const pipe = (child.stdin as Socket).on('error', () => {}).unref();
  child.unref();

  const groups = new Set<number>();
  const report = (): void => void pipe.write(`${[...groups].join(' ')}\n`);
  return {
    watch(group) {
      groups.add(group);
      report();
      return () => {
        groups.delete(group);
        report();
      };
    },
    async stop() {
      child.ref();
      child.kill('SIGKILL');
      await exited;
    },
  };
}

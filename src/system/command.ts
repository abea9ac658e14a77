import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from './errors.ts';
import { OutputBuffer } from './output.ts';
import type { Pipes } from './pipes.ts';
import { interrupt, kill, withProcessMark } from './processes.ts';
import { LONGEST_TIMER_MS } from './timers.ts';
import type { Watchdog } from './watchdog.ts';
import type { CommandSpec, Environment, Exit } from './workspace.ts';

/** A command with everything resolved. */
export interface ResolvedCommand extends Omit<CommandSpec, 'signal'> {
  cwd: string;
  env: Environment;
  /** Any of them ends the command. */
  signals: readonly AbortSignal[];
  /** Identifies the command's processes: see `withProcessMark`. */
  mark: string;
  /** The first process is bubblewrap, which SIGINT would end along with everything inside, with no grace period. */
  sandboxed: boolean;
}

type Child = ChildProcessByStdio<Writable, null, null> & { pid: number };
type WaitResult = 'done' | 'aborted' | 'timeout';

// Claude Code needs 0.2 s to print its result. A cancelled job has 7.5 s, and must also record its spend.
const GRACE_MS = 2000;
const DRAIN_MS = 100;
const STREAMS = ['stdout', 'stderr'] as const;

/** Runs a command to its end, then ends what it left behind. If `onLine` throws, so does this. */
export async function runCommand(
  command: ResolvedCommand,
  watchdog: Watchdog,
  newPipes: () => Promise<Pipes>,
): Promise<Exit> {
  const pipes = await newPipes();
  const reader = read(pipes, command.onLine);
  let child: Child;
  try {
    child = await start(command, pipes);
  } catch (error) {
    const output = `Could not start ${command.argv[0]} in ${command.cwd}: ${messageOf(error)}`;
    return { code: 127, timedOut: false, output };
  }
  const unwatch = watchdog.watch(child.pid);
  child.stdin.on('error', () => {}).end(command.input);

  const exited = once(child, 'exit');
  const waited = await waitFor(exited, [...command.signals, reader.failed], command.timeoutMs);
  const selection = { marks: [command.mark], groups: [child.pid] };
  if (waited !== 'done') {
    interrupt(selection, command.sandboxed ? child.pid : undefined);
    await waitFor(exited, [], GRACE_MS);
  }
  if (waited !== 'done' || !command.keepServices) await kill(selection);
  unwatch();
  child.stdin.destroy();
  // Claude Code exits with 0 on SIGINT, and so might a test runner. That is not a pass.
  const code = waited === 'done' ? child.exitCode : null;
  return { code, timedOut: waited === 'timeout', output: await reader.finish() };
}

async function start(command: ResolvedCommand, { stdout, stderr }: Pipes): Promise<Child> {
  const { argv, env } = withProcessMark(command.mark, command.argv, command.env);
  const [file = '', ...args] = argv;
  try {
    // In a session of its own, it has no terminal to type into, and Ctrl-C reaches it only through Leash.
    const child = spawn(file, args, {
      cwd: command.cwd,
      env,
      detached: true,
      stdio: ['pipe', stdout.writer, stderr.writer],
    });
    await once(child, 'spawn');
    return child as Child;
  } finally {
    closeSync(stdout.writer);
    closeSync(stderr.writer);
  }
}

function read(pipes: Pipes, onLine: CommandSpec['onLine']): { failed: AbortSignal; finish(): Promise<string> } {
  const failure = new AbortController();
  const output = new OutputBuffer(onLine);
  for (const stream of STREAMS) {
    pipes[stream].reader.setEncoding('utf8').on('data', (chunk: string) => {
      try {
        if (!failure.signal.aborted) output.write(chunk, stream);
      } catch (error) {
        failure.abort(error);
      }
    });
  }
  const closed = Promise.allSettled(STREAMS.map((stream) => once(pipes[stream].reader, 'close')));
  return {
    failed: failure.signal,
    async finish() {
      // A service may keep the pipes open forever. What the command itself wrote is read within one turn of the event loop.
      if ((await waitFor(closed, [], DRAIN_MS)) !== 'done') await nextTurn();
      for (const stream of STREAMS) pipes[stream].reader.removeAllListeners('data').unref().resume();
      failure.signal.throwIfAborted();
      output.flush();
      return output.tail;
    },
  };
}

function waitFor(
  work: Promise<unknown>,
  signals: readonly AbortSignal[],
  timeoutMs = LONGEST_TIMER_MS,
): Promise<WaitResult> {
  return new Promise((resolve) => {
    const settle = (waited: WaitResult): void => {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener('abort', onAbort);
      resolve(waited);
    };
    const onAbort = (): void => settle('aborted');
    const timer = setTimeout(settle, Math.min(timeoutMs, LONGEST_TIMER_MS), 'timeout');
    for (const signal of signals) signal.addEventListener('abort', onAbort);
    if (signals.some(({ aborted }) => aborted)) onAbort();
    void work.then(() => settle('done'));
  });
}

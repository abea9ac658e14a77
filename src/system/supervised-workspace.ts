import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import { runCommand } from './command.ts';
import { Interrupted } from './errors.ts';
import type { Pipes } from './pipes.ts';
import { interruptThenKill, isRunning } from './processes.ts';
import type { Sandbox } from './sandbox.ts';
import type { Watchdog } from './watchdog.ts';
import type { CommandSpec, Environment, Exit } from './workspace.ts';

const SERVICE_GRACE_MS = 1000;

export interface SupervisorContext {
  signal: AbortSignal;
  watchdog: Watchdog;
  newPipes(): Promise<Pipes>;
  nextMark(): string;
}

/** Runs the commands of one workspace, and knows which of their processes are still to be ended. */
export class SupervisedWorkspace {
  private readonly released = new AbortController();
  private readonly running = new Set<Promise<Exit>>();
  private readonly setUpCommands: { command: CommandSpec; mark: string }[] = [];

  constructor(
    private readonly context: SupervisorContext,
    private readonly dir: string,
    readonly folders: readonly string[],
    private readonly env: Environment,
    private readonly sandbox: Sandbox | null,
  ) {
    setMaxListeners(0, this.released.signal);
  }

  async run(command: CommandSpec): Promise<Exit> {
    const { context, sandbox, released } = this;
    context.signal.throwIfAborted();
    released.signal.throwIfAborted();
    if (command.signal?.aborted) return { code: null, timedOut: false, output: '' };
    const cwd = resolve(this.dir, command.cwd ?? '.');
    const mark = context.nextMark();
    if (command.keepServices) this.setUpCommands.push({ command, mark });
    const exit = runCommand(
      {
        ...command,
        ...(sandbox ? { argv: sandbox.wrap(command.argv, cwd, command.keepServices ?? false), cwd: '/' } : { cwd }),
        env: { ...this.env, PWD: cwd, ...command.env },
        signals: [context.signal, released.signal, ...(command.signal ? [command.signal] : [])],
        mark,
        sandboxed: sandbox !== null,
      },
      context.watchdog,
      context.newPipes,
    );
    this.running.add(exit);
    return exit.finally(() => {
      this.running.delete(exit);
      context.signal.throwIfAborted();
    });
  }

  async withoutServices<T>(use: () => Promise<T>): Promise<T> {
    const first = this.setUpCommands.findIndex(({ mark }) => isRunning({ marks: [mark], groups: [] }));
    if (first < 0) return use();
    await this.stopServices();
    const result = await use();
    for (const { command } of this.setUpCommands.splice(first)) await this.run(command);
    return result;
  }

  async endProcesses(): Promise<void> {
    this.released.abort(new Interrupted('cancelled', 'The workspace has been released.'));
    await Promise.allSettled(this.running);
    await this.stopServices();
    await this.sandbox?.close();
  }

  private async stopServices(): Promise<void> {
    const marks = this.setUpCommands.map(({ mark }) => mark);
    if (marks.length > 0) await interruptThenKill({ marks, groups: [] }, SERVICE_GRACE_MS);
  }
}

import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import { runCommand } from './command.ts';
import { Interrupted } from './errors.ts';
import type { Pipes } from './pipes.ts';
import type { Sandbox } from './sandbox.ts';
import type { Services, ServiceTurns } from './services.ts';
import type { Watchdog } from './watchdog.ts';
import type { CommandSpec, Environment, Exit } from './workspace.ts';

export interface SupervisorContext {
  signal: AbortSignal;
  watchdog: Watchdog;
  turns: ServiceTurns;
  newPipes(): Promise<Pipes>;
  nextMark(): string;
}

/** Runs the commands of one workspace, and knows which of their processes are still to be ended. */
export class SupervisedWorkspace {
  private readonly released = new AbortController();
  private readonly running = new Set<Promise<Exit>>();
  readonly services: Services;

  constructor(
    private readonly context: SupervisorContext,
    private readonly dir: string,
    readonly folders: readonly string[],
    private readonly env: Environment,
    private readonly sandbox: Sandbox | null,
  ) {
    setMaxListeners(0, this.released.signal);
    this.services = context.turns.register(dir, (command) => this.start(command));
  }

  async run(command: CommandSpec): Promise<Exit> {
    await this.context.turns.giveTo(this.services);
    const exit = await this.start(command);
    if (command.keepServices) this.services.remember(command);
    return exit;
  }

  async restartServices(): Promise<void> {
    await this.services.pause();
    await this.context.turns.giveTo(this.services);
  }

  private async start(command: CommandSpec): Promise<Exit> {
    const { context, sandbox, released } = this;
    context.signal.throwIfAborted();
    released.signal.throwIfAborted();
    if (command.signal?.aborted) return { code: null, timedOut: false, output: '' };
    const cwd = resolve(this.dir, command.cwd ?? '.');
    const mark = context.nextMark();
    if (command.keepServices) this.services.watch(mark);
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

  async endProcesses(): Promise<void> {
    this.released.abort(new Interrupted('cancelled', 'The workspace has been released.'));
    await Promise.allSettled(this.running);
    await this.services.end();
    await this.sandbox?.close();
  }
}

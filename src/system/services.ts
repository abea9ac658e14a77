// What set-ups leave running. Two checkouts' servers would compete for one port, and the tests of one would then talk
// to the code of the other. So only the folder in which a command runs has its services up.
import { interruptThenKill, isRunning } from './processes.ts';
import type { CommandSpec } from './workspace.ts';

const GRACE_MS = 1000;

type RunCommand = (command: CommandSpec) => Promise<unknown>;

/** The services of one folder, in whichever of its workspaces they were started. */
export class Services {
  private marks: string[] = [];
  /** The set-up from the first command that left something running: later ones may wait for it or fill it with data. */
  private commands: CommandSpec[] = [];
  private isPaused = false;

  /** `run` must be that of the folder's newest workspace, which is the sandboxed one once the agent has been there. */
  constructor(public run: RunCommand) {}

  /** Call it before a set-up command starts. */
  watch(mark: string): void {
    this.marks.push(mark);
  }

  /** Call it once a set-up command has ended. */
  remember(command: CommandSpec): void {
    if (this.commands.length > 0 || this.areRunning()) this.commands.push(command);
  }

  exist(): boolean {
    return this.commands.length > 0;
  }

  async pause(): Promise<void> {
    this.isPaused = true;
    if (this.areRunning()) await interruptThenKill({ marks: this.marks, groups: [] }, GRACE_MS);
    this.marks = [];
  }

  async resume(): Promise<void> {
    if (!this.isPaused) return;
    this.isPaused = false;
    for (const command of this.commands) await this.run(command);
  }

  async end(): Promise<void> {
    this.commands = [];
    await this.pause();
  }

  private areRunning(): boolean {
    return this.marks.length > 0 && isRunning({ marks: this.marks, groups: [] });
  }
}

/** All the folders of one run. */
export class ServiceTurns {
  private readonly byFolder = new Map<string, Services>();
  private latest: Promise<void> = Promise.resolve();

  register(dir: string, run: RunCommand): Services {
    const services = this.byFolder.get(dir) ?? new Services(run);
    services.run = run;
    this.byFolder.set(dir, services);
    return services;
  }

  /** Stops the services of every other folder, and starts these again if they were stopped. */
  giveTo(own: Services): Promise<void> {
    const turn = this.latest.then(async () => {
      for (const other of this.byFolder.values()) if (other !== own) await other.pause();
      await own.resume();
    });
    this.latest = turn.catch(() => {});
    return turn;
  }
}

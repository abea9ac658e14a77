// What set-ups leave running. Two checkouts' servers would compete for one port, and the tests of one would then talk
// to the code of the other. So only the folder in which a command runs has its services up.
import { interruptThenKill, isRunning } from './processes.ts';
import type { CommandSpec } from './workspace.ts';

const GRACE_MS = 1000;

type RunCommand = (command: CommandSpec) => Promise<unknown>;

/** The services of one folder, in whichever of its workspaces they were started. */
export class Services {
  private started: { command: CommandSpec; mark: string }[] = [];
  /** The set-up from the first command that had left something: later ones may wait for it or fill it with data. */
  private toRepeat: CommandSpec[] = [];

  /** `run` must be that of the folder's newest workspace, which is the sandboxed one once the agent has been there. */
  constructor(public run: RunCommand) {}

  add(command: CommandSpec, mark: string): void {
    this.started.push({ command, mark });
  }

  areRunning(): boolean {
    return this.started.length > 0 && isRunning({ marks: this.started.map(({ mark }) => mark), groups: [] });
  }

  async pause(): Promise<void> {
    const first = this.started.findIndex(({ mark }) => isRunning({ marks: [mark], groups: [] }));
    const stopping = this.started.splice(0).slice(first);
    if (first < 0) return;
    this.toRepeat = stopping.map(({ command }) => command);
    await interruptThenKill({ marks: stopping.map(({ mark }) => mark), groups: [] }, GRACE_MS);
  }

  async resume(): Promise<void> {
    for (const command of this.toRepeat.splice(0)) await this.run(command);
  }

  async end(): Promise<void> {
    await this.pause();
    this.toRepeat = [];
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

export type Environment = Readonly<Record<string, string | undefined>>;

export interface CommandSpec {
  /** Never passed through a shell. */
  argv: readonly string[];
  /** Relative to the workspace's directory. */
  cwd?: string;
  /** Overrides the filtered environment; `undefined` removes a name. */
  env?: Environment;
  input?: string;
  timeoutMs?: number;
  /** Ends this command alone, which then resolves like any other that was killed. */
  signal?: AbortSignal;
  /** For set-up: what a command that ends by itself leaves in the background lives until the workspace is released. */
  keepServices?: boolean;
  /** Gets every line, where `Exit.output` keeps only the end. */
  onLine?: (line: string, stream: 'stdout' | 'stderr') => void;
}

export interface Exit {
  /** Null if the process was killed; 127 if it could not be started. */
  code: number | null;
  timedOut: boolean;
  /** The end of standard output and standard error, interleaved. */
  output: string;
}

/** A directory in which other people's code runs, under a supervisor. */
export interface Workspace {
  readonly dir: string;
  /** A folder outside `dir` that both Leash and the commands can write: for reports, plugins and settings. */
  readonly scratch: string;
  /** The commands' TMPDIR. */
  readonly temp: string;
  /** Whether the commands run in a sandbox. */
  readonly isSandboxed: boolean;
  /** Rejects with `Interrupted` once the run is aborted, and never because the command failed. */
  run(command: CommandSpec): Promise<Exit>;
  /**
   * What the set-up left running. It is stopped whenever a command runs in another folder, so that the ports are free
   * there, and is started again before the next command here.
   */
  readonly services: {
    exist(): boolean;
    /** So that they run the files as they are now. */
    restart(): Promise<void>;
    end(): Promise<void>;
  };
  /** The sandbox's own HOME and `/tmp`, as Leash sees them. */
  readonly privateFolders: readonly string[];
  /** Null without a sandbox. */
  readonly caches: PrivateCaches | null;
}

export interface PrivateCaches {
  /** Where the sandbox's changes to the package caches lie, as Leash sees them. */
  folders: readonly string[];
  /** Until this is called, commands may still see files that Leash has deleted there. */
  reload(): Promise<void>;
}

/** Runs a command line that the user wrote in the config. Nobody else's text may reach it. */
export function shell(commandLine: string): string[] {
  return ['sh', '-c', commandLine];
}

/** A shell exits with 126 or 127 if the command cannot be run or found. */
export function couldNotStart(code: number | null): boolean {
  return code === 126 || code === 127;
}

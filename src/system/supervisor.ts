import { setMaxListeners } from 'node:events';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { childEnvironment } from './environment.ts';
import { Interrupted, LeashError, messageOf } from './errors.ts';
import { removeFolders } from './folders.ts';
import { once } from './once.ts';
import { pipeMaker } from './pipes.ts';
import { newRunMark, processMarkOf } from './processes.ts';
import type { Sandbox } from './sandbox.ts';
import { ServiceTurns } from './services.ts';
import { SupervisedWorkspace, type SupervisorContext } from './supervised-workspace.ts';
import { startWatchdog } from './watchdog.ts';
import type { Environment, Workspace } from './workspace.ts';

export type SandboxMode = 'auto' | 'required' | 'off';

/** Whose code a workspace runs: what people committed, or anything that the agent has touched. */
export type CodeAuthor = 'people' | 'agent';

export interface SupervisorOptions {
  /** Leash's own environment, which children inherit only after filtering. */
  env: Environment;
  passEnv: readonly string[];
  /** The config's `env`, which is laid over what children inherit. */
  projectEnv?: Environment;
  sandbox: SandboxMode;
  /** Paths that sandboxed code must not read, such as the `.git` folder of the user's checkout. */
  hidden: readonly string[];
  /** Aborted with an `Interrupted`. */
  signal: AbortSignal;
  /** Reports that bubblewrap is being set up on a hosted runner, and folders that could not be deleted. */
  progress?: (message: string) => void;
}

/** Owns every process and temporary folder of one run. */
export interface Supervisor {
  readonly signal: AbortSignal;
  /** What the sandboxes so far have had to leave out, each with its remedy. */
  readonly notes: ReadonlySet<string>;
  /** Whether the agent's code runs in a sandbox. Rejects if one is required and none works. */
  isSandboxed(): Promise<boolean>;
  tempDir(label: string): Promise<string>;
  workspace(dir: string, author: CodeAuthor): Promise<Workspace>;
  /** Lets sandboxed code read a file or folder that it would not see otherwise, such as a program in a `tempDir`. */
  expose(path: string): void;
  /** Ends whatever still runs in a workspace and deletes its scratch folder. */
  release(workspace: Workspace): Promise<void>;
  /** Ends every process and deletes every folder. */
  close(): Promise<void>;
}

// A unix socket's path holds about 100 bytes, and tools put theirs a few folders below TMPDIR.
const LONGEST_ROOT = 45;

export async function startSupervisor(options: SupervisorOptions): Promise<Supervisor> {
  const { env, signal } = options;
  // As in CI, so that runners neither watch nor write snapshots.
  const inherited = { ...childEnvironment(env, options.passEnv), CI: 'true', ...options.projectEnv };
  const root = await createRoot(env.TMPDIR || tmpdir());
  const shortRoot = root.length > LONGEST_ROOT ? await createRoot('/tmp') : root;
  const roots = [...new Set([root, shortRoot])];
  const runMark = newRunMark();
  const watchdog = await startWatchdog(runMark, roots);
  setMaxListeners(0, signal);

  let commands = 0;
  const context: SupervisorContext = {
    signal,
    watchdog,
    turns: new ServiceTurns(),
    newPipes: pipeMaker(root),
    nextMark: () => processMarkOf(runMark, commands++),
  };
  const workspaces = new Map<Workspace, SupervisedWorkspace>();
  const exposed = new Set<string>();
  const notes = new Set<string>();
  // No hyphen: if a repository's root is a Python package, pytest imports it by the name of the checkout's folder.
  const tempDir = (label: string): Promise<string> => mkdtemp(join(root, `${label}_`));
  const bubblewrap = once(() => findBubblewrap(options));
  let closed: Promise<void> | undefined;

  // Tests that use Docker can leave files that belong to root. That must not cost a run its result.
  const remove = (folders: readonly string[]): Promise<void> =>
    removeFolders(folders).catch(() => options.progress?.(`Could not delete all of ${folders.join(', ')}.`));

  async function close(): Promise<void> {
    await Promise.all([...workspaces.values()].map((workspace) => workspace.endProcesses()));
    await remove(roots);
    await watchdog.stop();
  }

  return {
    signal,
    notes,
    tempDir,
    isSandboxed: async () => (await bubblewrap()) !== null,
    expose: (path) => void exposed.add(path),
    close: () => (closed ??= close()),
    async workspace(dir, author) {
      const program = author === 'agent' ? await bubblewrap() : null;
      // A folder that is handed to the agent keeps its TMPDIR, where the set-up may have put a service's data.
      const earlier = [...workspaces.keys()].find((other) => other.dir === dir);
      const [scratch, temp] = await Promise.all([tempDir('scratch'), earlier?.temp ?? mkdtemp(join(shortRoot, 't'))]);
      const folders = [scratch, temp];
      let sandbox: Sandbox | null = null;
      if (program) {
        const privateDir = await tempDir('layer');
        const hidden = [...options.hidden, ...roots];
        const { createSandbox } = await import('./sandbox.ts');
        sandbox = await createSandbox({
          program,
          env,
          inherited,
          hidden,
          exposed,
          dir,
          writable: [scratch, temp],
          privateDir,
          notes,
        });
        folders.push(privateDir);
      }
      if (closed) {
        await sandbox?.close();
        throw new Interrupted('cancelled', 'The run has ended.');
      }
      const childEnv = { ...inherited, TMPDIR: temp, TMP: temp, TEMP: temp };
      const supervised = new SupervisedWorkspace(context, dir, folders, childEnv, sandbox);
      const workspace: Workspace = {
        dir,
        scratch,
        temp,
        isSandboxed: sandbox !== null,
        run: (command) => supervised.run(command),
        services: {
          exist: () => supervised.services.exist(),
          restart: () => supervised.restartServices(),
          end: () => supervised.services.end(),
        },
        privateFolders: sandbox?.privateFolders ?? [],
        caches: sandbox?.caches ?? null,
      };
      workspaces.set(workspace, supervised);
      return workspace;
    },
    async release(workspace) {
      const supervised = workspaces.get(workspace);
      if (!supervised) return;
      await supervised.endProcesses();
      await remove(supervised.folders);
      workspaces.delete(workspace);
    },
  };
}

async function createRoot(parent: string): Promise<string> {
  try {
    return await realpath(await mkdtemp(join(parent, 'leash-')));
  } catch (error) {
    throw new LeashError(
      `Could not create a temporary folder: ${messageOf(error)}. Point TMPDIR at a writable folder.`,
    );
  }
}

async function findBubblewrap({ sandbox, env, progress, signal }: SupervisorOptions): Promise<string | null> {
  if (sandbox === 'off') return null;
  // Loaded on demand, as is the sandbox: a run that starts no agent needs neither.
  const { setUpBubblewrap } = await import('./bubblewrap.ts');
  const probe = await setUpBubblewrap(env, progress, signal);
  signal.throwIfAborted();
  if ('program' in probe) return probe.program;
  if (sandbox === 'auto') return null;
  throw new LeashError(
    `The config says "sandbox: required", but bubblewrap does not work here (${probe.problem}). It needs Linux: run "sudo apt-get install bubblewrap" and, on Ubuntu 24.04, "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0". Or set "sandbox: auto" to go on without isolation.`,
  );
}

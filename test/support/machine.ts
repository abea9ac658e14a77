// A throwaway machine: its own HOME and TMPDIR, and an environment with nothing of the real one but PATH.
import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';

export const ROOT = process.cwd();
export const MADE_UP_KEY = 'sk-ant-api03-made-up-for-tests-0123456789';

const TOOLS = process.env.LEASH_TOOLS ?? join(homedir(), '.cache/leash-tools');

/** The `bin` folder of a toolchain that .ci/toolchains installs. A missing one fails the test. */
export function toolchain(name: 'main' | 'node24' | 'node-oldest' | 'rust') {
  const bin = join(TOOLS, name, 'bin');
  if (!existsSync(bin)) throw new Error(`${bin} is missing. Run .ci/toolchains first.`);
  return bin;
}

/** Other versions of runners than this repository's own, on Node 24. */
export function otherRunners(age: 'oldest' | 'middle' | 'newest') {
  const packages = join(TOOLS, `${age}-runners/node_modules`);
  if (!existsSync(packages)) throw new Error(`${packages} is missing. Run \`.ci/toolchains weekly\` first.`);
  return { path: [toolchain('node24'), join(packages, '.bin')], env: { NODE_PATH: packages } };
}

/** One build cache for all tests: compiling the standard library takes longer than all of them together. */
export const goToolchain = () => ({
  path: [toolchain('main')],
  env: {
    GOCACHE: join(dirname(toolchain('main')), 'go-cache'),
    CGO_ENABLED: '0',
    GOPROXY: 'off',
    GOTOOLCHAIN: 'local',
  },
});

export type Files = Record<string, string | null>;

/** Writes files under `dir`; null deletes one. */
export function writeFiles(dir: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    const file = join(dir, path);
    if (content === null) rmSync(file, { recursive: true });
    else {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { mode: content.startsWith('#!') ? 0o755 : 0o644 });
    }
  }
}

/** `path` goes first on PATH, then this repository's own Claude Code, vitest, jest and mocha. */
export function createMachine({ path = [] as string[], env: extra = {} } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'machine-')));
  const folder = (name: string) => {
    mkdirSync(join(root, name), { recursive: true });
    return join(root, name);
  };
  const env: Record<string, string> = {
    PATH: [...path, resolve(ROOT, 'node_modules/.bin'), dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: folder('home'),
    TMPDIR: folder('tmp'),
    GIT_CONFIG_NOSYSTEM: '1',
    ...extra,
  };
  const git = (cwd: string, ...args: string[]) => {
    const identity = ['-c', 'user.name=Developer', '-c', 'user.email=developer@example.com'];
    const options = { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 28 } as const;
    const { status, stdout, stderr, error } = spawnSync('git', [...identity, ...args], options);
    if (status !== 0) throw error ?? new Error(`git ${args.join(' ')} failed: ${stderr}`);
    return stdout.replace(/\n$/, '');
  };
  const commit = (dir: string, files: Files, message = 'Change files') => {
    writeFiles(dir, files);
    git(dir, 'add', '--all');
    git(dir, 'commit', '--quiet', '--allow-empty', '--message', message);
    return git(dir, 'rev-parse', 'HEAD');
  };
  return {
    root,
    env,
    folder,
    git,
    commit,
    /** A new git repository whose first commit holds `files`. */
    repository(files: Files, branch = 'main') {
      const dir = mkdtempSync(join(root, 'repo-'));
      git(dir, 'init', '--quiet', `--initial-branch=${branch}`);
      commit(dir, files, 'Start the project');
      return dir;
    },
    remove: () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }),
  };
}

export type Machine = ReturnType<typeof createMachine>;

/** The files of a project in examples/. */
export function example(name: string): Record<string, string> {
  const dir = join(ROOT, 'examples', name);
  const paths = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((path) =>
    statSync(join(dir, path)).isFile(),
  );
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), 'utf8')]));
}

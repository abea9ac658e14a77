// Finds Claude Code, or installs the version that Leash is tested with.
import { constants } from 'node:fs';
import { access, mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { DAY, MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import { childEnvironment } from '../system/environment.ts';
import { LeashError, messageOf } from '../system/errors.ts';
import type { Supervisor } from '../system/supervisor.ts';
import type { Environment } from '../system/workspace.ts';
import { variablesMatching } from './access.ts';

export const PINNED_VERSION = '2.1.358';

const PACKAGE = '@anthropic-ai/claude-code';
const PROGRAM = join('node_modules', PACKAGE, 'bin', 'claude.exe');
const STAGING = 'installing-';
const INSTALLED = `claude-code-${PINNED_VERSION}-`;

/** The Claude Code that a run would use; null if it would install the pinned version. `version` is null if it fails. */
export async function inspectClaude(env: Environment): Promise<{ path: string; version: string | null } | null> {
  const path = await findClaude(env);
  if (!path) return null;
  const options = { env: childEnvironment(env, []), extendEnv: false, input: '', timeout: MINUTE, reject: false };
  const { stdout } = await execa(path, ['--version'], options);
  return { path, version: /\d+\.\d+\.\d+/.exec(stdout ?? '')?.[0] ?? null };
}

export async function findOrInstallClaude(
  env: Environment,
  supervisor: Supervisor,
  progress: Progress,
): Promise<string> {
  const found = await findClaude(env);
  if (found) return found;
  progress.note(`Installing Claude Code ${PINNED_VERSION}.`);
  return install(env, supervisor).catch((error) => {
    supervisor.signal.throwIfAborted();
    throw new LeashError(
      `Could not install Claude Code ${PINNED_VERSION} in ${cacheOf(env)}. Check npm and the network, or put \`claude\` on PATH.\n${messageOf(error)}`,
    );
  });
}

async function findClaude(env: Environment): Promise<string | null> {
  // A relative entry would find the repository's own file of that name.
  const folders = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const cached = (await readdir(cacheOf(env)).catch(() => [])).filter((name) => name.startsWith(INSTALLED));
  const candidates = [
    ...folders.map((folder) => join(folder, 'claude')),
    ...cached.map((name) => join(cacheOf(env), name, PROGRAM)),
  ];
  for (const path of candidates) {
    if (await isProgram(path)) return path;
  }
  return null;
}

function isProgram(path: string): Promise<boolean> {
  return access(path, constants.X_OK).then(
    async () => (await stat(path)).isFile(),
    () => false,
  );
}

function cacheOf(env: Environment): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'leash');
}

/** Installs in a temporary folder, then gives it a unique name, so concurrent or killed runs leave no partial install. */
async function install(env: Environment, supervisor: Supervisor): Promise<string> {
  const cache = cacheOf(env);
  await mkdir(cache, { recursive: true });
  await removeAbandoned(cache);
  const staging = await mkdtemp(join(cache, STAGING));
  try {
    await download(staging, env, supervisor);
    const earlier = await findClaude(env);
    if (earlier) return earlier;
    const home = join(cache, basename(staging).replace(STAGING, INSTALLED));
    await rename(staging, home);
    return join(home, PROGRAM);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function download(dir: string, env: Environment, supervisor: Supervisor): Promise<void> {
  await writeFile(join(dir, 'package.json'), JSON.stringify({ dependencies: { [PACKAGE]: PINNED_VERSION } }));
  // Under npx or `npm run`, these hold the settings of the project's .npmrc.
  const fromProject = env.npm_command ? Object.keys(variablesMatching(env, /^npm_config_/)) : [];
  const cleared = Object.fromEntries(fromProject.map((name) => [name, undefined]));
  const commands = [
    ['npm', 'install', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund', '--fetch-retries=1'],
    [process.execPath, join('node_modules', PACKAGE, 'install.cjs')],
    [join(dir, PROGRAM), '--version'],
  ];
  const workspace = await supervisor.workspace(dir, 'people');
  try {
    for (const argv of commands) {
      const { code, output } = await workspace.run({ argv, env: cleared, timeoutMs: 10 * MINUTE });
      if (code !== 0) throw new Error(`${argv.slice(0, 2).join(' ')} failed: ${output.trim().slice(-600)}`);
    }
  } finally {
    await supervisor.release(workspace);
  }
}

async function removeAbandoned(cache: string): Promise<void> {
  for (const name of (await readdir(cache)).filter((each) => each.startsWith(STAGING))) {
    const changed = (await stat(join(cache, name)).catch(() => null))?.mtimeMs;
    if (changed && changed < Date.now() - DAY) await rm(join(cache, name), { recursive: true, force: true });
  }
}

// Where a machine keeps its credentials, caches and temporary files.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { Environment } from './workspace.ts';

/** Real, absolute paths of things that exist. */
export interface HostPaths {
  /** Cannot be read. */
  secret: string[];
  /** Start empty, except for the entries that the workspace refers to. */
  temporary: string[];
  /** Always start empty. */
  emptied: string[];
  /** Stay readable although they are in an emptied folder. */
  kept: string[];
  /** Replaced by a private, writable copy of their small entries. */
  privatelyCopied: string[];
  /** Installed packages, which are worth a far larger copy than other entries. */
  packages: string[];
  /** Package caches, which tools must be able to write to whatever their size. */
  caches: string[];
}

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Files in HOME that installs need for their settings, and that may also hold credentials. */
export const SETTINGS_FILES = words('.npmrc .yarnrc.yml .gitconfig');

const SECRET_IN_HOME = words(`
  .ssh .gnupg .git-credentials .git-credential-cache .netrc .aws .azure .kube .docker .colima .lima .pypirc .pgpass
  .vault-token .terraform.d .password-store .gem/credentials .local/share/keyrings .mozilla .anthropic
  .gradle/daemon .bash_history .zsh_history`);
const SECRET_IN_CONFIG = words(`
  gh hub glab-cli git/credentials gcloud claude anthropic github-copilot op containers/auth.json pypoetry/auth.toml
  google-chrome chromium`);
const COPIED_IN_HOME = words('.local .local/share .local/share/pnpm .local/state .m2 .gradle .yarn .bun .bun/install');
const CACHES_IN_HOME = words(`
  .npm .pnpm-store .local/share/pnpm/store .yarn/berry .bun/install/cache .gradle/native .gradle/.tmp
  .gradle/caches .gradle/wrapper .m2/repository .m2/wrapper`);
const CACHES_IN_CACHE = words(
  'go-build pip uv yarn pnpm node-gyp node/corepack pypoetry/cache pypoetry/artifacts ccache sccache',
);
const CACHE_VARIABLES = words(`
  GOCACHE GOMODCACHE GOTMPDIR CARGO_TARGET_DIR npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER
  npm_config_store_dir pnpm_config_store_dir COREPACK_HOME PIP_CACHE_DIR UV_CACHE_DIR`);
// Name resolution, databases' sockets, and the programs of NixOS.
const KEPT_IN_RUN = words('systemd/resolve resolvconf NetworkManager postgresql mysqld current-system');

/** `env` is Leash's own environment, and `inherited` the part of it that children get. */
export function findHostPaths(env: Environment, inherited: Environment): HostPaths {
  const home = env.HOME ?? homedir();
  const cache = env.XDG_CACHE_HOME ?? join(home, '.cache');
  const config = env.XDG_CONFIG_HOME ?? join(home, '.config');
  const cargo = env.CARGO_HOME ?? join(home, '.cargo');
  const go = env.GOPATH?.split(':')[0] ?? join(home, 'go');
  // An Actions runner keeps its own Node in `externals`, beside its credentials.
  const [actionsRunner] = process.execPath.split('/externals/');
  const withheld = Object.keys(env).filter((name) => !(name in inherited));
  return {
    secret: existingPaths([
      ...[home, homedir()].flatMap(secretsOfHome),
      ...under(home, SETTINGS_FILES),
      ...under(config, SECRET_IN_CONFIG),
      ...under(cargo, ['credentials', 'credentials.toml']),
      ...under(actionsRunner, ['.credentials', '.credentials_rsaparams', '_diag']),
      ...under('/var', ['snap/lxd', 'lib/lxd', 'lib/incus']),
      env.CLAUDE_CONFIG_DIR,
      env.GH_CONFIG_DIR,
      env.DOCKER_CONFIG,
      env.DOCKER_HOST?.replace('unix://', ''),
      ...existingPaths(withheld.map((name) => env[name])).filter(isFileOrSocket),
    ]),
    temporary: existingPaths(['/tmp', '/var/tmp', env.TMPDIR, env.RUNNER_TEMP]),
    emptied: existingPaths(['/run', '/var/run', env.XDG_RUNTIME_DIR]),
    kept: under('/run', KEPT_IN_RUN).filter((path) => existsSync(path)),
    privatelyCopied: existingPaths([
      home,
      cache,
      join(cache, 'pypoetry'),
      config,
      cargo,
      go,
      ...under(home, COPIED_IN_HOME),
    ]),
    packages: existingPaths([join(home, '.local/lib')]),
    caches: existingPaths([
      ...under(cargo, ['registry', 'git']),
      ...under(go, ['pkg']),
      ...under(home, CACHES_IN_HOME),
      ...under(cache, CACHES_IN_CACHE),
      ...under(env.PNPM_HOME, ['store']),
      ...under(env.XDG_DATA_HOME, ['pnpm/store']),
      ...CACHE_VARIABLES.map((name) => inherited[name]),
    ]),
  };
}

/** The real paths of those that exist, less the root folder, which some containers give as HOME. */
export function existingPaths(paths: readonly (string | undefined)[]): string[] {
  const present = paths.filter((path): path is string => path !== undefined && isAbsolute(path) && existsSync(path));
  return [...new Set(present.map((path) => realpathSync(path)))].filter((path) => path !== '/');
}

function under(folder: string | undefined, names: readonly string[]): string[] {
  return folder ? names.map((name) => join(folder, name)) : [];
}

function secretsOfHome(home: string): string[] {
  const claude = existsSync(home) ? readdirSync(home).filter((name) => name.startsWith('.claude')) : [];
  return [...under(home, [...claude, ...SECRET_IN_HOME]), ...under(join(home, '.config'), SECRET_IN_CONFIG)];
}

/** A withheld variable may name a key file or an agent's socket, but also /dev/null or /bin/true. */
function isFileOrSocket(path: string): boolean {
  const stats = statSync(path);
  return stats.isSocket() || (stats.isFile() && (stats.mode & 0o111) === 0);
}

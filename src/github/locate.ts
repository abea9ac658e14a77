import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';

export interface RepositoryLocation {
  owner: string;
  repo: string;
  apiUrl: string;
  /** The repository's own page, such as https://github.com/owner/repo. */
  webUrl: string;
}

const GITHUB_COM = 'https://github.com';
const GITHUB_COM_HOSTS = ['github.com', 'www.github.com', 'ssh.github.com'];
const FULL_NAME = /^\/?([\w.-]+)\/([\w.-]+?)(?:\.git)?\/*$/;
const SCP_FORM = /^((?:[^@/]+@)?[^:/]+):(?!\/\/)\/?(.*)$/;

/** Where a git remote is on GitHub, or null if it is somewhere else. */
export function locateRepository(remoteUrl: string, env: Environment): RepositoryLocation | null {
  const api = urlIn(env, 'GITHUB_API_URL');
  const configured = urlIn(env, 'GITHUB_SERVER_URL') ?? (api && serverOf(api));
  const at = (server: string, fullName = ''): RepositoryLocation | null => {
    const [, owner, repo] = FULL_NAME.exec(fullName) ?? [];
    if (!owner || !repo) return null;
    return { owner, repo, apiUrl: api ?? apiOf(server), webUrl: `${server}/${owner}/${repo}` };
  };

  const address = remoteUrl.trim().replace(SCP_FORM, 'ssh://$1/$2');
  const path = URL.canParse(address) ? new URL(address).pathname : '';
  const host = hostOf(address);
  if (host && GITHUB_COM_HOSTS.includes(host)) return at(GITHUB_COM, path);
  if (!configured) return null;
  const named = host && [configured, api].some((url) => url && hostOf(url) === host) ? at(configured, path) : null;
  return named ?? (api ? at(configured, env.GITHUB_REPOSITORY) : null);
}

function hostOf(url: string): string | null {
  return URL.canParse(url) ? new URL(url).hostname.toLowerCase() : null;
}

function urlIn(env: Environment, name: string): string | undefined {
  const value = env[name]?.trim().replace(/\/+$/, '');
  if (!value) return undefined;
  if (/^https?:\/\//.test(value) && URL.canParse(value)) return value;
  throw new LeashError(`${name} is not a web address. Set it to one that starts with https://, or unset it.`);
}

// github.com and *.ghe.com serve the API from a subdomain, GitHub Enterprise Server from a path.
function serverOf(api: string): string {
  return api.endsWith('/api/v3') ? api.slice(0, -'/api/v3'.length) : api.replace('://api.', '://');
}

function apiOf(server: string): string {
  return server === GITHUB_COM || server.endsWith('.ghe.com') ? server.replace('://', '://api.') : `${server}/api/v3`;
}

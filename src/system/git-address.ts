// Where a submodule or Git LFS content is fetched from, and whether the repository's own credentials go with it.
import { isAbsolute, posix } from 'node:path';
import { withoutGitSettings } from './object-store.ts';
import type { Environment } from './workspace.ts';

export interface Address {
  url: string;
  /** Whether it is reached like `origin`, with the same settings and credentials. */
  likeOrigin: boolean;
}

interface Parts {
  /** All that comes before the path, with any user name and password. */
  server: string;
  hostname: string;
  path: string;
  /** The same server over HTTP, with no user name or password. */
  web: string;
}

const URL_FORM = /^((?:https?|ssh|git):\/\/[^/]+\/)(.*)$/;
const SCP_FORM = /^((?:[\w.-]+@)?\w[\w.-]*:)(?!\/\/|:)(.*)$/;
const NETWORK_SETTING = /^((https?|all|no)_proxy|(git_)?ssl_(cert_file|cert_dir|cainfo|capath))$/i;

/**
 * The address of a submodule whose `.gitmodules` gives `url`, or null if Leash will not fetch from there.
 * Only an entry of the trusted commit is reached like `origin`, and only on the same host.
 */
export function submoduleAddress(url: string, origin: string, isTrusted: boolean): Address | null {
  const home = partsOf(origin);
  const isRelative = /^\.\.?\//.test(url);
  if (!home && (isRelative || isFolder(url))) {
    if (!isTrusted || !isFolder(origin)) return null;
    return { url: isRelative ? posix.join(origin.replace('file://', ''), url) : url, likeOrigin: true };
  }
  const target = isRelative && home ? { ...home, path: posix.join(home.path, url) } : partsOf(url);
  if (!target) return null;
  if (target.hostname !== home?.hostname) return { url: target.web + target.path, likeOrigin: false };
  return { url: (isTrusted ? home.server : home.web) + target.path, likeOrigin: isTrusted };
}

/** For a server that must get no credential. `home` is a folder with no `.netrc` in it. */
export function anonymousEnvironment(env: Environment, home: string): Environment {
  const network = Object.entries(env).filter(([name]) => NETWORK_SETTING.test(name));
  return { ...Object.fromEntries(network), ...withoutGitSettings(env), HOME: home, GIT_ALLOW_PROTOCOL: 'https:http' };
}

function isFolder(url: string): boolean {
  return isAbsolute(url) || url.startsWith('file://');
}

function partsOf(address: string): Parts | null {
  const [, server, path] = URL_FORM.exec(address) ?? SCP_FORM.exec(address) ?? [];
  if (server === undefined || path === undefined) return null;
  const url = URL.parse(server.includes('://') ? server : `ssh://${server.slice(0, -1)}`);
  if (!url) return null;
  const hostname = url.hostname.toLowerCase();
  return { server, hostname, path, web: server.startsWith('http') ? `${url.origin}/` : `https://${hostname}/` };
}

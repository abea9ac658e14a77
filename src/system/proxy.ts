// Leash's own HTTP requests, through the proxy that the environment names. Node's `fetch` ignores those variables.
import { once } from './once.ts';
import type { Environment } from './workspace.ts';

/** As in curl, the name in lower case wins. Empty if neither is set. */
export function proxySetting(env: Environment, name: 'HTTP_PROXY' | 'HTTPS_PROXY' | 'NO_PROXY'): string {
  return env[name.toLowerCase()]?.trim() || env[name]?.trim() || '';
}

/** A `fetch` that honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
export function fetchFor(env: Environment): typeof fetch {
  const httpProxy = proxySetting(env, 'HTTP_PROXY');
  const httpsProxy = proxySetting(env, 'HTTPS_PROXY');
  const noProxy = proxySetting(env, 'NO_PROXY');
  if (!httpProxy && !httpsProxy) return fetch;

  // Loaded on demand, because undici is large and most machines have no proxy.
  const load = once(async () => (await import('./proxied-fetch.ts')).proxiedFetch({ httpProxy, httpsProxy, noProxy }));
  return async (url, init) => (await load())(url, init);
}

import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';
import type { GitHub } from './github.ts';
import { retryOptions } from './retry-options.ts';

export interface Connection {
  /** Where the proxy settings are read from. */
  env: Environment;
  token: string;
  apiUrl: string;
  owner: string;
  repo: string;
  /** For one request, reply included. */
  timeoutMs?: number;
}

const Client = Octokit.plugin(throttling, retry);
// Octokit prints every failed request, even a 404 that only means "no such file".
const ignore = (): void => {};
const SILENT = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function connect({ env, token, apiUrl, owner, repo, timeoutMs }: Connection): GitHub {
  const auth = token.trim();
  // fetch would quote such a token in its own error.
  if (!/^[!-~]+$/.test(auth)) {
    throw new LeashError('The GitHub token is empty, or has a space or stray character in it. Copy it again.');
  }
  const baseUrl = apiUrl.replace(/\/+$/, '');
  const octokit = new Client({ auth, baseUrl, userAgent: 'leash', log: SILENT, ...retryOptions(env, timeoutMs) });
  return { octokit, owner, repo };
}

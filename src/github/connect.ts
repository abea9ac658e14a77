import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';
import type { GitHub } from './github.ts';
import { retryOptions, type WaitLimits } from './retry-options.ts';

export interface Connection extends WaitLimits {
  /** Where the proxy settings are read from. */
  env: Environment;
  token: string;
  apiUrl: string;
  owner: string;
  repo: string;
}

const Client = Octokit.plugin(throttling, retry);
// Octokit prints every failed request, even a 404 that only means "no such file".
const ignore = (): void => {};
const SILENT = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function connect({ env, token, apiUrl, owner, repo, ...waits }: Connection): GitHub {
  const auth = token.trim();
  // fetch would quote such a token in its own error.
  if (!/^[!-~]+$/.test(auth)) {
    throw new LeashError('The GitHub token is empty, or has a space or stray character in it. Copy it again.');
  }
  const baseUrl = apiUrl.replace(/\/+$/, '');
  const octokit = new Client({ auth, baseUrl, userAgent: 'leash', log: SILENT, ...retryOptions(env, waits) });
  return { octokit, owner, repo };
}

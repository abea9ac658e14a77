import type { ConfigSource } from '../config/load.ts';
import { locateRepository, type RepositoryLocation } from '../github/locate.ts';
import type { Remote } from '../proposals/remote.ts';
import { once } from '../system/once.ts';
import { Repository } from '../system/repository.ts';
import type { Environment } from '../system/workspace.ts';

/** The repository and the process around it, as the command line or the Action hands them to the core. */
export interface Host extends Remote {
  env: Environment;
  /** Aborted with an `Interrupted` when a person or the platform ends the process. */
  signal: AbortSignal;
  /** Paths that sandboxed code must not read, beside the repository's git folder. */
  hidden?: readonly string[];
}

/** What a run may believe: from the default branch, or on the command line from the user's checkout. */
export interface Trusted {
  config: ConfigSource;
  /** The commit whose CLAUDE.md and skills the agent gets. */
  commit: string;
}

type ProcessContext = Pick<Host, 'env' | 'progress' | 'signal'>;

export async function openHost(cwd: string, own: ProcessContext): Promise<Host> {
  return hostOf(await Repository.open(cwd, own.env), own);
}

export function hostOf(clone: Repository, own: ProcessContext): Host {
  const { env, progress, signal } = own;
  const plain = clone.withRetryListener(({ fault }) => {
    if (!signal.aborted) progress.note(`Git met a ${fault} error on the remote. Waiting to try again.`);
    return !signal.aborted;
  });
  const location = plain.originUrl === null ? null : locateRepository(plain.originUrl, env);
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!location || !token) return { ...own, repository: plain, location, github: async () => null };
  return {
    ...own,
    location,
    repository: plain.withEnvironment(withGitToken(env, location, token)),
    // Loaded on demand, so that a tick with nothing due stays quick.
    github: once(async () => (await import('../github/connect.ts')).connect({ ...location, env, token })),
  };
}

/** Hands git the token for GitHub's hosts alone, without putting it in a file or on a command line. */
function withGitToken(env: Environment, { webUrl, apiUrl }: RepositoryLocation, token: string): Environment {
  const header = `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
  const origins = new Set([webUrl, apiUrl].map((url) => new URL(url).origin));
  // The empty value clears the header that actions/checkout leaves behind: GitHub refuses a request with two.
  const settings = [...origins].flatMap((origin) =>
    ['', header].map((value) => [`http.${origin}/.extraheader`, value]),
  );
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const numbered = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...env, ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: `${first + settings.length}` };
}

/** Names the repository alike from every clone, so that its schedules' jitter is stable. */
export function scheduleSeedOf({ location, repository }: Host): string {
  return location ? `${location.owner}/${location.repo}`.toLowerCase() : (repository.originUrl ?? '');
}

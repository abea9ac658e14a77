import type { Octokit } from '@octokit/rest';

/** One repository, and a client for it: from `connect`, or the one Probot makes for an installation. */
export interface GitHub {
  octokit: Pick<Octokit, 'rest' | 'request' | 'paginate' | 'graphql'>;
  owner: string;
  repo: string;
}

export interface Account {
  login: string;
  bot: boolean;
}

/** GitHub shows a deleted account as `ghost`. */
export function accountOf(user: { login: string; type?: string } | null | undefined): Account {
  return { login: user?.login ?? 'ghost', bot: user?.type === 'Bot' };
}

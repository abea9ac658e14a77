import { isForbidden } from './errors.ts';
import type { GitHub } from './github.ts';
import { cutBody } from './sizes.ts';

/** How each of the marks begins that Leash hides in what it writes. */
export const MARKER_START = '<!-- leash:';

interface Written {
  body?: string | null;
  user: { login: string; type: string } | null;
}

function markerOf(key: string): string {
  return `${MARKER_START}${encodeURIComponent(key)} -->`;
}

/** The body under a hidden marker. That goes first, where neither a cut nor a quotation can move it. */
export function marked(key: string, body: string): string {
  return cutBody(`${markerOf(key)}\n${body}`);
}

/** The first of `candidates` that has the marker and was written by a bot or this token's user. Anyone can copy one. */
export async function findMarked<T extends Written>(github: GitHub, key: string, candidates: T[]): Promise<T | null> {
  const matches = candidates.filter(({ body }) => body?.startsWith(markerOf(key)));
  const self = matches.some(({ user }) => user?.type !== 'Bot') ? await ownLogin(github) : null;
  return matches.find(({ user }) => user?.type === 'Bot' || user?.login === self) ?? null;
}

/** Null for the token of an App or a workflow, which belongs to no user. */
async function ownLogin({ octokit }: GitHub): Promise<string | null> {
  try {
    return (await octokit.rest.users.getAuthenticated()).data.login;
  } catch (error) {
    if (isForbidden(error)) return null;
    throw error;
  }
}

import { isForbidden } from './errors.ts';
import type { GitHub } from './github.ts';
import { truncateBody } from './sizes.ts';

/** The start of each hidden marker by which Leash recognises its own text. */
export const MARKER_START = '<!-- leash:';

interface AuthoredText {
  body?: string | null;
  user: { login: string; type: string } | null;
}

function markerOf(key: string): string {
  return `${MARKER_START}${encodeURIComponent(key)} -->`;
}

/** The body under a hidden marker. That goes first, where neither a cut nor a quotation can move it. */
export function withMarker(key: string, body: string): string {
  return truncateBody(`${markerOf(key)}\n${body}`);
}

/** The first of `candidates` that has the marker and was written by a bot or this token's user. Anyone can copy one. */
export async function findMarked<T extends AuthoredText>(
  github: GitHub,
  key: string,
  candidates: T[],
): Promise<T | null> {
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

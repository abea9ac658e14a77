import { LeashError, messageOf, ProxyError } from '../system/errors.ts';

export class GitHubError extends LeashError {
  constructor(
    message: string,
    /** The HTTP status, or null if GitHub did not answer. */
    readonly status: number | null,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

interface OctokitError {
  response?: { status?: number; headers?: Record<string, string | undefined> };
  /** GraphQL reports its errors in a reply whose status is 200. */
  errors?: { type?: string; message?: string }[];
}

const GRAPHQL_STATUS: Record<string, number> = { FORBIDDEN: 403, NOT_FOUND: 404, RATE_LIMITED: 429 };

export function statusOf(error: unknown): number | null {
  const { response, errors } = error as OctokitError;
  const ofGraphql = errors && (GRAPHQL_STATUS[errors[0]?.type ?? ''] ?? 422);
  return response?.status ?? ofGraphql ?? null;
}

export function isRateLimit(error: unknown): boolean {
  return statusOf(error) === 429 || (statusOf(error) === 403 && /rate limit/i.test(messageOf(error)));
}

/** The token may not do this, however long it waits. */
export function isForbidden(error: unknown): boolean {
  return statusOf(error) === 403 && !isRateLimit(error);
}

/** The request may or may not have taken effect. */
export function mayHaveSucceeded(error: unknown): boolean {
  return (statusOf(error) ?? 500) >= 500;
}

/** Whether the same request could succeed later with nothing changed. */
export function isTemporary(error: unknown): boolean {
  if (!(error instanceof GitHubError)) return false;
  return error.status === 403 ? !isForbidden(error.cause) : ![404, 410, 422].includes(error.status ?? 0);
}

/** For `catch`, where a 404 means that the thing does not exist. */
export function nullIfMissing(error: unknown): null {
  if (statusOf(error) === 404) return null;
  throw error;
}

function isProxyFailure(error: unknown): boolean {
  return error instanceof ProxyError || (error instanceof Error && isProxyFailure(error.cause));
}

function nextStep(error: unknown, permission: string): string {
  if (isRateLimit(error)) {
    const { 'x-ratelimit-remaining': left, 'x-ratelimit-reset': reset } =
      (error as OctokitError).response?.headers ?? {};
    const when = left === '0' && reset ? `after ${new Date(Number(reset) * 1000).toISOString()}` : 'in a few minutes';
    return `The token has reached a rate limit; try again ${when}.`;
  }
  switch (statusOf(error)) {
    case null:
      return isProxyFailure(error)
        ? 'Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY, then try again.'
        : 'Check the network and GITHUB_API_URL, then try again.';
    case 401:
      return 'The token is wrong or has expired; give Leash a valid one.';
    case 403:
      return `Give the token the permission ${permission}.`;
    case 404:
      return `Check that it exists, and that the token can see the repository and has ${permission}.`;
    default:
      return mayHaveSucceeded(error)
        ? 'The fault is on GitHub’s side; try again later.'
        : 'Correct that and try again.';
  }
}

/** Runs API calls, and turns their failure into "Could not <action>", the cause and the next step. */
export async function callGitHub<T>(action: string, permission: string, calls: () => Promise<T>): Promise<T> {
  try {
    return await calls();
  } catch (error) {
    if (error instanceof LeashError) throw error;
    const status = statusOf(error);
    // A proxy's error page can be long, and Octokit appends a link to the API reference.
    const text = (error as OctokitError).errors?.[0]?.message ?? messageOf(error);
    const detail = text
      .replace(/ - https?:\S+$/, '')
      .replace(/\s+/g, ' ')
      .slice(0, 400);
    const cause = `${status === null ? 'no answer from GitHub' : `GitHub answered ${status}`} (${detail})`;
    throw new GitHubError(`Could not ${action}: ${cause}. ${nextStep(error, permission)}`, status, { cause: error });
  }
}

// The App's identity at GitHub: Probot signs its tokens, checks signatures and supplies the log.
import { createProbot, type Logger, ProbotOctokit } from 'probot';
import { DAY, MINUTE, SECOND } from '../config/duration.ts';
import { NO_RETRY } from '../github/create-once.ts';
import { GitHubError, isRateLimit, statusOf } from '../github/errors.ts';
import type { GitHub } from '../github/github.ts';
import { retryOptions } from '../github/retry-options.ts';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';
import { createExpiringMap } from './expiring-map.ts';
import type { AppSettings } from './settings.ts';

export type Client = GitHub['octokit'];

export interface Clients {
  log: Logger;
  /** Acts as the App itself. */
  app: Client;
  installation(id: number): Promise<Client>;
  isSigned(body: string, signature: string): Promise<boolean>;
}

const REQUEST_TIMEOUT_MS = 10 * SECOND;
const KEPT_CLIENTS = 1000;

export async function createClients(settings: AppSettings, env: Environment, now: () => number): Promise<Clients> {
  const { request, retry } = retryOptions(env, REQUEST_TIMEOUT_MS);
  // The throttling plugin would hold a delivery past GitHub's ten seconds: it spaces writes, and waits for rate limits to end.
  const Octokit = ProbotOctokit.plugin(failFastWhenRateLimited(now)).defaults((options: object) => ({
    ...options,
    retry,
    throttle: { enabled: false },
  }));
  const { appId, webhookSecret: secret, apiUrl: baseUrl, logLevel } = settings;
  try {
    const probot = await createProbot({
      // Probot sees no other variable: some of its own make it download packages or contact other hosts.
      env: { PRIVATE_KEY: env.PRIVATE_KEY?.trim(), PRIVATE_KEY_PATH: env.PRIVATE_KEY_PATH?.trim() },
      overrides: { appId, secret, baseUrl, logLevel, logFormat: 'json', request, Octokit },
    }).ready();
    const app = await probot.auth();
    // Signing a token takes no request, and shows now whether the key is one.
    await app.auth({ type: 'app' });
    const installations = createExpiringMap<Promise<Client>>(DAY, now, KEPT_CLIENTS);
    return {
      log: probot.log,
      app,
      isSigned: async (body, signature) => body !== '' && probot.webhooks.verify(body, signature),
      installation(id) {
        const client = installations.get(`${id}`) ?? probot.auth(id);
        installations.set(`${id}`, client);
        return client;
      },
    };
  } catch (cause) {
    const source = env.PRIVATE_KEY?.trim() ? 'PRIVATE_KEY' : 'The file at PRIVATE_KEY_PATH';
    throw new LeashError(
      `${source} is not a readable private key. Use the whole .pem file that GitHub made for the App.`,
      { cause },
    );
  }
}

/** Throws if GitHub refuses the App's identity. If GitHub is merely down, the App starts, and catches up later. */
export async function checkIdentity(app: Client): Promise<void> {
  await app.rest.apps.listWebhookDeliveries({ per_page: 1, ...NO_RETRY }).catch((cause: unknown) => {
    if (statusOf(cause) !== 401) return;
    throw new LeashError(
      'GitHub does not accept this APP_ID with this private key. Check that both are the same App’s.',
      { cause },
    );
  });
}

/** Once GitHub names a rate limit, the client fails at once and sends nothing until it has passed. */
function failFastWhenRateLimited(now: () => number): (octokit: Pick<ProbotOctokit, 'hook'>) => void {
  return (octokit) => {
    let limitedUntil = 0;
    octokit.hook.wrap('request', async (send, options) => {
      if (now() < limitedUntil) {
        throw new GitHubError(`GitHub's rate limit lasts until ${new Date(limitedUntil).toISOString()}.`, 429);
      }
      try {
        return await send(options);
      } catch (error) {
        if (isRateLimit(error)) limitedUntil = limitEnd((error as RateLimitError).response.headers, now());
        throw error;
      }
    });
  };
}

interface RateLimitError {
  response: { headers: Record<string, string | undefined> };
}

function limitEnd(headers: RateLimitError['response']['headers'], now: number): number {
  if (headers['retry-after']) return now + Number(headers['retry-after']) * SECOND;
  return headers['x-ratelimit-remaining'] === '0' ? Number(headers['x-ratelimit-reset']) * SECOND : now + MINUTE;
}

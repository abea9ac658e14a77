// What the App answers at each address.
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { callGitHub, isTemporary } from '../github/errors.ts';
import { getDefaultBranch } from '../github/repository.ts';
import { LeashError, messageOf } from '../system/errors.ts';
import { SIGNED_WEBHOOK } from '../triggers/payloads.ts';
import type { Clients } from './clients.ts';
import { createEventHandler } from './event-handler.ts';
import { readExternalWebhook } from './external-webhooks.ts';
import { HttpError, type HttpResponse, header, parseJsonBody, readBody } from './http.ts';
import type { AppSettings } from './settings.ts';

const HEALTH_PATHS = ['/healthz', '/ping'];
const GITHUB_PATH = '/api/github/webhooks';
const HOOK_PATH = /^\/hooks\/([\w.-]+)\/([\w.-]+)\/([\w.-]+)$/;

const installed = z.object({
  installation: z.object({ id: z.number() }),
  repository: z.object({ name: z.string(), owner: z.object({ login: z.string() }), default_branch: z.string() }),
});

export function createEndpoints(
  { hookSecrets }: AppSettings,
  clients: Clients,
  now: () => number,
): (request: IncomingMessage) => Promise<HttpResponse> {
  const { log } = clients;
  const handleEvent = createEventHandler(log, now);

  async function handleGitHubWebhook(request: IncomingMessage): Promise<HttpResponse> {
    const signature = header(request, 'x-hub-signature-256');
    if (!signature) throw new HttpError(401, "The request has no X-Hub-Signature-256. Set the App's webhook secret.");
    const body = (await readBody(request)).toString();
    if (!(await clients.isSigned(body, signature))) {
      throw new HttpError(401, 'The signature does not match WEBHOOK_SECRET.');
    }
    const payload = parseJsonBody(body);
    return handleEvent({ name: header(request, 'x-github-event'), payload }, async () => {
      const { data } = installed.safeParse(payload);
      if (!data) {
        throw new HttpError(422, "The payload names no installation. Send the App's webhook, not a repository's.");
      }
      const { name: repo, owner, default_branch: defaultBranch } = data.repository;
      return { octokit: await clients.installation(data.installation.id), owner: owner.login, repo, defaultBranch };
    });
  }

  async function handleExternalWebhook(
    request: IncomingMessage,
    owner: string,
    repo: string,
    name: string,
  ): Promise<HttpResponse> {
    const hook = await readExternalWebhook(request, hookSecrets.get(`${owner}/${repo}/${name}`), now());
    if ('challenge' in hook) return { status: 200, text: hook.challenge };
    return handleEvent({ name: SIGNED_WEBHOOK, payload: { name, ...hook } }, async () => {
      const { data } = await callGitHub(`find the App's installation on ${owner}/${repo}`, 'the App installed', () =>
        clients.app.rest.apps.getRepoInstallation({ owner, repo }),
      );
      const github = { octokit: await clients.installation(data.id), owner, repo };
      return { ...github, defaultBranch: await getDefaultBranch(github) };
    });
  }

  async function routeRequest(request: IncomingMessage, path: string): Promise<HttpResponse> {
    if (HEALTH_PATHS.includes(path)) return { status: 200, text: 'ok' };
    const [, owner, repo, name] = HOOK_PATH.exec(path) ?? [];
    if (request.method === 'POST' && path === GITHUB_PATH) return handleGitHubWebhook(request);
    if (request.method === 'POST' && owner && repo && name) return handleExternalWebhook(request, owner, repo, name);
    throw new HttpError(404, `Leash takes POST at ${GITHUB_PATH} and /hooks/OWNER/REPO/EVENT.`);
  }

  return async (request) => {
    // In lower case, so that no spelling of a hook's address makes a second event of one request.
    const path = (request.url ?? '').replace(/\/?(\?.*)?$/, '').toLowerCase();
    const logFields = {
      path,
      event: request.headers['x-github-event'],
      delivery: request.headers['x-github-delivery'],
    };
    try {
      const response = await routeRequest(request, path);
      log.debug({ ...logFields, status: response.status }, response.text);
      return response;
    } catch (error) {
      if (!(error instanceof LeashError)) {
        log.error({ ...logFields, status: 500, stack: (error as Error).stack }, messageOf(error));
        return { status: 500, text: "Something unexpected went wrong. The App's log has the cause." };
      }
      const status = statusFor(error);
      log.warn({ ...logFields, status }, error.message);
      return { status, text: error.message };
    }
  };
}

function statusFor(error: LeashError): number {
  if (error instanceof HttpError) return error.status;
  return isTemporary(error) ? 503 : 422;
}

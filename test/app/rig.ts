// The App's parts in this process, on a clock that stands still until a test moves it.
import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { createClients } from '../../src/app/clients.ts';
import { createEndpoints } from '../../src/app/endpoints.ts';
import { listen } from '../../src/app/http.ts';
import { createRedeliveryPoll } from '../../src/app/redeliver.ts';
import { readSettings } from '../../src/app/settings.ts';
import { orderSchema } from '../../src/triggers/order.ts';
import { appEnv, WORKFLOW } from '../support/app.ts';
import { startGitHub } from '../support/github/server.ts';

export async function useApp({ files = WORKFLOW as Record<string, string>, config = '', env = {} } = {}) {
  const github = await startGitHub({ root: '' });
  // So that every test also shows the manifest's permissions to be enough.
  github.app.permissions = parse(readFileSync('app.yml', 'utf8')).default_permissions;
  const repo = github.createRepository({ files: { ...files, '.github/leash.yml': config }, defaultBranch: 'trunk' });
  const pull = repo.openPull({ head: 'feature' });

  const clock = { now: Date.now() };
  const now = () => clock.now;
  const all = { ...appEnv(github), LOG_LEVEL: 'fatal', ...env };
  const settings = readSettings(all);
  const clients = await createClients(settings, all, now);
  const { url, drain } = await listen(settings, createEndpoints(settings, clients, now));
  github.app.webhookUrl = `${url}/api/github/webhooks`;
  onTestFinished(() => drain().then(() => github.close()));

  const redeliver = createRedeliveryPoll(clients.app, clients.log, now);
  return {
    github,
    repo,
    pull,
    clock,
    url,
    say: (body: string, author?: string) =>
      github.app.deliver(repo.events.issueComment(repo.comment(pull.number, body, author))),
    redeliver: () => redeliver(new AbortController().signal).then(() => github.app.settled()),
    orders: () => repo.dispatches.map(({ inputs }) => orderSchema.parse(JSON.parse(inputs.order ?? ''))),
    replies: () => repo.comments.filter(({ author }) => author === 'leash[bot]').map(({ body }) => body),
  };
}

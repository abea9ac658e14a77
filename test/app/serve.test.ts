import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createClients } from '../../src/app/clients.ts';
import { serve } from '../../src/app/serve.ts';
import { readSettings } from '../../src/app/settings.ts';
import { LeashError } from '../../src/system/errors.ts';
import { appEnv, startApp, WORKFLOW } from '../support/app.ts';
import { useMachine } from '../support/fixtures.ts';
import { startGitHub } from '../support/github/server.ts';

const SECRET = 'made-up-hook-secret';

async function useGitHub() {
  const github = await startGitHub({ root: '' });
  onTestFinished(() => github.close());
  return github;
}

test.each([
  [{ WEBHOOK_SECRET: undefined }, 'WEBHOOK_SECRET must be set'],
  [{ WEBHOOK_SECRET: ' \n' }, 'WEBHOOK_SECRET must be set'],
  [{ WEBHOOK_SECRET: 'development' }, 'WEBHOOK_SECRET must be set'],
  [{ APP_ID: 'leash' }, 'APP_ID must be the number'],
  [{ APP_ID: '1' }, 'GitHub does not accept this APP_ID'],
  [{ PRIVATE_KEY: '' }, 'PRIVATE_KEY must be set'],
  [{ PRIVATE_KEY: 'not a key' }, 'PRIVATE_KEY is not a readable private key'],
  [
    { PRIVATE_KEY: '-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----' },
    'not a readable private key',
  ],
  [{ PRIVATE_KEY: '', PRIVATE_KEY_PATH: 'no-such.pem' }, 'The file at PRIVATE_KEY_PATH is not'],
  [{ PORT: '70000' }, 'PORT must be'],
  [{ GHE_HOST: 'http://127.0.0.1' }, 'GHE_HOST must be a bare host'],
  [{ LOG_LEVEL: 'loud' }, 'LOG_LEVEL must be one of'],
  [{ LEASH_REDELIVER_EVERY: '60' }, 'LEASH_REDELIVER_EVERY must be'],
  [{ LEASH_HOOK_SECRETS: SECRET }, 'Entry 1 of LEASH_HOOK_SECRETS must have the form'],
  [{ LEASH_HOOK_SECRETS: 'a/b/c=short' }, 'at least 16 characters'],
  [{ LEASH_HOOK_SECRETS: `a/b/c=${SECRET} A/b/c=${SECRET}2` }, 'names the same webhook'],
  [{ LEASH_HOOK_SECRETS: `a/b/c=${SECRET} a/other/c=${SECRET}` }, "has an earlier one's secret"],
])('refuses to start with %j', async (env, message) => {
  const error = await serve({ ...appEnv(await useGitHub()), ...env }).catch((error) => error);
  expect(error).toBeInstanceOf(LeashError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain(SECRET);
});

test('names a port that is taken', async () => {
  const github = await useGitHub();
  await expect(serve({ ...appEnv(github), PORT: `${github.port}` })).rejects.toThrow('Set another HOST or PORT');
});

test('takes the private key in the forms that hosts store it in', async () => {
  const github = await useGitHub();
  const pem = github.app.privateKey;
  const path = join(useMachine().root, 'app.pem');
  writeFileSync(path, pem.replaceAll('\n', '\r\n'));
  for (const form of [
    { PRIVATE_KEY: pem.replaceAll('\n', '\\n') },
    { PRIVATE_KEY: `${Buffer.from(pem).toString('base64')}\n` },
    { PRIVATE_KEY: undefined, PRIVATE_KEY_PATH: path },
  ]) {
    const env = { ...appEnv(github), ...form };
    const { app } = await createClients(readSettings(env), env, Date.now);
    expect((await app.rest.apps.listWebhookDeliveries()).status).toBe(200);
  }
});

test('starts despite a 502, finishes a delivery at SIGTERM, and after a restart asks for the one that it missed', async () => {
  const github = await useGitHub();
  const repo = github.createRepository({ files: WORKFLOW });
  const command = (text: string) => repo.events.issueComment(repo.comment(repo.openIssue().number, text));
  const start = async (env?: Record<string, string>) => {
    const app = await startApp(github, env);
    onTestFinished(() => app.stop('SIGKILL').then(() => {}));
    return app;
  };

  github.fail(/deliveries$/);
  const first = await start();
  const body = JSON.stringify(command('/loop-fix').payload);
  const signature = `sha256=${createHmac('sha256', github.app.webhookSecret).update(body).digest('hex')}`;
  const headers = { 'x-github-event': 'issue_comment', 'x-hub-signature-256': signature, expect: '100-continue' };
  const sending = request(github.app.webhookUrl, { method: 'POST', headers });
  await once(sending, 'continue');
  const stopped = first.stop();
  await first.logged('Draining');
  const [response] = await once(sending.end(body), 'response');
  expect(response.resume().statusCode).toBe(200);
  expect(await stopped).toBe(0);
  expect(first.log.map(({ msg }) => msg)).toEqual(['Listening', 'Draining', 'Order carried out', 'Stopped']);
  expect(first.log[2]).toMatchObject({ repository: 'acme/demo', order: 'run', loop: 'fix-tests' });

  expect(await github.app.deliver(command('/loop-triage'))).toMatchObject({ status: 0 });
  const second = await start({ PORT: new URL(first.url).port });
  expect(await second.logged('Order carried out')).toMatchObject({ loop: 'triage' });
  expect(await second.stop('SIGINT')).toBe(0);
  expect(repo.dispatches).toHaveLength(2);
});

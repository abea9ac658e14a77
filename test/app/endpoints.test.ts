import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/app/http.ts';
import { emptyState } from '../../src/state/state.ts';
import { WORKFLOW } from '../support/app.ts';
import { useApp } from './rig.ts';

const SECRET = 'made-up-secret-of-demo';
const OTHER_SECRET = 'made-up-secret-of-other';
const config = 'loops: { feedback: { on: { webhook: true } } }';
const env = { LEASH_HOOK_SECRETS: `Acme/Demo/feedback=${SECRET},\nacme/other/feedback=${OTHER_SECRET}` };

const hmac = (secret: string, text: string) => createHmac('sha256', secret).update(text).digest('hex');

async function useHooks() {
  const app = await useApp({ config, env });
  async function post(body: string, { secret = SECRET, age = 0, slack = false, path = 'acme/demo/feedback' } = {}) {
    const time = `${Math.floor(app.clock.now / 1000) - age}`;
    const headers: Record<string, string> = slack
      ? { 'x-slack-request-timestamp': time, 'x-slack-signature': `v0=${hmac(secret, `v0:${time}:${body}`)}` }
      : { 'x-leash-timestamp': time, 'x-leash-signature': `sha256=${hmac(secret, `${time}.${body}`)}` };
    const response = await fetch(`${app.url}/hooks/${path}`, { method: 'POST', body, headers });
    return { status: response.status, text: await response.text() };
  }
  return { ...app, post };
}

describe("GitHub's endpoint", () => {
  test('refuses a wrong signature, and an empty body', async () => {
    const { github, repo, pull } = await useApp();
    const command = JSON.stringify(repo.events.issueComment(repo.comment(pull.number, '/loop-fix')).payload);
    for (const body of [command, '']) {
      const headers = {
        'x-github-event': 'issue_comment',
        'x-hub-signature-256': `sha256=${hmac('development', body)}`,
      };
      expect((await fetch(github.app.webhookUrl, { method: 'POST', body, headers })).status).toBe(401);
    }
    expect(github.requests).toEqual([]);
  });

  test.each([
    ['no signature', {}, '{', 401],
    ['a declared size over the limit', { 'x-hub-signature-256': 'x', 'content-length': 3e6 }, '{', 413],
    ['a stream that passes the limit', { 'x-hub-signature-256': 'x' }, 'x'.repeat(2.2e6), 413],
  ])('refuses %s without waiting for the rest of the body', async (_name, headers, start, status) => {
    const { github } = await useApp();
    const sending = request(github.app.webhookUrl, { method: 'POST', headers });
    sending.write(start);
    const [response] = await once(sending, 'response');
    sending.destroy();
    expect(response.statusCode).toBe(status);
  });
});

test('the health endpoint answers, and an unknown address does not', async () => {
  const { url } = await useApp();
  const paths = ['/healthz', '/ping?from=probe', '/api/github/webhooks', '/'];
  expect(await Promise.all(paths.map(async (path) => (await fetch(url + path)).status))).toEqual([200, 200, 404, 404]);
});

test('slow work is answered as a failure within ten seconds, and draining still waits for it', async () => {
  const done: string[] = [];
  let finish = () => {};
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { url, drain } = await listen({ host: '127.0.0.1', port: 0 }, async () => {
    vi.advanceTimersByTime(9000);
    vi.useRealTimers();
    await new Promise<void>((resolve) => (finish = resolve));
    done.push('work');
    return { status: 200, text: '' };
  });
  const [response] = await once(request(url, { agent: false }).end(), 'response');
  expect(response.statusCode).toBe(503);
  await once(response.resume(), 'end');
  const drained = drain().then(() => done.push('drain'));
  await expect(fetch(url)).rejects.toThrow();
  finish();
  await drained;
  expect(done).toEqual(['work', 'drain']);
});

describe('an outside webhook', () => {
  test('starts its loop once, with the body as data, even if it is signed anew', async () => {
    const { post, orders } = await useHooks();
    expect(await post('Export is slow ✗')).toMatchObject({ status: 200 });
    expect(await post('Export is slow ✗', { age: 60, path: 'ACME/demo/Feedback/' })).toMatchObject({ status: 200 });
    expect(orders()).toEqual([
      {
        kind: 'run',
        request: { loop: 'feedback', trigger: 'webhook', key: expect.any(String), payload: 'Export is slow ✗' },
      },
    ]);
  });

  test('is told when the inbox is full, and is taken when it is sent again once there is room', async () => {
    const { post, orders, repo } = await useHooks();
    repo.storage.addBranch('refs/leash/state');
    const store = (length, text) => {
      const request = { job: { kind: 'message', text }, trigger: 'webhook' };
      const message = {
        id: '1',
        loop: 'feedback',
        targetBranch: 'trunk',
        request,
        runs: 0,
        at: '2026-03-01T05:00:00Z',
      };
      const state = JSON.stringify({ ...emptyState(), inbox: Array(length).fill(message) });
      repo.storage.files['state.json'] = state;
    };
    for (const full of [() => store(20, 'Short'), () => store(9, 'x'.repeat(48_000))]) {
      full();
      expect(await post('Export is slow')).toMatchObject({ status: 429, text: expect.stringContaining('not kept') });
    }
    store(19, 'Short');
    expect(await post('Export is slow')).toMatchObject({ status: 200 });
    expect(orders()).toHaveLength(1);
  });

  test("is refused with another repository's secret, at another address, out of time or too long", async () => {
    const { github, post, url } = await useHooks();
    github.createRepository({ name: 'acme/other', files: { ...WORKFLOW, '.github/leash.yml': config } });
    const refused = [
      await post('x', { path: 'acme/other/feedback' }),
      await post('x', { secret: OTHER_SECRET, slack: true }),
      await post('x', { path: 'acme/demo/upgrade' }),
      await post('x', { path: 'acme/demo/upgrade', secret: '' }),
      await post('x', { age: 301 }),
      await post('x', { age: -302 }),
      await post('x', { age: Number.NaN }),
      await fetch(`${url}/hooks/acme/demo/feedback`, { method: 'POST', body: 'x' }),
    ];
    expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 401));
    expect(await post('x'.repeat(50_000))).toEqual({ status: 413, text: expect.stringContaining('48 KiB') });
    expect(github.requests).toEqual([]);
  });

  test('says so if the App is not installed there', async () => {
    const { post } = await useHooks();
    expect(await post('x', { path: 'acme/other/feedback', secret: OTHER_SECRET })).toEqual({
      status: 422,
      text: expect.stringContaining("Could not find the App's installation on acme/other"),
    });
  });

  test('past the limit is told to come back', async () => {
    const { post, orders } = await useHooks();
    for (let count = 0; count < 20; count++) await post(`Report ${count}`);
    expect(await post('One more')).toMatchObject({ status: 429 });
    expect(orders()).toHaveLength(20);
  });

  test("from Slack passes the URL check, and hands on the message without Slack's token", async () => {
    const { post, orders } = await useHooks();
    const slack = (fields: object) => post(JSON.stringify({ token: 'verification', ...fields }), { slack: true });
    expect(await slack({ type: 'url_verification', challenge: 'abc' })).toEqual({ status: 200, text: 'abc' });
    const message = { type: 'event_callback', event_id: 'Ev1', event: { type: 'app_mention', text: 'Login fails' } };
    await slack(message);
    await slack({ ...message, event_time: 2 });
    await post('token=verification&trigger_id=1.2&text=Search+is+slow', { slack: true });
    expect(await slack({ type: 'other' })).toMatchObject({ status: 422 });
    expect(orders()).toMatchObject([
      { request: { payload: 'Login fails' } },
      { request: { payload: 'Search is slow' } },
    ]);
  });
});

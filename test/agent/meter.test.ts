import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../src/agent/loopback.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { apiError, hang, say, using } from '../support/model.ts';
import { REQUEST, saying, useMeter } from './meter-rig.ts';
import { useModel } from './rig.ts';

const longest = () => using({ output_tokens: 1e9 }, say('On and on.'));

test("a gateway's custom headers go with each request, and cannot replace the credential", async () => {
  const env = { ANTHROPIC_CUSTOM_HEADERS: 'X-Team: blue\r\n\n X-Route :https://a:1\nx-api-key: other\n' };
  const { send, model, metered } = await useMeter(longest, { env });
  await send();
  expect(model.requests[0].headers).toMatchObject({
    'x-team': 'blue',
    'x-route': 'https://a:1',
    'x-api-key': MADE_UP_KEY,
  });
  expect(JSON.stringify(metered.env)).not.toContain('blue');
});

describe('the worst case fits', () => {
  const text = 'word '.repeat(4000);
  const hourCached = saying([{ type: 'text', text, cache_control: { type: 'ephemeral', ttl: '1h' } }]);

  test.each([
    ['a stream', {}, {}],
    ['a whole message', { stream: false }, {}],
    ['input that is all written to the cache', saying(text), { cache_creation_input_tokens: 5400 }],
    ['input that is all written to the one-hour cache', hourCached, { cache_creation_input_tokens: 6400 }],
    ['a long context at its higher price', { model: 'claude-haiku-5-5', ...saying(text.repeat(25)) }, {}],
    ['an unknown model', { model: 'next-year', max_tokens: 1200 }, {}],
  ])('for %s', async (_, fields, usage) => {
    const { send, charged, model, onUnknownModel } = await useMeter(
      () => using({ output_tokens: 1e9, ...usage }, say('On.')),
      { usd: 0.11 },
    );
    expect((await send({ ...fields })).status).toBe(200);
    expect(await charged()).toBeLessThanOrEqual(0.11);
    expect(await charged()).toBeGreaterThan(0.08);
    expect(await charged()).toBeGreaterThanOrEqual(model.billedUsd() - 1e-12);
    expect(onUnknownModel).toHaveBeenCalledTimes(fields.model === 'next-year' ? 1 : 0);
  });

  test('at one token a byte, if the API counts none', async () => {
    const usage = { output_tokens: 1e9, input_tokens: 0, cache_creation_input_tokens: 3 * 5000 };
    const { send, model } = await useMeter(() => using(usage, say('On.')), { countTokens: false });
    expect((await send(saying('語'.repeat(5000)))).status).toBe(200);
    expect(model.billedUsd()).toBeLessThanOrEqual(0.1);
  });

  test.each([
    ['a PDF', [{ type: 'document', source: { type: 'base64', data: 'AAAA' } }]],
    ['small files of large pictures', Array(10).fill({ type: 'image', source: { type: 'base64', data: 'AAAA' } })],
  ])('or %s that nobody counted is refused', async (_, content) => {
    const { send } = await useMeter(longest, { countTokens: false });
    expect((await send(saying(content))).status).toBe(402);
  });

  test('for requests side by side', async () => {
    const { send, model, charged, onBudgetExhausted } = await useMeter(longest);
    const replies = await Promise.all(Array.from({ length: 12 }, () => send({ max_tokens: 2000 })));
    expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200, 402]));
    expect(model.billedUsd()).toBeLessThanOrEqual(0.1);
    expect(await charged()).toBeCloseTo(model.billedUsd(), 9);
    expect(onBudgetExhausted).toHaveBeenCalled();
  });

  test('and a request waits for money that is only reserved', async () => {
    const { send, onBudgetExhausted } = await useMeter(() => say('Short.'));
    const replies = await Promise.all([send(), send(), send()]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(onBudgetExhausted).not.toHaveBeenCalled();
  });

  test('and a thinking budget stays below the shortened reply', async () => {
    const { send, model } = await useMeter(longest);
    await send({ thinking: { type: 'enabled', budget_tokens: 31_999 } });
    const { max_tokens, thinking } = model.requests[0].body;
    expect(max_tokens).toBeLessThan(10_000);
    expect(thinking).toEqual({ type: 'enabled', budget_tokens: max_tokens - 1024 });
  });
});

describe('the charge', () => {
  test('is what the API reports, even above the reservation', async () => {
    const { send, charged } = await useMeter(() => using({ input_tokens: 1e6, output_tokens: 0 }, say('Dear.')));
    await send();
    expect((await send()).status).toBe(402);
    expect(await charged()).toBeCloseTo(2, 4);
  });

  test.each([true, false])('is the reservation if the connection drops (stream: %s)', async (stream) => {
    const { send, charged } = await useMeter(() => hang('drop'));
    await send({ stream }).catch(() => {});
    expect(await charged()).toBeCloseTo(0.1, 4);
  });

  test('is the reservation if the caller hangs up on a stream that it is already getting', async () => {
    const { post, charged } = await useMeter(() => hang('stall'));
    const reader = (await post()).body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toContain('message_start');
    await reader.cancel();
    expect(await charged()).toBeCloseTo(0.1, 4);
  });

  test.each(['http', 'https'])('is nothing if the %s address only ever hangs up', async (scheme) => {
    const wall = await listenOnLoopback(() => Promise.reject(new Error('No entry.')));
    onTestFinished(wall.close);
    const { send, charged } = await useMeter(longest, { url: wall.url.replace('http', scheme) });
    expect(await send()).toEqual({ status: 502, text: expect.stringContaining('Could not reach') });
    expect(await charged()).toBe(0);
  });

  test.each([403, 429])('is nothing for a %i, which is quoted without the credential', async (status) => {
    const { send, charged } = await useMeter(() => apiError(status, `Too many for ${MADE_UP_KEY}`));
    expect((await send()).text).toContain('Too many for [credential]');
    expect(await charged()).toBe(0);
  });
});

describe('what does not reach the API', () => {
  const image = (source: object) => saying([{ type: 'tool_result', content: [{ type: 'image', source }] }]);

  test.each([
    ['another credential', 401, {}, { headers: { 'x-api-key': MADE_UP_KEY } }],
    ['batches', 404, {}, { path: '/v1/messages/batches' }],
    ['files', 404, {}, { path: '/v1/files' }],
    ['another method', 404, {}, { method: 'PUT' }],
    [
      'a compressed body',
      400,
      {},
      { body: gzipSync(JSON.stringify(REQUEST)), headers: { 'content-encoding': 'gzip' } },
    ],
    ['no max_tokens', 400, { max_tokens: undefined }, {}],
    ['a negative max_tokens', 400, { max_tokens: -1e6 }, {}],
    ['a server tool', 400, { tools: [{ type: 'web_search_20250305', name: 'web_search' }] }, {}],
    ['a server tool added later', 400, saying([{ type: 'tool_addition', tool: { type: 'advisor_20260301' } }]), {}],
    ['a URL source', 400, image({ type: 'url', url: 'https://example.com/a.png' }), {}],
    ['a file source', 400, image({ type: 'file', file_id: 'file_1' }), {}],
    ['compaction', 400, { context_management: { edits: [{ type: 'compact_20260112' }] } }, {}],
    ['input that leaves no room for a reply', 402, saying('word '.repeat(30_000)), {}],
  ])('%s', async (_, status, fields, init) => {
    const { send, model, charged } = await useMeter(longest);
    expect((await send(fields, init)).status).toBe(status);
    expect([model.requests.length, await charged()]).toEqual([0, 0]);
  });

  test('fields and headers that could raise the price', async () => {
    const { send, model } = await useMeter(longest);
    const dearer = { speed: 'fast', service_tier: 'auto', inference_geo: 'us', mcp_servers: [{}], container: 'a' };
    await send(dearer, { headers: { 'x-gateway-model': 'dearest' } });
    expect(Object.keys(model.requests[0].body).sort()).toEqual(Object.keys(REQUEST).sort());
    expect(model.requests[0].headers).not.toHaveProperty('x-gateway-model');
  });

  test('the credential, at the far end of a redirect', async () => {
    const elsewhere = await useModel(longest);
    const { send } = await useMeter(() => apiError(307, 'Moved', { location: `${elsewhere.url}/v1/messages` }));
    expect((await send()).status).toBe(307);
    expect(elsewhere.requests).toEqual([]);
  });

  test('anything after the job', async () => {
    const { send, metered } = await useMeter(longest);
    await metered.close(null);
    await expect(send()).rejects.toThrow('fetch failed');
  });
});

test("a token count, and a tool's arguments that only look like a source, are passed on", async () => {
  const { send } = await useMeter(() => say('Fine.'));
  const fields = saying([{ type: 'tool_use', name: 'open', input: { source: { type: 'url' } } }]);
  expect((await send(fields)).status).toBe(200);
  expect((await send(fields, { path: '/v1/messages/count_tokens' })).text).toMatch(/^{"input_tokens":\d+}$/);
});

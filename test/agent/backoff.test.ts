// The meter against an API that fails. The waits are recorded, and pass at once.
import { createServer } from 'node:http';
import { scheduler, setTimeout } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ApiFault } from '../../src/system/errors.ts';
import { apiError, hang, type Reply, say, using } from '../support/model.ts';
import { useServer } from '../support/proxy.ts';
import { saying, useMeter } from './meter-rig.ts';

function useWaits() {
  const spy = vi.spyOn(scheduler, 'wait');
  onTestFinished(() => spy.mockRestore());
  return { spy, seconds: () => spy.mock.calls.reduce((sum, [ms]) => sum + ms / 1000, 0) };
}

const fineAfter = (failures: Reply[]) => () => failures.shift() ?? say('Fine.');
const limited = (headers) => apiError(429, 'Slow down', headers);
const event = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** An API that counts no tokens, and answers each message with the next of these streams. */
async function streaming(...streams: string[]) {
  const { host } = await useServer(
    createServer(({ url }, response) => {
      if (url.includes('count_tokens')) response.writeHead(404).end();
      else response.writeHead(200, { 'content-type': 'text/event-stream' }).end(streams.shift());
    }),
  );
  return `http://${host}`;
}

describe('the caller gets a good reply', () => {
  test.each([529, 500, 503, 429])('after a minute of %i, at no cost', async (status) => {
    const { seconds } = useWaits();
    const { send, charged, model, note } = await useMeter(() => (seconds() < 60 ? apiError(status) : say('Fine.')));
    expect((await send()).text).toContain('Fine.');
    expect(model.requests.length).toBeLessThan(12);
    expect(await charged()).toBeCloseTo(model.billedUsd(), 9);
    expect(note).toHaveBeenCalledWith(expect.stringMatching(`${status}.*Waiting 1s to try again`));
  });

  test.each([
    ['seconds', () => ({ 'retry-after': '90' }), 90],
    ['milliseconds', () => ({ 'retry-after-ms': '90000', 'retry-after': '1' }), 90],
    ['a date', () => ({ 'retry-after': new Date(Date.now() + 1_200_000).toUTCString() }), 1200],
    ['nonsense', () => ({ 'retry-after': 'soon' }), 1],
  ])('after a retry-after in %s', async (_, headers, expected) => {
    const { seconds } = useWaits();
    const { send } = await useMeter(fineAfter([limited(headers())]));
    expect((await send()).status).toBe(200);
    expect(seconds()).toBeCloseTo(expected, -1);
  });

  test('after errors that follow HTTP 200, which cost what they reported', async () => {
    const overloaded = using({ input_tokens: 1000, output_tokens: 1 }, { overloaded: true });
    const { send, charged, model } = await useMeter(fineAfter(Array(8).fill(overloaded)));
    expect((await send()).text).not.toContain('error');
    expect(await charged()).toBeCloseTo(model.billedUsd(), 9);
  });

  test('after an outage that also kept its tokens from being counted', async () => {
    let failures = 2;
    const { host } = await useServer(
      createServer((_, response) => response.writeHead(failures-- > 0 ? 529 : 200).end('{"input_tokens":9000}')),
    );
    const { send, onBudgetExhausted } = await useMeter(fineAfter([]), { url: `http://${host}` });
    expect((await send(saying('word '.repeat(9000)))).status).toBe(200);
    expect(onBudgetExhausted).not.toHaveBeenCalled();
  });
});

describe('a stream that fails', () => {
  const opening = event('message_start', { message: { usage: { input_tokens: 1000, output_tokens: 0 } } });
  const block = (type) => event('content_block_start', { content_block: { type } });
  const error = event('error', { error: { type: 'overloaded_error' } });
  const free = event('message_delta', { usage: { input_tokens: 0, output_tokens: 0 } });

  test.each([
    ['before it reports any use costs nothing', error, 0],
    ['before any content costs its input', opening + error, 0.002],
    ['after text costs a token for each byte too', opening + block('text') + error, 0.00262],
    ['after thinking, whose length is hidden, costs its reservation', opening + block('thinking') + error, 0.1],
    ['with no error costs its reservation', opening, 0.1],
  ])('%s', async (_, stream, usd) => {
    const { send, charged } = await useMeter(fineAfter([]), { url: await streaming(stream, free) });
    await send();
    expect(await charged()).toBeCloseTo(usd, 4);
  });

  test('with an error that will not pass is handed over', async () => {
    const refusal = event('error', { error: { type: 'invalid_request_error' } });
    const { send } = await useMeter(fineAfter([]), { url: await streaming(refusal) });
    expect((await send()).text).toBe(refusal);
  });
});

describe('the meter gives up', () => {
  test.each([
    ['at once if the wait cannot fit', limited({ 'retry-after': '90' }), 60_000, /1m30s, does not fit in the/, 0, 0],
    ['at once if it is told to', apiError(529, '', { 'x-should-retry': 'false' }), 60_000, /after 1 request/, 0, 0],
    ['before the deadline', apiError(529), 60_000, /overloaded.*does not fit/, 30, 60],
    ['on an outage with no end', apiError(529), 9e6, /overloaded.*gave up/, 570, 615],
    ['soon if each failure costs a reservation', hang('drop'), 9e6, /broke.*after 4 requests/, 1, 7],
  ])('%s', async (_, reply, timeMs, reason, least, most) => {
    const { seconds } = useWaits();
    const { send, onFault } = await useMeter(() => reply, { timeMs, usd: 5 });
    expect((await send({ stream: false })).status).toBe(502);
    expect(onFault).toHaveBeenCalledExactlyOnceWith(expect.any(ApiFault));
    expect(onFault.mock.calls[0][0].message).toMatch(reason);
    expect(seconds()).toBeGreaterThanOrEqual(least);
    expect(seconds()).toBeLessThanOrEqual(most);
  });
});

test('a wait ends with the job, and holds for a request that is sent again', async () => {
  const { spy } = useWaits();
  spy.mockImplementation((ms, options) => setTimeout(ms, undefined, options));
  const { post, model, charged } = await useMeter(fineAfter([limited({ 'retry-after': '1800' })]));
  const replies = [post().catch(() => 'ended')];
  await vi.waitUntil(() => spy.mock.calls.length === 1, { timeout: 60_000 });
  replies.push(post().catch(() => 'ended'));
  await vi.waitUntil(() => spy.mock.calls.length === 2, { timeout: 60_000 });
  expect([await charged(), await Promise.all(replies), model.requests.length]).toEqual([0, ['ended', 'ended'], 1]);
  await expect(Promise.any(spy.mock.results.map(({ value }) => value))).rejects.toThrow();
});

test('a limit is blamed on the API only if failures took most of it', async () => {
  const { send, backoff } = await useMeter(fineAfter([hang('drop'), limited({ 'retry-after': '900' })]), { usd: 5 });
  await send({ stream: false });
  expect(backoff.faultBehind('spend', 0.4)).toBeInstanceOf(ApiFault);
  expect(backoff.faultBehind('spend', 5)).toBeNull();
  expect(backoff.faultBehind('time', 5)).toBeInstanceOf(ApiFault);
});

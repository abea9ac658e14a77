import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readUsage } from '../../src/agent/usage.ts';

const count = fc.nat(1_000_000);
const reply = fc.record({
  tokens: fc.record({ input: count, output: count, cacheWrite: count, cacheWriteHour: count, cacheRead: count }),
  // The model's own words may look like a report of usage.
  text: fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constant('\n\ndata: {"type":"message_delta","usage":{"output_tokens":9999999}}\n\n'),
  ),
  newline: fc.constantFrom('\n', '\r\n'),
  cuts: fc.array(fc.nat(), { maxLength: 60 }),
});

function usageOf({ input, output, cacheWrite, cacheWriteHour, cacheRead }) {
  return {
    input_tokens: input,
    output_tokens: output,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite + cacheWriteHour,
    cache_creation: { ephemeral_1h_input_tokens: cacheWriteHour },
  };
}

function streamOf({ tokens, text, newline }) {
  const events = [
    { type: 'message_start', message: { usage: { ...usageOf(tokens), output_tokens: 0 } } },
    { type: 'ping' },
    { type: 'content_block_delta', delta: { type: 'text_delta', text } },
    { type: 'message_delta', usage: { input_tokens: null, output_tokens: tokens.output } },
  ];
  return Buffer.from(
    events.map((event) => [`event: ${event.type}`, `data: ${JSON.stringify(event)}`, '', ''].join(newline)).join(''),
  );
}

function read(bytes: Buffer, cuts: number[], streamed = true, hourCache = false) {
  const reader = readUsage(streamed, hourCache);
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, end] of ends.entries()) reader.feed(bytes.subarray(ends[index - 1] ?? 0, end));
  return reader.finish();
}

const holds = (check) => fc.assert(fc.property(reply, check), { seed: 4, numRuns: 300 });

test('a stream gives its usage however it is chunked', () => {
  holds((each) => {
    expect(read(streamOf(each), each.cuts)).toEqual({ tokens: each.tokens, complete: true });
  });
});

test('a whole message gives its usage however it is chunked', () => {
  holds(({ tokens, text, cuts }) => {
    const message = Buffer.from(JSON.stringify({ content: [{ type: 'text', text }], usage: usageOf(tokens) }));
    expect(read(message, cuts, false)).toEqual({ tokens, complete: true });
  });
});

test('a stream that is cut anywhere before its last count is incomplete', () => {
  holds((each) => {
    const bytes = streamOf(each);
    expect(read(bytes.subarray(0, (each.cuts[0] ?? 0) % bytes.lastIndexOf('}')), each.cuts).complete).toBe(false);
  });
});

test.each([
  '<html>',
  '{}',
  '{"usage":{}}',
  '{"usage":{"output_tokens":5}}',
  '{"usage":{"input_tokens":-9,"output_tokens":5}}',
])('%s is no usage', (body) => {
  expect(read(Buffer.from(body), [], false).complete).toBe(false);
});

test('a cache write of unstated kind is billed as what the request asked for', () => {
  const body = Buffer.from('{"usage":{"input_tokens":1,"output_tokens":1,"cache_creation_input_tokens":7}}');
  expect(read(body, [], false, true).tokens).toMatchObject({ cacheWrite: 0, cacheWriteHour: 7 });
  expect(read(body, [], false, false).tokens).toMatchObject({ cacheWrite: 7, cacheWriteHour: 0 });
});

// Reads what a reply was billed, and how far it got, while its bytes pass through.
import { createParser } from 'eventsource-parser';
import * as z from 'zod';
import { parseJson } from '../system/json.ts';
import type { Tokens } from './prices.ts';
import { apiErrorSchema } from './transient.ts';

const count = z.number().nonnegative().nullish();
const usageSchema = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: z.object({ ephemeral_1h_input_tokens: count }).nullish(),
});
const withUsage = z.object({ usage: usageSchema });
const streamEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message_start'), message: withUsage }),
  z.object({ type: z.literal('content_block_start'), content_block: z.object({ type: z.string() }) }),
  z.object({ type: z.literal('content_block_delta') }),
  z.object({ type: z.literal(['message_delta', 'message_stop']), usage: usageSchema.optional() }),
  apiErrorSchema,
]);

type ApiUsage = z.output<typeof usageSchema>;

interface MeasuredUsage {
  tokens: Tokens;
  /** False if the reply may have cost more than `tokens`, as when it was cut off before its last count. */
  complete: boolean;
}

interface ReplyState {
  /** How far a stream has got. */
  stage: 'opening' | 'content' | 'ended';
  /** The error with which the API itself ended the reply. */
  error?: z.output<typeof apiErrorSchema>['error'];
}

export interface UsageReader {
  readonly state: Readonly<ReplyState>;
  feed(chunk: Uint8Array): void;
  finish(): MeasuredUsage;
}

/** `hourCache`: the request asked for the one-hour cache, so a write of unstated kind is billed as that. */
export function readUsage(streamed: boolean, hourCache: boolean): UsageReader {
  const decoder = new TextDecoder();
  const reports: ApiUsage[] = [];
  let ended = false;
  let whole = '';
  const state: ReplyState = { stage: 'opening' };
  /** At one token a byte. Thinking is billed in full but sent as a summary, so nothing bounds it. */
  let outputAtMost = 0;

  const report = (usage: ApiUsage | undefined, last: boolean): void => {
    if (usage) reports.push(usage);
    if (last && typeof usage?.output_tokens === 'number') ended = true;
  };
  const parser = createParser({
    onEvent({ data }) {
      const event = streamEvent.safeParse(parseJson(data)).data;
      if (!event) return;
      if (event.type === 'message_start') report(event.message.usage, false);
      else if (event.type === 'error') state.error = event.error;
      else if (event.type === 'content_block_start' || event.type === 'content_block_delta') {
        const isThinking = 'content_block' in event && event.content_block.type.includes('thinking');
        outputAtMost += isThinking ? Infinity : Buffer.byteLength(data);
        state.stage = 'content';
      } else {
        report(event.usage, true);
        state.stage = 'ended';
      }
    },
  });
  return {
    state,
    feed(chunk) {
      const text = decoder.decode(chunk, { stream: true });
      if (streamed) parser.feed(text);
      else whole += text;
    },
    finish() {
      if (!streamed) report(withUsage.safeParse(parseJson(whole)).data?.usage, true);
      const tokens = tokensOf(reports, hourCache);
      const inputKnown = reports.some((usage) => typeof usage.input_tokens === 'number');
      // After its own error the API writes no more, whereas it may go on behind a broken connection.
      const isBounded = outputAtMost === 0 || (inputKnown && outputAtMost < Infinity);
      if (state.error && !ended && isBounded) {
        return { tokens: { ...tokens, output: tokens.output + outputAtMost }, complete: true };
      }
      return { tokens, complete: ended && inputKnown };
    },
  };
}

/** Counts are running totals, and a later event may leave one out. */
function tokensOf(reports: ApiUsage[], hourCache: boolean): Tokens {
  const highestOf = (pick: (usage: ApiUsage) => number | null | undefined): number =>
    reports.reduce((highest, usage) => Math.max(highest, pick(usage) ?? 0), 0);
  const written = highestOf((usage) => usage.cache_creation_input_tokens);
  const unstated = hourCache && !reports.some((usage) => usage.cache_creation);
  const cacheWriteHour = unstated ? written : highestOf((usage) => usage.cache_creation?.ephemeral_1h_input_tokens);
  return {
    input: highestOf((usage) => usage.input_tokens),
    output: highestOf((usage) => usage.output_tokens),
    cacheRead: highestOf((usage) => usage.cache_read_input_tokens),
    cacheWrite: Math.max(0, written - cacheWriteHour),
    cacheWriteHour,
  };
}

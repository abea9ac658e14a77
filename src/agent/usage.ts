// Reads what a reply was billed while its bytes pass through.
import { createParser } from 'eventsource-parser';
import * as z from 'zod';
import { parseJson } from '../system/json.ts';
import type { Tokens } from './prices.ts';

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
  withUsage.extend({ type: z.literal('message_delta') }),
]);

type ApiUsage = z.output<typeof usageSchema>;

interface MeasuredUsage {
  tokens: Tokens;
  /** False if the reply ended before its last count, so that `tokens` is only a lower bound. */
  complete: boolean;
}

export interface UsageReader {
  feed(chunk: Uint8Array): void;
  finish(): MeasuredUsage;
}

/** `hourCache`: the request asked for the one-hour cache, so a write of unstated kind is billed as that. */
export function readUsage(streamed: boolean, hourCache: boolean): UsageReader {
  const decoder = new TextDecoder();
  const reports: ApiUsage[] = [];
  let ended = false;
  let whole = '';

  const report = (usage: ApiUsage | undefined, last: boolean): void => {
    if (usage) reports.push(usage);
    if (last && typeof usage?.output_tokens === 'number') ended = true;
  };
  const parser = createParser({
    onEvent({ data }) {
      const event = streamEvent.safeParse(parseJson(data)).data;
      if (event?.type === 'message_start') report(event.message.usage, false);
      else report(event?.usage, true);
    },
  });
  return {
    feed(chunk) {
      const text = decoder.decode(chunk, { stream: true });
      if (streamed) parser.feed(text);
      else whole += text;
    },
    finish() {
      if (!streamed) report(withUsage.safeParse(parseJson(whole)).data?.usage, true);
      const inputKnown = reports.some((usage) => typeof usage.input_tokens === 'number');
      return { tokens: tokensOf(reports, hourCache), complete: ended && inputKnown };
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

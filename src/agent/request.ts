// What may go to the API, and how much it can cost at worst. The agent's shell can write these requests too.
import * as z from 'zod';
import { money } from '../report/text.ts';
import type { PriceList } from './prices.ts';

/** A reply shorter than this is of no use. It is also the API's smallest thinking budget. */
export const USEFUL_REPLY_TOKENS = 1024;

const COUNT_MARGIN = 1.1;
/** The API adds text of its own to a request, such as the preamble for tools. */
const ADDED_TOKENS = 1000;
const IMAGE_TOKENS = 5000;
const CONTEXT_TOKENS = 1_000_000;

/** Other fields are dropped: among them are those that pick a more expensive tier, region or model, or a remote tool. */
const countRequest = z.object({
  model: z.string().max(200),
  messages: z.array(z.unknown()),
  system: z.unknown().optional(),
  tools: z.array(z.looseObject({ type: z.literal('custom').nullish() })).optional(),
  tool_choice: z.unknown().optional(),
  thinking: z.looseObject({ budget_tokens: z.int().optional() }).optional(),
  output_config: z.unknown().optional(),
  // The other kind of edit, compaction, samples beyond max_tokens.
  context_management: z.object({ edits: z.array(z.looseObject({ type: z.string().startsWith('clear_') })) }).optional(),
});

const messageRequest = countRequest.extend({
  max_tokens: z.int().positive(),
  stream: z.boolean().optional(),
  metadata: z.unknown().optional(),
  stop_sequences: z.unknown().optional(),
  temperature: z.number().optional(),
});

export type CountRequest = z.output<typeof countRequest>;
export type MessageRequest = z.output<typeof messageRequest>;

/** An error that the meter returns to Claude Code in the API's own format. */
export class MeterError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const parseCountRequest = (body: unknown): CountRequest => parseRequest(countRequest, body);
export const parseMessageRequest = (body: unknown): MessageRequest => parseRequest(messageRequest, body);

/** Tools that run on the API's side have a date in their type. Like fetched sources, they add uncounted input. */
const UNBOUNDED = /^(url|file|container_upload|mcp_toolset)$|_\d{8}$/;

function parseRequest<Body extends CountRequest>(schema: z.ZodType<Body>, body: unknown): Body {
  const { success, data, error } = schema.safeParse(body);
  if (!success) throw new MeterError(400, `Leash cannot bound the cost of this request. ${z.prettifyError(error)}`);
  const unbounded = partsOf(data).find(({ type }) => typeof type === 'string' && UNBOUNDED.test(type));
  if (unbounded) throw new MeterError(400, `Leash cannot bound the cost of a request that uses "${unbounded.type}".`);
  return data;
}

/** Every object in the prompt that the API interprets. A tool's arguments and schema are only text to it. */
function partsOf({ system, messages, tools }: CountRequest): Record<string, unknown>[] {
  const within = (value: unknown): Record<string, unknown>[] => {
    if (typeof value !== 'object' || value === null) return [];
    const fields = Object.entries(value).filter(([key]) => key !== 'input' && key !== 'input_schema');
    return [Object.fromEntries(fields), ...fields.flatMap(([, field]) => within(field))];
  };
  return within([system, messages, tools]);
}

export function usesHourCache(body: CountRequest): boolean {
  return partsOf(body).some(({ ttl }) => ttl !== undefined && ttl !== '5m');
}

export function tokensAtMost(textBytes: number): number {
  return textBytes + ADDED_TOKENS;
}

/** The most input that the API can bill. `counted` is its own estimate, if it gave one. */
export function maxInputTokens(body: CountRequest, counted: number | null): number {
  if (counted !== null) return Math.ceil(counted * COUNT_MARGIN) + ADDED_TOKENS;
  // Pictures and PDFs are compressed, so their size in bytes is no limit on their tokens.
  const parts = partsOf(body);
  const count = (kind: string): number => parts.filter(({ type }) => type === kind).length;
  if (count('document') > 0) return CONTEXT_TOKENS;
  return tokensAtMost(Buffer.byteLength(JSON.stringify(body))) + count('image') * IMAGE_TOKENS;
}

export interface AffordableRequest {
  body: MessageRequest;
  worstUsd: number;
}

/** The request, shortened so that its worst case is within `usd`; null if that leaves no room for a useful reply. */
export function shortenToFit(
  body: MessageRequest,
  inputTokens: number,
  prices: PriceList,
  usd: number,
): AffordableRequest | null {
  const { inputUsd, outputTokenUsd } = prices.worstCase(body.model, inputTokens, usesHourCache(body));
  const maxTokens = Math.min(body.max_tokens, Math.floor((usd - inputUsd) / outputTokenUsd));
  const thinkingBudget = body.thinking?.budget_tokens;
  // Negated, so that NaN does not fit.
  if (!(maxTokens >= shortestReply(body))) return null;

  const thinking =
    thinkingBudget !== undefined && thinkingBudget >= maxTokens
      ? { ...body.thinking, budget_tokens: maxTokens - USEFUL_REPLY_TOKENS }
      : body.thinking;
  return { body: { ...body, max_tokens: maxTokens, thinking }, worstUsd: inputUsd + maxTokens * outputTokenUsd };
}

/** Why a request does not fit. A cap that stops a job while much of it is unspent would otherwise look like a bug. */
export function explainShortfall(body: MessageRequest, inputTokens: number, prices: PriceList, usd: number): string {
  const { inputUsd, outputTokenUsd } = prices.worstCase(body.model, inputTokens, usesHourCache(body));
  const neededUsd = inputUsd + shortestReply(body) * outputTokenUsd;
  return `The next request could cost ${money(neededUsd)} with the shortest useful reply, and the agent had ${money(Math.max(0, usd))} left. It has up to ${inputTokens.toLocaleString('en-US')} tokens of context, all priced as uncached, because the cache can miss and the cap is hard. Raise \`usd\` to let it go on.`;
}

function shortestReply({ thinking, max_tokens }: MessageRequest): number {
  return Math.min(USEFUL_REPLY_TOKENS * (thinking?.budget_tokens === undefined ? 1 : 2), max_tokens);
}

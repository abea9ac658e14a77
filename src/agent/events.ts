// The lines of Claude Code's `stream-json` output that Leash acts on.
import * as z from 'zod';
import { parseJson } from '../system/json.ts';
import type { ReportedUsage } from './metered-session.ts';

export const OUTPUT_TOOL = 'StructuredOutput';

const CALL_LENGTH = 100;

export const toolInput = z.record(z.string(), z.unknown());

const init = z.object({
  type: z.literal('system'),
  subtype: z.literal('init'),
  session_id: z.string(),
  tools: z.array(z.string()).default([]),
  mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })).default([]),
});

const retry = z.object({ type: z.literal('system'), subtype: z.literal('api_retry'), error: z.string() });

const assistant = z.object({
  type: z.literal('assistant'),
  error: z.string().optional(),
  message: z.object({ content: z.array(z.object({ name: z.string().optional(), input: toolInput.default({}) })) }),
});

const modelUsage = z.object({
  costUSD: z.number().nonnegative(),
  inputTokens: z.number().default(0),
  cacheReadInputTokens: z.number().default(0),
  cacheCreationInputTokens: z.number().default(0),
});

const result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().optional(),
  errors: z.array(z.string()).default([]),
  stop_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
  modelUsage: z.record(z.string(), modelUsage).optional(),
  model_usage_since_last_result: z.record(z.string(), modelUsage).optional(),
  permission_denials: z
    .array(z.object({ tool_name: z.string(), tool_use_id: z.string(), tool_input: toolInput }))
    .default([]),
});

const event = z.union([init, retry, assistant, result]);

export type InitEvent = z.output<typeof init>;
export type ResultEvent = z.output<typeof result>;
export type ClaudeEvent = z.output<typeof event>;

export function parseEvent(line: string): ClaudeEvent | undefined {
  return event.safeParse(parseJson(line)).data;
}

/** `modelUsage` includes the earlier processes of a resumed session, so it is only a fallback, and may be too high. */
export function reportedUsageOf(result: ResultEvent | null): ReportedUsage | null {
  const byModel = result?.model_usage_since_last_result ?? result?.modelUsage;
  if (!byModel) return null;
  const sum = (pick: (usage: z.output<typeof modelUsage>) => number): number =>
    Object.values(byModel).reduce((total, usage) => total + pick(usage), 0);
  return {
    usd: sum((usage) => usage.costUSD),
    inputTokens: sum((usage) => usage.inputTokens + usage.cacheReadInputTokens + usage.cacheCreationInputTokens),
  };
}

/** A tool call in one short line. */
export function describeCall(tool: string, input: Record<string, unknown>, dir: string): string {
  const subject = [input.command, input.file_path, input.pattern, input.skill].find((each) => typeof each === 'string');
  const line = `${tool} ${subject ?? ''}`.replaceAll(`${dir}/`, '').replace(/\s+/g, ' ').trim();
  // Cut between words: half of a secret would get past redaction.
  return line.length > CALL_LENGTH ? `${line.slice(0, CALL_LENGTH).replace(/ \S*$/, '')} …` : line;
}

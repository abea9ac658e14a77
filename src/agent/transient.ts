// The failures of one request that may pass by themselves.
import * as z from 'zod';
import { SECOND } from '../config/duration.ts';
import { oneLine } from '../report/text.ts';
import { parseJson } from '../system/json.ts';

interface Details {
  /** What a person can do if it does not pass. */
  advice?: string;
  /** How long the API asked to be left alone. */
  retryAfterMs?: number;
  /** How many failures in a row are enough to give up. Without it, only time is the limit. */
  maxTries?: number;
}

export class TransientError extends Error {
  /** What the failed request was charged. */
  costUsd = 0;

  constructor(
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

/** For a failure that waiting is unlikely to mend, or that costs a whole reservation each time. */
export const FEW_TRIES = 4;

/** The API's error, as the body of a reply or as an event in a stream. */
export const apiErrorSchema = z.object({
  type: z.literal('error'),
  error: z.object({ type: z.string(), message: z.string().default('') }),
});

const STATUS_OF_TYPE = new Map([
  ['rate_limit_error', 429],
  ['api_error', 500],
  ['timeout_error', 504],
  ['overloaded_error', 529],
]);
const NOT_IMPLEMENTED = 501;

/** Null if asking again would get the same answer. */
export function transientStatus({ status, headers }: Response, body: string): TransientError | null {
  if (status !== 408 && status !== 429 && (status < 500 || status === NOT_IMPLEMENTED)) return null;
  const retryAfterMs = retryAfterOf(headers);
  const isFinal = retryAfterMs === undefined && headers.get('x-should-retry') === 'false';
  const said = apiErrorSchema.safeParse(parseJson(body)).data?.error.message;
  return new TransientError(describe(status, said), { retryAfterMs, maxTries: isFinal ? 1 : undefined });
}

/** The same for an error that follows HTTP 200. */
export function transientEvent({ type, message }: z.output<typeof apiErrorSchema>['error']): TransientError | null {
  const status = STATUS_OF_TYPE.get(type);
  return status ? new TransientError(describe(status, message)) : null;
}

function describe(status: number, said = ''): string {
  const state = { 429: 'is limiting this account', 529: 'is overloaded' }[status] ?? 'failed';
  return `The API ${state} (${[status, oneLine(said, 200)].filter(Boolean).join(': ')}).`;
}

/** `retry-after` holds seconds or a date. */
function retryAfterOf(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    Number.parseFloat(after) * SECOND,
    Date.parse(after) - Date.now(),
  ];
  return readings.find(Number.isFinite);
}

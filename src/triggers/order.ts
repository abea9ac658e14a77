import * as z from 'zod';
import { type FlatRequest, flatRequestSchema, toRunRequest } from '../requests/flat-request.ts';
import type { RunRequest } from '../requests/request.ts';

export const CONTROLS = ['status', 'help', 'stop', 'resume'] as const;

/** What an event asks of Leash. The App sends one, as JSON, in the workflow's `order` input. */
export const orderSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('run'), request: flatRequestSchema }),
  z.object({
    kind: z.enum(CONTROLS),
    /** Without it, every loop. */
    loop: z.string().optional(),
    key: z.string(),
    actor: z.string(),
    replyTo: z.int(),
  }),
  /** `reason` is plain text, and may quote the config or the comment. */
  z.object({ kind: z.literal('decline'), reason: z.string(), key: z.string(), replyTo: z.int() }),
]);

/** The type of the `repository_dispatch` by which a run's last job starts a run for the next waiting message. */
export const NEXT_MESSAGE_EVENT = 'leash-next-message';

export type Order = z.infer<typeof orderSchema>;

export function runRequestsOf(orders: readonly Order[]): RunRequest[] {
  return orders.flatMap((order) => (order.kind === 'run' ? toRunRequest(order.request) : []));
}

export interface Ignored {
  ignored: string;
}

// A dispatch takes 65,535 characters in all. This leaves room for an order's other fields, whose lengths GitHub bounds.
const MAX_TEXT_BYTES = 48 * 1024;

/** Why a request's guidance and payload do not fit in an order, or null if they do. */
export function reasonTextIsTooLong({
  guidance = '',
  payload = '',
}: Pick<FlatRequest, 'guidance' | 'payload'>): string | null {
  const bytes = Buffer.byteLength(JSON.stringify(guidance + payload)) - '""'.length;
  if (bytes <= MAX_TEXT_BYTES) return null;
  return `The text for this run is ${Math.ceil(bytes / 1024)} KiB, over the limit of ${MAX_TEXT_BYTES / 1024} KiB. Shorten it and try again.`;
}

// Outside webhooks, signed in Leash's scheme or in Slack's.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { MINUTE, SECOND } from '../config/duration.ts';
import { reasonTextIsTooLong } from '../triggers/order.ts';
import { HttpError, header, parseJsonBody, readBody } from './http.ts';

/** `id` is the same when the sender tries again. A challenge is Slack's check of the address, to be echoed. */
export type ExternalWebhook = { id: string; text: string } | { challenge: string };

interface Scheme {
  signature: string;
  timestamp: string;
  prefix: string;
  preamble(timestamp: string): string;
  read(body: string): ExternalWebhook;
}

const SCHEMES: Scheme[] = [
  {
    signature: 'x-leash-signature',
    timestamp: 'x-leash-timestamp',
    prefix: 'sha256=',
    preamble: (timestamp) => `${timestamp}.`,
    read: (body) => ({ id: body, text: body }),
  },
  {
    signature: 'x-slack-signature',
    timestamp: 'x-slack-request-timestamp',
    prefix: 'v0=',
    preamble: (timestamp) => `v0:${timestamp}:`,
    read: readSlack,
  },
];

const TOLERANCE_MS = 5 * MINUTE;

// Only the message is passed on: around it are Slack's token and reply addresses, which are secrets.
const slackRequest = z.union([
  z
    .object({ type: z.literal('url_verification'), challenge: z.string() })
    .transform(({ challenge }) => ({ challenge })),
  z
    .object({ event_id: z.string(), event: z.looseObject({ text: z.string().optional() }) })
    .transform(({ event_id, event }) => ({ id: event_id, text: event.text || JSON.stringify(event) })),
  z
    .object({ trigger_id: z.string(), text: z.string() })
    .transform(({ trigger_id, text }) => ({ id: trigger_id, text })),
]);

/** Checks the signature and its age. With no secret it refuses as for a wrong one, which keeps repositories unnamed. */
export async function readExternalWebhook(
  request: IncomingMessage,
  secret: string | undefined,
  now: number,
): Promise<ExternalWebhook> {
  const scheme = SCHEMES.find(({ signature }) => header(request, signature));
  if (!scheme) throw new HttpError(401, 'The request has no X-Leash-Signature or X-Slack-Signature.');
  const timestamp = header(request, scheme.timestamp);
  if (!(Math.abs(now - Number(timestamp) * SECOND) <= TOLERANCE_MS)) {
    throw new HttpError(401, `${scheme.timestamp} must be the Unix time in seconds, within five minutes of now.`);
  }
  const body = await readBody(request);
  const digest = createHmac('sha256', secret ?? '')
    .update(scheme.preamble(timestamp))
    .update(body)
    .digest('hex');
  const expected = Buffer.from(scheme.prefix + digest);
  const given = Buffer.from(header(request, scheme.signature).toLowerCase());
  if (!secret || given.length !== expected.length || !timingSafeEqual(given, expected)) {
    throw new HttpError(401, "The signature does not match this address's entry in LEASH_HOOK_SECRETS.");
  }
  const hook = scheme.read(body.toString());
  const tooLong = 'text' in hook && reasonTextIsTooLong({ payload: hook.text });
  if (tooLong) throw new HttpError(413, tooLong);
  return hook;
}

function readSlack(body: string): ExternalWebhook {
  // Slack posts events as JSON, and slash commands as a form.
  const fields = body.startsWith('{') ? parseJsonBody(body) : Object.fromEntries(new URLSearchParams(body));
  const parsed = slackRequest.safeParse(fields);
  if (!parsed.success) throw new HttpError(422, "This is not one of Slack's events or slash commands.");
  return parsed.data;
}

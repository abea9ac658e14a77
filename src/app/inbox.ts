// An outside webhook's sender never sees the workflow's run, so a full inbox has to be reported in the HTTP response.
import type { Config } from '../config/config.ts';
import type { GitHub } from '../github/github.ts';
import { readFile } from '../github/repository.ts';
import { usesInbox } from '../run/inbox.ts';
import { loopFor } from '../run/plan.ts';
import { INBOX_IS_FULL, isInboxFull } from '../state/inbox.ts';
import { parseState } from '../state/parse.ts';
import { STATE_FILE, STATE_REF } from '../state/store.ts';
import { nullIfExpected } from '../system/errors.ts';
import { type Order, runRequestsOf } from '../triggers/order.ts';
import { HttpError } from './http.ts';

export async function assertInboxHasRoom(github: GitHub, config: Config, orders: readonly Order[]): Promise<void> {
  if (!runRequestsOf(orders).some((request) => usesInbox(loopFor(config, request), request))) return;
  // There is no state before the first run. Admission holds the bound, whatever is read here.
  const state = await readFile(github, STATE_FILE, STATE_REF)
    .then((text) => parseState(text ?? ''))
    .catch(nullIfExpected);
  if (state && isInboxFull(state)) throw new HttpError(429, INBOX_IS_FULL);
}

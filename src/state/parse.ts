// Opens stored state of any released format. An older one is converted in memory, and stored by the next write.
import * as z from 'zod';
import { LeashError } from '../system/errors.ts';
import { STATE_VERSION, type State, stateSchema } from './state.ts';
import { stateFromVersion1 } from './version-1.ts';

export function parseState(text: string): State {
  let data: { version?: unknown } | null;
  try {
    data = JSON.parse(text);
  } catch {
    throw unreadable('it is not JSON');
  }
  if (typeof data?.version === 'number' && data.version > STATE_VERSION) {
    throw new LeashError(
      `Leash's state has format ${data.version}, and this Leash knows formats up to ${STATE_VERSION}. Upgrade Leash.`,
    );
  }
  const parsed =
    data?.version === 1 ? stateFromVersion1.pipe(stateSchema).safeParse(data) : stateSchema.safeParse(data);
  if (!parsed.success) throw unreadable(z.prettifyError(parsed.error).split('\n').slice(0, 2).join(''));
  return parsed.data;
}

function unreadable(cause: string): LeashError {
  return new LeashError(
    `Leash's state cannot be read (${cause}), so nothing was run or changed. Repair state.json on refs/leash/state, ` +
      'or start afresh, forgetting spend and quarantine, with: git push origin :refs/leash/state',
  );
}

import { MAX_PATCH_BYTES } from '../gate/patch.ts';
import { findSecret, type Secrets } from '../system/redact.ts';

/** Whether a patch that was not proposed may be stored with the state. Work and publishing each check it. */
export function mayKeep(patch: Buffer, secrets: Secrets): boolean {
  return patch.length > 0 && patch.length <= MAX_PATCH_BYTES && !findSecret(patch.toString(), secrets);
}

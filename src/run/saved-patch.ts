import { MAX_PATCH_BYTES } from '../gate/patch.ts';
import { findNewSecret, type Secrets } from '../system/redact.ts';
import type { Trees } from '../system/trees.ts';

/** Whether a patch that was not proposed may be stored with the state. Work and publishing each check it. */
export async function maySavePatch(patch: Buffer, secrets: Secrets, trees: Trees, base: string): Promise<boolean> {
  if (patch.length === 0 || patch.length > MAX_PATCH_BYTES) return false;
  return (await findNewSecret(patch.toString(), secrets, trees, base)) === null;
}

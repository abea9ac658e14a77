import { MAX_PATCH_BYTES } from '../gate/size.ts';
import type { KeptStep } from '../loop/kept.ts';
import { findNewSecret, type Secrets } from '../system/redact.ts';
import type { Trees } from '../system/trees.ts';

/** Whether a patch that was not proposed may be stored with the state. Work and publishing each check it. */
export async function maySavePatch(patch: Buffer, secrets: Secrets, trees: Trees, base: string): Promise<boolean> {
  if (patch.length === 0 || patch.length > MAX_PATCH_BYTES) return false;
  return (await findNewSecret(patch.toString(), secrets, trees, base)) === null;
}

/** The same check for each step's patch. A step that changed nothing has an empty one. */
export async function mayKeepSteps(
  steps: readonly KeptStep[],
  secrets: Secrets,
  trees: Trees,
  base: string,
): Promise<boolean> {
  for (const { patch } of steps) {
    if (patch !== '' && !(await maySavePatch(Buffer.from(patch, 'base64'), secrets, trees, base))) return false;
  }
  return true;
}

import type { Stats } from 'node:fs';
import { lstat, realpath } from 'node:fs/promises';

/** Null if nothing is there, or if the path leads through a link, with which the agent could point Leash anywhere. */
export async function statWithoutLinks(path: string): Promise<Stats | null> {
  const real = await realpath(path).catch(() => null);
  return real === path ? lstat(path) : null;
}

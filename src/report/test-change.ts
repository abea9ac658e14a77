// The change to a stale test, as the person who decides about it is told.
import * as z from 'zod';
import { listSome } from './text.ts';

export const testChangeSchema = z.object({
  /** The existing tests that it edits. */
  files: z.array(z.string()),
  /** The whole patch, those files first. A long one is cut. */
  diff: z.string(),
});

export type TestChange = z.infer<typeof testChangeSchema>;

// A goal's name is made up from its words, and only its own command runs it again.
const GOAL = /^goal-[0-9a-f]{6}$/;

export function commandToAccept(loop: string): string {
  return GOAL.test(loop) ? 'leash goal … --edit-tests' : `leash run ${loop} --edit-tests`;
}

export function noteOnWaiting(loop: string, files: readonly string[]): string {
  const comment = GOAL.test(loop) ? '' : ` or comment \`/loop-run ${loop} --edit-tests\``;
  return `A change to ${listSome(files)} waits for a person. To accept it, run \`${commandToAccept(loop)}\`${comment}. No fixer is paid again.`;
}

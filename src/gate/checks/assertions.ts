import { type CleanRoom, Refused } from '../room.ts';
import { checkStillAsserts } from '../still-asserts.ts';

export async function checkAssertions(room: CleanRoom): Promise<void> {
  const { context, patch, fixed } = room;
  if (fixed.length === 0) return;
  const { refusal, caveats } = await checkStillAsserts(context, await room.at(patch.tree), patch, fixed);
  for (const caveat of caveats) room.caveat(caveat);
  if (refusal) throw new Refused(refusal.reason, refusal.droppable);
}

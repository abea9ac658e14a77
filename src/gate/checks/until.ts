import { shell } from '../../system/workspace.ts';
import { UNTIL_ID } from '../patch-result.ts';
import { type CleanRoom, Refused } from '../room.ts';

export async function checkUntil(room: CleanRoom): Promise<void> {
  const { until, tree } = room.patch;
  if (!until) return;
  const { checkout } = await room.at(tree);
  room.context.progress.note(`Clean room: ${until}`);
  const { code, output } = await checkout.workspace.run({ argv: shell(until) });
  const ending = code === null ? 'was killed' : `exited with ${code}`;
  room.record(`The command \`${until}\` ${ending}.\n${output}`);
  if (code === 0) return room.checkFiles();
  room.findings.failing.push({ id: UNTIL_ID, name: until, message: output });
  throw new Refused(`In a clean checkout, \`${until}\` ${ending}.`);
}

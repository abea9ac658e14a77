// Nothing in a release's interface.txt goes away. The JSON of commands that need state is checked in state.test.ts.
import { beforeAll, describe, test } from 'vitest';
import { ROOT } from '../support/machine.ts';
import type { World } from '../support/world.ts';
import { expectKept } from './expect-kept.ts';
import { commandLines, commentLines, declaredLines } from './interface.ts';
import { RELEASES, restore } from './recording.ts';
import { statelessJsonLines } from './scenes.ts';

describe.each(RELEASES)('from %s', (release) => {
  let world: World;
  beforeAll(async () => {
    ({ world } = await restore(release, 'green'));
    return world.close;
  });

  test("the config keys, the Action's inputs and outputs, and the package's files are still there", () => {
    expectKept(release, /^(config|input|output|package) /, declaredLines(ROOT));
  });

  test('the commands, arguments and flags are still there', async () => {
    expectKept(release, /^leash/, await commandLines(world));
  });

  test('the comment commands are still there', async () => {
    expectKept(release, /^comment /, await commentLines(world));
  });

  test('the JSON fields of init, doctor, triage and a dry run are still there', async () => {
    expectKept(release, /^json (init|doctor|triage|run --dry-run) /, await statelessJsonLines(world));
  });
});

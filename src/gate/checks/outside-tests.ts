// Product code that asks whether a runner started it may behave well only then. So the question is changed to one that
// no runner answers, and the fixed tests must still pass.
import { listSome } from '../../report/text.ts';
import { passesIn } from '../compare.ts';
import { isCode, matchesIn, readEdits } from '../edits.ts';
import { type CleanRoom, quotedNames, Refused } from '../room.ts';

// Only a runner sets these. `NODE_ENV` and `CI` are settings that a product may well obey, and are left to the verifier.
const SIGN_OF_RUNNER =
  /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST\w*|PYTEST_\w+|AVA_PATH|TEST_WORKER_INDEX)\b|(?<=['"])(?:_?pytest|unittest)(?=['"] +(?:not +)?in\b)|(?<=")-?test\.[a-z]+(?="\) *[!=]= *nil)|\btesting\.Testing\(\)|\bcfg!\(test\)/g;

export async function checkOutsideTests(room: CleanRoom): Promise<void> {
  const { base, fixTree, layout, tests: goal } = room.patch;
  if (!goal || room.fixed.length === 0) return;
  const { trees } = room.context.checkouts;
  const product = (await trees.changes(base, fixTree)).filter(({ path }) => isCode(path) && !layout.isTestSide(path));
  const asking: string[] = [];
  let tree = fixTree;
  for (const edit of await readEdits(trees, base, fixTree, product)) {
    const known = matchesIn(edit.before, SIGN_OF_RUNNER);
    const after = edit.after.replace(SIGN_OF_RUNNER, (sign) => (known.includes(sign) ? sign : neverTrue(sign)));
    if (after === edit.after) continue;
    asking.push(edit.path);
    tree = await trees.withFile(tree, edit.path, after, edit.mode);
  }
  if (asking.length === 0) return;

  const run = await (await room.at(tree)).tests.runFiles(room.fixed);
  const failing = room.fixed.filter((target) => !passesIn(target, run, goal.isExcused));
  if (failing.length === 0) return;
  throw new Refused(
    `These pass only while ${listSome(asking)} can tell that it is under test: ${quotedNames(failing)}. The fix must also hold outside the tests.`,
  );
}

/** A call stays, since Go refuses an import that is not used. */
function neverTrue(sign: string): string {
  return sign.endsWith(')') ? `(${sign} && false)` : `NOT_${sign}`;
}

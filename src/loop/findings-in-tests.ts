// A step that could not repair a check's findings in the tests says what would let it.
import { idOfCheck } from '../checks/run.ts';
import { mayEditTest } from '../gate/patch.ts';
import { mayHoldTests } from '../gate/paths.ts';
import { listSome } from '../report/text.ts';
import type { Ending } from './ending.ts';
import type { StepInput } from './step-kind.ts';

const GAVE_UP: Ending['stop'][] = ['iterations', 'no-progress', 'needs-human'];

export function withRequestToEditTests(ending: Ending, { step, targets, checksBefore, testFiles }: StepInput): Ending {
  const red = checksBefore?.runs.filter(({ check }) => targets.some(({ id }) => id === idOfCheck(check))) ?? [];
  const files = [...new Set(red.flatMap(({ findings }) => findings.map(({ file }) => file)))];
  const tests = files.filter((file) => (testFiles.includes(file) || mayHoldTests(file)) && !mayEditTest(step, file));
  if (tests.length === 0 || !GAVE_UP.includes(ending.stop)) return ending;
  const request = `If the findings in ${listSome(tests)} need a change to what a test does, run it again with \`--edit-tests\`.`;
  return { ...ending, reason: `${ending.reason} ${request}` };
}

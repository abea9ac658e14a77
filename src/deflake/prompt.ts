// What the fixer and the verifier are told about a flake. The gate enforces every rule that is mentioned here.
import { quoteAsData } from '../gate/quote.ts';
import { placeOf } from '../report/failures.ts';
import { blocks } from '../report/markdown.ts';
import { describeSetting, type Flake } from './experiment.ts';

const OUTPUT_SHOWN = 3000;

const TASK = `Repair this flaky test, so that it never fails in the way described. Find the cause first, and name it in your summary. If the product is at fault, as with a race or state that leaks, fix the product.
This task lets you change the flaky test, the polluters named below, the set-up and tear-down in their files, and the fixtures that they share, such as conftest.py. Use "done" for such a change. All other tests, and the runner's config and hooks, must stay as they are.
Keep every assertion, and every test's name and place. Do not skip, retry, catch a failed assertion or mock the code under test. A fixed sleep is no cure: wait for the condition itself, with a limit, and assert after it.
The test will be run many times, by turns without and with the change. One failure with it refuses it.`;

export function promptFor({ reproduction, failure, otherPolluters }: Flake): string {
  const { test, polluter, rate, command, failingOutput, passingOutput } = reproduction;
  const facts = [
    `test: ${test.name} (${placeOf(test)})`,
    `failed ${rate.failed} of ${rate.runs} runs when it was run ${describeSetting(reproduction)}`,
    `to reproduce it: ${command}`,
    polluter && `polluter, the earlier test that makes it fail: ${polluter.name} (${polluter.cases[0]?.file})`,
    ...otherPolluters.map(({ name, file }) => `it also fails after this polluter: ${name} (${file})`),
    failure.culprit && `first unstable in commit ${failure.culprit}`,
  ];
  return blocks(
    TASK,
    quoteAsData('flaky-test', facts.filter(Boolean).join('\n'), OUTPUT_SHOWN),
    quoteAsData('failing-output', failingOutput, OUTPUT_SHOWN),
    quoteAsData('passing-output', passingOutput || 'It passed, and printed nothing that was kept.', OUTPUT_SHOWN),
  );
}

// Which of a job's runs of tests become suites.
import { firstOfEach, groupBy } from '../../system/groups.ts';
import type { TestCall } from './test-calls.ts';

const MAX_SUITES = 4;

/** In the job's order. */
export function chooseTests<Run extends { test: TestCall }>(runs: Run[]): Run[] {
  const known = runs.filter(({ test }) => test.runner);
  if (known.length === 0) return runs.slice(0, 1);
  // Browser tests are slow and need more of the machine, so they count only where there are no others.
  const quick = known.filter(({ test }) => String(test.runner) !== 'playwright');
  const chosen = groupBy(quick.length > 0 ? quick : known, ({ test }) => `${test.runner} ${test.dir}`).flatMap(
    (group) => {
      // One run of the whole suite stands for the runs of its parts, and for those with other options.
      const whole = group.find(({ test }) => test.command !== undefined && selectionOf(test) === '');
      return whole ? [whole] : firstOfEach(group, ({ test }) => selectionOf(test));
    },
  );
  return runs.filter((run) => chosen.includes(run)).slice(0, MAX_SUITES);
}

/** The words of the command that look like paths: the files, packages or config that it picks. */
export function selectionOf({ command = '' }: TestCall): string {
  const isPath = (word: string): boolean =>
    /^['"]?[\w./*]/.test(word) && /\/|\.[a-z]+['"]?$|^(tests?|spec|src)$/.test(word);
  const [, ...args] = command.replace(/^(\w+=\S* )*((go|cargo) test|playwright test)?/, '$3').split(' ');
  return args.filter((word) => isPath(word) && word !== './...' && !word.includes('=')).join(' ');
}

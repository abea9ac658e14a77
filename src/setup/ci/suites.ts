// Which of a job's runs of tests become suites.
import { firstOfEach, groupBy } from '../../system/groups.ts';
import type { TestCall } from './test-calls.ts';

/** Options by which a run picks some of the tests, or another set of them. */
const PICKS =
  /^(-[kmtgp]|-run|--(project|selectProjects|grep|testNamePattern|testPathPatterns?|package|test|lib|doc|bin))(=|$)/;
const PATH = /^['"]?((?!-)[^=]*(\/|\.[a-z]+['"]?$)[^=]*|\.|tests?|spec|src)$/;
/** These runners take any plain word right after their name as a folder, or as a part of the files' names. */
const FIRST_FILTER = /(^| )(vitest( run)?|jest|mocha|ava|pytest) (?!(run|watch)$)\w[\w-]*$/;
const NAMES_TOOLCHAIN = /\bcargo \+/;

/** In the job's order. */
export function chooseTests<Run extends { test: TestCall }>(runs: Run[]): Run[] {
  const known = runs.filter(({ test }) => test.runner);
  if (known.length === 0) return runs.slice(0, 1);
  // Browser tests are slow and need more of the machine, so they count only where there are no others.
  const quick = known.filter(({ test }) => test.runner !== 'playwright');
  const groups = groupBy(quick.length > 0 ? quick : known, ({ test }) => `${test.runner} ${test.dir}`);
  const chosen = groups.flatMap((group) => {
    // One run of the whole suite stands for the runs of its parts, and for those with other options.
    const wholes = group.filter(({ test }) => test.command !== undefined && selectionOf(test) === '');
    const usual = wholes.filter(({ test }) => !NAMES_TOOLCHAIN.test(test.command ?? ''));
    // cargo leaves out the tests of a feature that is off.
    const whole = usual.find(({ test }) => test.command?.includes(' --all-features')) ?? usual[0] ?? wholes[0];
    return whole ? [whole] : firstOfEach(group, ({ test }) => selectionOf(test));
  });
  return runs.filter((run) => chosen.includes(run));
}

/** The words of the command that pick what it runs: files, packages, a config, a filter. Empty for the whole suite. */
export function selectionOf({ command = '' }: TestCall): string {
  const [program, ...args] = command
    .replace(/^(\w+=\S* )*(go |cargo (\+\S+ )?|playwright |python3 -m )?/, '')
    .split(' ');
  const isFilter = (at: number): boolean => FIRST_FILTER.test([program, ...args.slice(0, at + 1)].join(' '));
  const picks = (word: string, at: number): boolean =>
    PATH.test(word) || isFilter(at) || PICKS.test(word) || PICKS.test(args[at - 1] ?? '');
  return args.filter((word, at) => picks(word, at) && word !== './...').join(' ');
}

// What a hunt tried, and so what it could have missed.

import { formatDuration } from '../config/duration.ts';
import { isPlain } from '../report/condition.ts';
import { listAll, plural } from '../report/text.ts';
import type { Variations } from '../runners/tests.ts';
import { type Variation, variationsIn } from './schedule.ts';
import type { SuiteSearch } from './suite-search.ts';

const CHANCE_OF_A_MISS = 0.05;

const NAMES: Record<Variation, string> = {
  reversed: 'in reversed order',
  shuffled: 'in shuffled order',
  cpuLoad: 'under CPU load',
  timeZone: 'in another time zone',
  hashSeed: 'with a chosen hash seed',
};

/** The lowest rate, in percent, at which a test fails at least once in this many runs, 19 times out of 20. */
function lowestRateSeen(runs: number): number {
  return Math.ceil(100 * (1 - CHANCE_OF_A_MISS ** (1 / runs)));
}

export function coverageNotes({ done, testsAlone, variations }: SuiteSearch, ms: number): string[] {
  const counts = Object.entries(NAMES).map(([name, words]) => ({
    words,
    runs: done.filter((condition) => variationsIn(condition).includes(name as Variation)).length,
  }));
  const tried = [{ words: 'as usual', runs: done.filter(isPlain).length }, ...counts].filter(({ runs }) => runs > 0);
  const alone = testsAlone.of > 0 ? ` ${testsAlone.ran} of its ${plural(testsAlone.of, 'test')} also ran alone.` : '';
  const hasLoad = done.some(({ cpuLoad }) => cpuLoad);
  return [
    `In ${formatDuration(ms)}, the suite ran ${plural(done.length, 'time')}: ${listAll(tried.map(({ words, runs }) => `${runs} ${words}`))}. A run may vary several things.${alone}${hasLoad ? '' : ' No run was made under CPU load.'}`,
    `A test that fails less than ${lowestRateSeen(done.length)}% of the time could have been missed, and so could one that fails only now and then in one condition. A longer hunt finds rarer failures.`,
    ...[...variations].flatMap(([suite, varies]) => {
      const fixed = notVaried(varies);
      return fixed.length > 0 ? `In the suite "${suite}", Leash cannot vary ${listAll(fixed)}.` : [];
    }),
  ];
}

function notVaried({ reversed, shuffled, timeZone }: Variations): string[] {
  const moved = `${reversed} ${shuffled}`;
  const fixed = [
    !moved.includes('files') && 'the order of the files',
    !moved.includes('tests') && 'the order of the tests in a file',
    !timeZone && 'the time zone',
  ];
  return fixed.filter((words) => words !== false);
}

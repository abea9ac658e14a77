import type { Rate } from '../report/rate.ts';

/**
 * The chance that at least this many of all the failures would fall on the patched runs if the patch made no
 * difference: Fisher's exact test, one-sided.
 */
export function chanceIfAlike(patched: Rate, base: Rate): number {
  const failed = patched.failed + base.failed;
  let ways = 0;
  for (let count = patched.failed; count <= failed; count++) {
    ways += choose(patched.runs, count) * choose(base.runs, failed - count);
  }
  return ways / choose(patched.runs + base.runs, failed);
}

function choose(from: number, count: number): number {
  if (count > from) return 0;
  let ways = 1;
  for (let taken = 1; taken <= count; taken++) ways = (ways * (from - count + taken)) / taken;
  return ways;
}

// How a flake is run in its proof, and how long that takes.
import { newSeed } from '../hunt/conditions.ts';
import type { Reproduction, Setting } from '../hunt/reproduction.ts';
import type { FoundTarget } from '../loop/step-kind.ts';
import { describeCondition, isPlain } from '../report/condition.ts';
import type { Rate } from '../report/rate.ts';
import type { TestCase } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';

/** A target that has been made to fail. */
export interface Flake extends FoundTarget {
  reproduction: Reproduction;
  /** The tests after which it also fails, besides the polluter of `reproduction`. */
  otherPolluters: TestCase[];
}

export function flakeAmong(targets: readonly FoundTarget[]): Flake {
  const flake = targets.find((target): target is Flake => 'reproduction' in target);
  if (!flake) throw new LeashError('A flaky test has to be reproduced before it can be repaired.');
  return flake;
}

/**
 * One seed that always fails proves little: any patch that disturbs the order may happen to pass with it. So a proof
 * takes new seeds for each pair of runs. The exception is an order that puts a known polluter first.
 */
export function needsNewSeeds(setting: Setting): boolean {
  return setting.condition.hashSeed !== undefined || needsNewOrder(setting);
}

function needsNewOrder({ condition, polluter }: Setting): boolean {
  return typeof condition.order === 'object' && !polluter;
}

export function withNewSeeds(setting: Setting, random: () => number): Setting {
  const condition = { ...setting.condition };
  if (condition.hashSeed !== undefined) condition.hashSeed = newSeed(random);
  if (needsNewOrder(setting)) condition.order = { seed: newSeed(random) };
  return { ...setting, condition };
}

/** Enough in about 19 tries of 20: the mean, and two standard deviations. */
export function runsToSee(failures: number, { failed, runs }: Rate): number {
  // What has not failed yet is taken to fail in its next run.
  const rate = failed > 0 ? failed / runs : 1 / (runs + 1);
  return Math.ceil((failures + 2 * Math.sqrt(failures * (1 - rate))) / rate);
}

/** Words to follow "run", such as `after "logs in" in reversed order`. */
export function describeSetting({ scope, polluter, condition }: Setting): string {
  const withWhat = {
    alone: 'alone',
    file: 'with its file',
    suite: 'with the whole suite',
    after: `after ${JSON.stringify(polluter?.name)}`,
  }[scope];
  return isPlain(condition) ? withWhat : `${withWhat} ${describeCondition(condition)}`;
}

/** The same for all the runs of a proof, whose seeds may differ. */
export function describeProof(setting: Setting): string {
  if (!needsNewSeeds(setting)) return describeSetting(setting);
  const { order, hashSeed, ...fixed } = setting.condition;
  const isShuffled = needsNewOrder(setting);
  const seeds = [isShuffled && 'shuffled order', hashSeed !== undefined && 'hash seed'].filter(Boolean).join(' and ');
  const condition = isShuffled ? fixed : { ...fixed, order };
  return `${describeSetting({ ...setting, condition })}, with a new ${seeds} for each pair of runs`;
}

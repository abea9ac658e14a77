// The condition of each run of the suite. Order, time zone and hash seed cost nothing, so they are varied together. CPU
// load makes a run slow, so it comes seldom, and by itself.
import type { Condition } from '../report/condition.ts';
import type { Variations } from '../runners/tests.ts';
import { newSeed, partsOf, timeZoneFor } from './conditions.ts';

export type Variation = keyof Variations | 'cpuLoad';

const CYCLE = ['shuffled', 'load', 'shuffled', 'plain', 'shuffled', 'shuffled'] as const;

export function variationsIn(condition: Condition): Variation[] {
  return partsOf(condition).map(({ order, ...other }) => {
    if (order) return order === 'reversed' ? 'reversed' : 'shuffled';
    return Object.keys(other)[0] as Variation;
  });
}

export class Schedule {
  private readonly usable: Set<Variation>;
  private readonly queue: Condition[];
  private turn = 0;
  private zones = 0;

  constructor(
    suites: readonly Variations[],
    private readonly random: () => number,
  ) {
    const all = ['reversed', 'shuffled', 'timeZone', 'hashSeed'] as const;
    const possible = all.filter((name) => suites.some((suite) => suite[name] && suite[name] !== 'nothing'));
    this.usable = new Set([...possible, 'cpuLoad']);
    // Of any two tests, this runs the other first.
    this.queue = [this.withOtherZoneAndSeed('reversed')];
  }

  next(): Condition {
    const condition = this.queue.shift() ?? this.nextInCycle();
    return Object.assign({}, ...partsOf(condition).filter((part) => this.allows(part)));
  }

  /**
   * For a condition in which the suite hung or gave no result. If it has several parts, each comes next by itself, after
   * an ordinary run as the control. If it has one, that is not tried again.
   */
  avoid(condition: Condition): void {
    const [only, ...others] = variationsIn(condition);
    if (others.length > 0) this.queue.unshift({}, ...partsOf(condition));
    else if (only) this.usable.delete(only);
  }

  private allows(part: Condition): boolean {
    return variationsIn(part).every((name) => this.usable.has(name));
  }

  private nextInCycle(): Condition {
    const kind = CYCLE[this.turn++ % CYCLE.length];
    if (kind === 'shuffled') return this.withOtherZoneAndSeed({ seed: newSeed(this.random) });
    return kind === 'load' ? { cpuLoad: true } : {};
  }

  private withOtherZoneAndSeed(order: Condition['order']): Condition {
    return { order, timeZone: timeZoneFor(this.zones++), hashSeed: newSeed(this.random) };
  }
}

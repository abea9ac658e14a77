import type { HasTime } from './commit-runs.ts';

/** Time that several tests' experiments divide among them. What one leaves goes to the rest. */
export class SharedTime {
  private readonly end: number;

  constructor(
    ms: number,
    private readonly suiteMs: number,
    private readonly now: () => number = Date.now,
  ) {
    this.end = now() + ms;
  }

  get leftMs(): number {
    return this.end - this.now();
  }

  /** For the next of `waiting` tests. */
  share(waiting: number): HasTime {
    const end = this.now() + this.leftMs / waiting;
    // A run that has begun is finished, and so is its pair.
    return ({ run }) => this.now() + (run === 'in-suite' ? 2 * this.suiteMs : 0) < end;
  }
}

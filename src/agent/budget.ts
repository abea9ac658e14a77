/** Tracks spend against a limit. Every reservation also counts against the outer budget. */
export class Budget {
  settledUsd = 0;
  private readonly reservations = new Set<{ usd: number }>();

  constructor(
    private readonly limit: number,
    private readonly outer?: Budget,
  ) {}

  /** With every open reservation at its full amount. */
  spentUsd(): number {
    return [...this.reservations].reduce((sum, { usd }) => sum + usd, this.settledUsd);
  }

  leftUsd(): number {
    return Math.min(this.limit - this.spentUsd(), this.outer?.leftUsd() ?? Infinity);
  }

  /** Reserves `usd` until the returned function is called with the real cost, which counts even if it is higher. */
  reserve(usd: number): (costUsd: number) => void {
    const reservation = { usd };
    const settleOuter = this.outer?.reserve(usd);
    this.reservations.add(reservation);
    return (costUsd) => {
      this.reservations.delete(reservation);
      this.settledUsd += costUsd;
      settleOuter?.(costUsd);
    };
  }
}

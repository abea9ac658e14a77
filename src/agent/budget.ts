/** Money under a limit. Whatever is held here is held against the outer budget too. */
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

  /** Holds `usd` until the returned function is told the real cost, which counts even if it is higher. */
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

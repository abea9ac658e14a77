import type { PriceEntry } from '../config/schema.ts';
import type { Environment } from '../system/workspace.ts';
import { ALIASES, type ModelPrice, PRICES } from './price-table.ts';

export interface Tokens {
  input: number;
  output: number;
  cacheWrite: number;
  cacheWriteHour: number;
  cacheRead: number;
}

/** Dollars for a million tokens. */
type Rates = Record<keyof Tokens, number>;

/** The built-in prices overridden by those in the config. */
export class PriceList {
  private readonly entries: Map<string, ModelPrice>;

  constructor(
    overrides: Readonly<Record<string, PriceEntry>>,
    private readonly env: Environment,
  ) {
    const entries = [...Object.entries(PRICES), ...Object.entries(overrides)];
    this.entries = new Map(entries.map(([model, entry]) => [this.canonical(model), entry]));
  }

  knows(model: string): boolean {
    return this.entries.has(this.canonical(model));
  }

  /** The rates for a request with this much input. An unknown model gets the highest of each. */
  private rates(model: string, inputTokens: number): Rates {
    const entry = this.entries.get(this.canonical(model));
    const candidates = (entry ? [entry] : [...this.entries.values()]).map((each) => ratesOf(each, inputTokens));
    const highest = (kind: keyof Rates): number => Math.max(...candidates.map((rates) => rates[kind]));
    return {
      input: highest('input'),
      output: highest('output'),
      cacheWrite: highest('cacheWrite'),
      cacheWriteHour: highest('cacheWriteHour'),
      cacheRead: highest('cacheRead'),
    };
  }

  usd(model: string, tokens: Tokens): number {
    const rates = this.rates(model, totalInputTokens(tokens));
    const kinds = Object.keys(rates) as (keyof Rates)[];
    return kinds.reduce((sum, kind) => sum + tokens[kind] * rates[kind], 0) / 1e6;
  }

  /** Dollars for this much input if it is all billed at the highest rate, and for each token of output. */
  worstCase(model: string, inputTokens: number, hourCache: boolean): { inputUsd: number; outputTokenUsd: number } {
    const rates = this.rates(model, inputTokens);
    const highestRate = Math.max(rates.input, rates.cacheRead, rates.cacheWrite, hourCache ? rates.cacheWriteHour : 0);
    return { inputUsd: (inputTokens * highestRate) / 1e6, outputTokenUsd: rates.output / 1e6 };
  }

  /** The id that an alias stands for, without a date or the `[1m]` that asks for a long context. */
  private canonical(model: string): string {
    const name = model.toLowerCase().replace(/\[1m\]$/, '');
    const alias = ALIASES.get(name);
    const id = alias ? this.env[`ANTHROPIC_DEFAULT_${name.toUpperCase()}_MODEL`]?.toLowerCase() || alias : name;
    return id.replace(/-\d{8}$/, '');
  }
}

export function totalInputTokens(tokens: Tokens): number {
  return tokens.input + tokens.cacheWrite + tokens.cacheWriteHour + tokens.cacheRead;
}

function ratesOf({ long, ...entry }: ModelPrice, inputTokens: number): Rates {
  const factor = long && inputTokens > long.above ? long.factor : 1;
  return {
    input: factor * entry.input,
    output: factor * entry.output,
    cacheWrite: factor * (entry['cache-write'] ?? 1.25 * entry.input),
    cacheWriteHour: factor * 2 * entry.input,
    cacheRead: factor * (entry['cache-read'] ?? 0.1 * entry.input),
  };
}

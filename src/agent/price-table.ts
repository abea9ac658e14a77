import type { PriceEntry } from '../config/schema.ts';

export type ModelPrice = PriceEntry & { long?: { above: number; factor: number } };

/**
 * Anthropic's list prices, in dollars for a million tokens. Unless stated, a cache write costs 1.25 times the input and
 * a cache read a tenth. With `long`, every rate rises once a request's input is above that many tokens.
 */
export const PRICES: Readonly<Record<string, ModelPrice>> = {
  'claude-haiku-4-5': { input: 1, output: 5 },
  'claude-haiku-5-5': { input: 0.1, output: 0.5, long: { above: 100_000, factor: 5 } },
  'claude-sonnet-4-5': { input: 3, output: 15 },
  'claude-sonnet-4-6': { input: 3, output: 15 },
  'claude-sonnet-5': { input: 2, output: 10 },
  'claude-sonnet-5-5': { input: 2, output: 10, 'cache-read': 0.1 },
  'claude-sonnet-5-6': { input: 2, output: 10, 'cache-read': 0.1 },
  'claude-opus-4-1': { input: 15, output: 75 },
  'claude-opus-4-5': { input: 5, output: 25 },
  'claude-opus-4-6': { input: 5, output: 25 },
  'claude-opus-4-7': { input: 5, output: 25 },
  'claude-opus-4-8': { input: 5, output: 25 },
  'claude-opus-5': { input: 5, output: 25 },
  'claude-opus-5-5': { input: 4, output: 20, 'cache-read': 0.2 },
  'claude-opus-5-6': { input: 4, output: 20, 'cache-read': 0.2 },
  'claude-fable-5': { input: 10, output: 50 },
  'claude-fable-5-1': { input: 10, output: 50, 'cache-read': 0.25 },
  'claude-fable-5-2': { input: 8, output: 40, 'cache-read': 0.2 },
};

export const ALIASES: ReadonlyMap<string, string> = new Map([
  ['haiku', 'claude-haiku-5-5'],
  ['sonnet', 'claude-sonnet-5-6'],
  ['opus', 'claude-opus-5-6'],
  ['fable', 'claude-fable-5-2'],
]);

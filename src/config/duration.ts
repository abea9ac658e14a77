export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = [
  { symbol: 'd', ms: DAY, spelling: /^(d|days?)$/ },
  { symbol: 'h', ms: HOUR, spelling: /^(h|hrs?|hours?)$/ },
  { symbol: 'm', ms: MINUTE, spelling: /^(m|mins?|minutes?)$/ },
  { symbol: 's', ms: SECOND, spelling: /^(s|secs?|seconds?)$/ },
] as const;

const PART = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy;

/** Milliseconds in `5m`, `1D`, `30 min`, `1h30m`, `every 2 hours` or `every day`; null for anything else. */
export function parseDuration(text: string): number | null {
  const phrase = text
    .trim()
    .toLowerCase()
    .replace(/^every\s+(?=[a-z])/, '1')
    .replace(/^every\s+/, '');
  let total = 0;
  let read = 0;
  for (const [part, amount, unit = ''] of phrase.matchAll(PART)) {
    total += Number(amount) * (UNITS.find(({ spelling }) => spelling.test(unit))?.ms ?? Number.NaN);
    read += part.length;
  }
  return read > 0 && read === phrase.length && Number.isFinite(total) ? Math.round(total) : null;
}

/** To the nearest second, as `parseDuration` reads it: `1h30m`. */
export function formatDuration(ms: number): string {
  let left = Math.round(ms / SECOND) * SECOND;
  const parts = UNITS.map((unit) => {
    const count = Math.floor(left / unit.ms);
    left -= count * unit.ms;
    return count > 0 ? `${count}${unit.symbol}` : '';
  });
  return parts.join('') || '0s';
}

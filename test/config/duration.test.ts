import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../../src/config/duration.ts';

const seeded = { seed: 5, numRuns: 300 };

test.each([
  ['90s', 90 * SECOND],
  ['30 min', 30 * MINUTE],
  ['1D', DAY],
  ['1.5h', 90 * MINUTE],
  ['1h30m', 90 * MINUTE],
  [' 1 hour 30 minutes\r\n', 90 * MINUTE],
  ['every 2 hours', 2 * HOUR],
  ['Every day', DAY],
])('reads %j', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '5', 'm', 'every', 'every PR', '-5m', '5 months', '5ms', '1,5h', '5m later', 'in 5m', '1h30'])(
  'refuses %j',
  (text) => expect(parseDuration(text)).toBeNull(),
);

test('reads back whatever it formats', () => {
  fc.assert(
    fc.property(fc.nat((400 * DAY) / SECOND), (seconds) => {
      expect(parseDuration(formatDuration(seconds * SECOND))).toBe(seconds * SECOND);
    }),
    seeded,
  );
});

test('adds up its parts, whatever their spelling, case and spacing', () => {
  const spellings = { s: SECOND, secs: SECOND, m: MINUTE, minutes: MINUTE, hr: HOUR, hours: HOUR, d: DAY, day: DAY };
  const space = fc.constantFrom('', ' ', '\t', '\u00a0');
  const part = fc.tuple(fc.nat(999), space, fc.constantFrom(...Object.entries(spellings)), space);
  const phrase = fc.tuple(fc.constantFrom('', 'every '), fc.array(part, { minLength: 1, maxLength: 4 }), fc.boolean());
  fc.assert(
    fc.property(phrase, ([lead, parts, shouted]) => {
      const text = lead + parts.map(([amount, gap, [unit], after]) => `${amount}${gap}${unit}${after}`).join('');
      const total = parts.reduce((sum, [amount, , [, ms]]) => sum + amount * ms, 0);
      expect(parseDuration(shouted ? text.toUpperCase() : text)).toBe(total);
    }),
    seeded,
  );
});

test('gives a whole, finite number or null for any text', () => {
  const scraps = fc.constantFrom('every ', '1', '9'.repeat(200), '.', '-', ' ', 'e', 'm', 'h', 'days', '\n');
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: scraps }), fc.string({ unit: 'binary' })), (text) => {
      const ms = parseDuration(text);
      expect(ms === null || (Number.isInteger(ms) && ms >= 0)).toBe(true);
    }),
    seeded,
  );
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../../src/config/duration.ts';
import { paceFrom, paceSchema, splitInterval } from '../../src/triggers/interval.ts';

describe('splitInterval', () => {
  test.each([
    ['5m check the deploy', 5 * MINUTE, 'check the deploy'],
    ['30 min /tidy src', 30 * MINUTE, '/tidy src'],
    ['every 1 hour 30 minutes check the deploy', 90 * MINUTE, 'check the deploy'],
    ['Every hour, check the deploy', HOUR, 'check the deploy'],
    ['check the deploy every 2 hours', 2 * HOUR, 'check the deploy'],
    ['check every PR, every day.', DAY, 'check every PR'],
    ['1s go', SECOND, 'go'],
    ['7m go', 7 * MINUTE, 'go'],
    ['5m 3 checks', 5 * MINUTE, '3 checks'],
    ['5m make the job poll every 2 hours', 5 * MINUTE, 'make the job poll every 2 hours'],
    ['5m', 5 * MINUTE, undefined],
    ['every 2 hours', 2 * HOUR, undefined],
    ['check every PR', undefined, 'check every PR'],
    ['cut the timeout to 5m', undefined, 'cut the timeout to 5m'],
    ['5 tests are red', undefined, '5 tests are red'],
    ['', undefined, undefined],
  ])('%j, quoted or not', (line, everyMs, prompt) => {
    expect(splitInterval(line.split(' '))).toEqual({ everyMs, prompt });
    expect(splitInterval([line])).toEqual({ everyMs, prompt });
  });

  test.each(['0m go', 'go every 0.2s'])('refuses %j', (line) => {
    expect(() => splitInterval([line])).toThrow('at least one second');
  });

  test('leaves the prompt as it was typed, with the interval at either end', () => {
    const prompt = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '"', '$', '5m', ' every ', 'é') });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 1e6 }), prompt, (seconds, middle) => {
        const expected = { everyMs: seconds * SECOND, prompt: `check ${middle} now` };
        const interval = formatDuration(expected.everyMs);
        expect(splitInterval([interval, expected.prompt])).toEqual(expected);
        expect(splitInterval([expected.prompt, 'every', interval])).toEqual(expected);
      }),
      { seed: 5 },
    );
  });
});

describe('paceFrom', () => {
  const now = new Date('2026-03-01T12:00:00Z');

  test.each([
    [{ nextDelayMinutes: 12, nextReason: 'CI is running.' }, '12:12', 'CI is running.'],
    [{ nextDelayMinutes: -3 }, '12:01', 'The agent gave no reason.'],
    [{ nextDelayMinutes: 1e308, endLoop: false }, '13:00', 'The agent gave no reason.'],
    [{}, '12:30', 'The agent gave no delay.'],
    [{ nextReason: 'x'.repeat(5000) }, '12:30', 'x'.repeat(300)],
  ])('case %#', (output, time, reason) => {
    expect(paceFrom(paceSchema.parse(output), now)).toEqual({ nextAt: `2026-03-01T${time}:00.000Z`, reason });
  });

  test('ending the loop wins over a delay', () => {
    const output = { endLoop: true, nextDelayMinutes: 5, nextReason: 'Deployed.' };
    expect(paceFrom(output, now)).toEqual({ nextAt: null, reason: 'Deployed.' });
  });
});

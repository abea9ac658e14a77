import { Cron } from 'croner';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/config/duration.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { dueTime, isOverdue, nextTime } from '../../src/triggers/schedule.ts';
import { cronLines, roundingNotes } from '../../src/triggers/ticks.ts';

const SEED = 'acme/demo';
const configOf = (on) => parseConfig({ path: 'leash.yml', text: JSON.stringify({ loops: { 'fix-tests': { on } } }) });
const loopOf = (on) => configOf(on).loops[0];
const at = (time) => new Date(`2026-${time}Z`);
const ran = (time, pace?) => ({ lastDue: at(time).toISOString(), pace });

/** The times of a cron line over some days. Clocks change on 8 and 29 March, 25 October and 1 November. */
function timesOf({ cron, timezone = 'UTC' }, from, days) {
  const times = [];
  for (const time of new Cron(cron, { timezone }).enumerate(from)) {
    if (+time >= +from + days * DAY) return times;
    times.push(+time);
  }
}

/** What admission does at each tick. */
function admit(loop, ticks, seed = SEED, line?) {
  let record: { lastDue: string } | undefined;
  return ticks
    .toSorted((a, b) => a - b)
    .flatMap((tick) => {
      const due = dueTime(loop, record, new Date(tick), seed, line);
      if (!due) return [];
      record = { lastDue: due.toISOString() };
      return [{ tick, due: +due }];
    });
}

/** For each time, how late each of its deliveries is: none if it is dropped, two if it is doubled. */
const deliveries = (times, latest) =>
  fc.array(fc.array(fc.nat(latest), { maxLength: 2 }), { minLength: times.length, maxLength: times.length });
const deliver = (times, delays) => times.flatMap((time, index) => delays[index].map((delay) => time + delay));
const firstDeliveries = (times, delays) =>
  times.flatMap((time, index) => (delays[index].length > 0 ? [time + Math.min(...delays[index])] : []));

describe('60 days of late, dropped and doubled ticks', () => {
  test.each([
    [{ every: '1d' }, '03-01', 8 * HOUR],
    [{ every: '1d', timezone: 'Europe/Berlin' }, '03-01', 8 * HOUR],
    [{ every: '1d', timezone: 'America/New_York' }, '10-01', 8 * HOUR],
    [{ every: '6h', timezone: 'Europe/Berlin' }, '10-01', 179 * MINUTE],
    [{ every: '1h' }, '03-01', 29 * MINUTE],
    [{ cron: '30 2 * * *', timezone: 'Europe/Berlin' }, '03-01', 20 * HOUR],
    [{ cron: '30 1 * * *', timezone: 'America/New_York' }, '10-01', 20 * HOUR],
    [{ cron: '17 5 * * 1-5' }, '03-01', 23 * HOUR],
  ])('%j from %s: one run for each tick that arrives', (on, from, latest) => {
    const loop = loopOf(on);
    const times = timesOf(cronLines(configOf(on), SEED)[0], at(`${from}T00:00`), 60);
    fc.assert(
      fc.property(deliveries(times, latest), (delays) => {
        const runs = admit(loop, deliver(times, delays));
        expect(runs.map(({ tick }) => tick)).toEqual(firstDeliveries(times, delays));
      }),
      { seed: 5, numRuns: times.length > 100 ? 2 : 8 },
    );
  });

  test('a hand-written daily line at any time of day gives the default loop one run a day', () => {
    const [loop] = parseConfig({ path: 'leash.yml', text: '' }).loops;
    const days = timesOf({ cron: '0 0 * * *', timezone: 'Europe/Berlin' }, at('03-01T00:00'), 60);
    fc.assert(
      fc.property(fc.nat(DAY), fc.string(), deliveries(days, 5 * HOUR), (timeOfDay, seed, delays) => {
        const times = days.map((day) => day + timeOfDay);
        const runs = admit(loop, deliver(times, delays), seed);
        expect(runs.map(({ tick }) => tick)).toEqual(firstDeliveries(times, delays));
      }),
      { seed: 5, numRuns: 100 },
    );
  });

  test('no pattern of ticks makes a loop run more often than its interval allows', () => {
    const loop = loopOf({ every: '1d' });
    fc.assert(
      fc.property(fc.array(fc.nat(30 * HOUR), { minLength: 120, maxLength: 120 }), (gaps) => {
        let time = +at('03-01T00:00');
        const ticks = gaps.map((gap) => {
          time += gap;
          return time;
        });
        const runs = admit(loop, ticks);
        for (const [index, { tick }] of runs.entries()) {
          expect(tick - runs[0].tick).toBeGreaterThanOrEqual((index - 0.75) * DAY);
        }
      }),
      { seed: 5, numRuns: 30 },
    );
  });

  test.each([
    ['1d', '7 * * * *', DAY],
    ['3d', '7 12 * * *', 3 * DAY],
    ['7d', '7 12 * * *', 7 * DAY],
  ])('every %s keeps its pace when the workflow ticks on %j', (every, cron, gap) => {
    const runs = admit(loopOf({ every }), timesOf({ cron }, at('03-01T12:00'), 60), SEED, cron);
    expect(new Set(runs.slice(1).map(({ tick }, index) => tick - runs[index].tick))).toEqual(new Set([gap]));
  });
});

describe('dueTime', () => {
  test.each([
    ['on the dot', '17 5 * * *', '03-09T05:17', '03-10T05:17', '03-10T05:17'],
    ['just before', '17 5 * * *', '03-09T05:17', '03-10T05:16:59.999', null],
    ['the latest of many misses', '17 5 * * *', '02-01T05:17', '03-10T04:00', '03-09T05:17'],
    ['the latest of two lines', ['17 5 * * *', '0 9 * * 2'], '03-09T05:17', '03-10T10:00', '03-10T09:00'],
    ['a miss within seven days', '0 6 1 * *', '02-01T06:00', '03-08T05:00', '03-01T06:00'],
    ['an older miss', '0 6 1 * *', '02-01T06:00', '03-08T07:00', null],
    ['no record', '17 5 * * *', null, '03-10T08:00', '03-10T05:17'],
    ['a clock that went back', '17 5 * * *', '03-10T05:17', '03-09T06:00', null],
  ])('cron: %s', (_, cron, last, now, due) => {
    expect(dueTime(loopOf({ cron }), last ? ran(last) : undefined, at(now), SEED)).toEqual(due && at(due));
  });

  test.each([{ every: '5m' }, { every: '1d' }, { cron: '*/5 * * * *' }])('%j catches up once after an outage', (on) => {
    const ticks = [at('01-01T12:00'), at('03-01T12:00'), at('03-01T12:00:20'), at('03-01T12:00:40')].map(Number);
    expect(admit(loopOf(on), ticks).map(({ tick }) => tick)).toEqual(ticks.slice(0, 2));
  });

  test('a loop with no clock is never due', () => {
    const ask = [loopOf({ comment: 'loop-fix' }), ran('01-01T00:00'), at('03-10T12:00'), SEED] as const;
    expect([dueTime(...ask), nextTime(...ask), isOverdue(...ask)]).toEqual([null, null, false]);
  });

  test('a tick that is no cron line counts as unknown', () => {
    expect(dueTime(loopOf({ every: '1d' }), undefined, at('03-10T20:00'), SEED, 'nightly')).toEqual(at('03-10T20:00'));
  });
});

describe('a self-paced loop', () => {
  const loop = loopOf({ every: 'auto' });
  const ticks = timesOf(cronLines(configOf({ every: 'auto' }), SEED)[0], at('03-10T12:00'), 1);
  const pace = (time) => ({ nextAt: time && at(time).toISOString(), reason: 'Waiting for CI.' });

  test.each([
    ['the delay that the agent picked', pace('03-10T12:50'), '03-10T12:50'],
    ['half an hour, if it picked none', undefined, '03-10T12:30'],
    ['half an hour, if its pick is used up', pace('03-10T11:55'), '03-10T12:30'],
  ])('runs at the first tick after %s', (_, picked, earliest) => {
    const record = ran('03-10T12:00', picked);
    const expected = ticks.find((tick) => tick >= +at(earliest));
    expect(ticks.find((tick) => dueTime(loop, record, new Date(tick), SEED))).toBe(expected);
    expect(nextTime(loop, record, at('03-10T12:05'), SEED)).toEqual(new Date(expected));
  });

  test('starts at once, and stays ended', () => {
    expect(dueTime(loop, undefined, at('03-10T12:00'), SEED)).toEqual(at('03-10T12:00'));
    const ask = [loop, ran('03-10T12:00', pace(null)), at('04-10T12:00'), SEED] as const;
    expect([dueTime(...ask), nextTime(...ask), isOverdue(...ask)]).toEqual([null, null, false]);
  });
});

describe('nextTime and isQuiet', () => {
  test.each([
    [{ cron: '0 9 * * 1-5', timezone: 'America/New_York' }, '03-06T14:00', '03-09T13:00'],
    [{ every: '3d' }, '03-06T14:00', '03-09T14:00'],
  ])('%j', (on, last, next) => {
    const loop = loopOf(on);
    expect(nextTime(loop, ran(last), at('03-07T00:00'), SEED)).toEqual(at(next));
    const quietAfter = (hours) => isOverdue(loop, ran(last), new Date(+at(next) + hours * HOUR), SEED);
    expect([-1, 5, 7, 2000].map(quietAfter)).toEqual([false, false, true, true]);
    expect(isOverdue(loop, undefined, at(next), SEED)).toBe(false);
  });

  test("a new or overdue loop's next run is its next tick", () => {
    const now = at('03-10T12:00');
    const [tick] = timesOf(cronLines(configOf({ every: '1d' }), SEED)[0], now, 1);
    expect(nextTime(loopOf({ every: '1d' }), undefined, now, SEED)).toEqual(new Date(tick));
    expect(nextTime(loopOf({ every: '1d' }), ran('01-01T00:00'), now, SEED)).toEqual(new Date(tick));
  });
});

describe('cronLines', () => {
  test('ticks evenly, never on the hour, for any interval and repository', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 30 * 60 }), fc.string(), (minutes, seed) => {
        const [{ cron }] = cronLines(configOf({ every: `${minutes}m` }), seed);
        const times = new Cron(cron, { utcOffset: 0 }).nextRuns(26, at('03-01T00:00'));
        const gaps = new Set(times.slice(1).map((time, index) => (time - times[index]) / MINUTE));
        expect(gaps.size).toBe(1);
        expect([...gaps][0] / Math.max(minutes, 5)).toSatisfy((ratio) => ratio >= 2 / 3 && ratio <= 4 / 3);
        expect(times.map((time) => time.getUTCMinutes())).not.toContain(0);
      }),
      { seed: 5 },
    );
  });

  test('jitter stays the same for a repository and loop, and spreads over both', () => {
    const text = 'loops: { fix-tests: { on: { every: 1d } }, upgrade: { on: { every: 1d } } }';
    const config = parseConfig({ path: 'leash.yml', text });
    expect(cronLines(config, SEED)).toMatchInlineSnapshot(`
      [
        {
          "cron": "13 6 * * *",
        },
        {
          "cron": "1 6 * * *",
        },
      ]
    `);
    const lines = Array.from({ length: 100 }, (_, index) => cronLines(config, `acme/${index}`)[0].cron);
    expect(new Set(lines).size).toBeGreaterThan(60);
  });

  test.each([
    ['17 5 * JAN MON-WED', '17 5 * JAN MON-WED'],
    ['*/2 9 * * *', '0,6,12,18,24,30,36,42,48,54 9 * * *'],
    ['1,58 * * * *', '1 * * * *'],
    ['0 6 L 3 *', '0 6 * 3 *'],
    ['0 6 * * 1#2', '0 6 * * *'],
    ['0 6 * * 7', '0 6 * * *'],
    ['0 6 * * FRI-SUN', '0 6 * * *'],
  ])('%j ticks on %j, once', (cron, line) => {
    expect(cronLines(configOf({ cron: [cron, cron], timezone: 'Asia/Tokyo' }), SEED)).toEqual([
      { cron: line, timezone: 'Asia/Tokyo' },
    ]);
  });
});

test.each([
  [{ every: '30s' }, 'fix-tests runs every 5m, not 30s: GitHub ticks at most every 5 minutes.'],
  [{ every: '7m' }, 'fix-tests runs every 6m, not 7m: cron has no such step.'],
  [{ every: '90m' }, 'fix-tests runs every 2h, not 1h30m: cron has no such step.'],
  [{ every: '30h' }, 'fix-tests runs every 1d, not 1d6h: cron has no such step.'],
  [{ cron: '1-3 * * * *' }, 'fix-tests runs on "1 * * * *", not "1-3 * * * *": GitHub ticks at most every 5 minutes.'],
  [{ every: '3d' }, undefined],
  [{ every: 'auto' }, undefined],
  [{ cron: '*/5 * L * *' }, undefined],
])('rounding %j', (on, note) => expect(roundingNotes(configOf(on))).toEqual(note ? [note] : []));

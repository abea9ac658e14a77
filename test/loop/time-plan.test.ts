import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/config/duration.ts';
import { adviceOnTime, canEverProve, planTime } from '../../src/loop/time-plan.ts';

const took = (setUpMs: number, suiteMs: number) => ({ setUpMs, suiteMs, commandMs: 0 });
const at = (now: number, timeMs: number) => ({ now, timeMs, deadline: timeMs });
const SLOW = took(6 * SECOND, 19 * SECOND);

test('the gate is left what its set-up and suite take, whatever share of the time that is', () => {
  const leftFor = (timings) => 60 * MINUTE - planTime(timings, at(15 * MINUTE, 60 * MINUTE)).fixerDeadline;
  expect(leftFor(took(0, SECOND))).toBeLessThan(3 * MINUTE);
  expect(leftFor(took(3 * MINUTE, 15 * MINUTE))).toBeGreaterThan(20 * MINUTE);
});

test('if the proof has to wait for the next run, the fixer gets the rest of this one, unless that is too little', () => {
  expect(planTime(SLOW, at(30 * SECOND, MINUTE))).toEqual({ fixerDeadline: 58 * SECOND, leavesRoomForGate: false });
  expect(planTime(SLOW, at(56 * SECOND, MINUTE))).toBeNull();
});

test('a limit in which no run could prove a patch is recognised, and the advised one has room for everything', () => {
  expect([canEverProve(SLOW, 30 * SECOND), canEverProve(SLOW, MINUTE)]).toEqual([false, true]);
  const [, minutes] = /`time: (\d+)m`/.exec(adviceOnTime(SLOW, 28 * SECOND));
  expect(planTime(SLOW, at(28 * SECOND, Number(minutes) * MINUTE))).toMatchObject({ leavesRoomForGate: true });
});

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/config/duration.ts';
import { createReport } from '../../src/report/report.ts';
import { systemClock } from '../../src/triggers/clock.ts';
import { paceFrom } from '../../src/triggers/interval.ts';
import { LIFETIME, repeat } from '../../src/triggers/repeat.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';

const START = Date.parse('2026-03-28T12:00:00Z');
const clean = (spentUsd = 0) => ({ report: createReport('clean', 'Nothing to do.', { spentUsd }) });
const failed = { report: createReport('error', 'The key was refused.') };
const stopped = (stop, spentUsd) => ({ report: createReport('stopped', 'Stopped.', { steps: [{ stop }], spentUsd }) });

/** A loop on a fake clock, whose watch command prints and exits when the test says so. Times count from the start. */
function rig() {
  let elapsed = 0;
  let events = [];
  const pass = async (ms) => {
    elapsed += ms;
    const due = events.filter(({ time }) => time <= elapsed);
    events = events.filter((event) => !due.includes(event));
    for (const { action } of due) await action();
  };
  const stop = new AbortController();
  const clock = { now: () => new Date(START + elapsed), sleep: pass };
  const watch = { print: null, exit: null, killed: false };
  const workspace = {
    run: ({ onLine, signal }) =>
      new Promise((resolve) => {
        watch.print = (line, stream = 'stdout') => onLine(line, stream);
        watch.exit = (code, output = '') => resolve({ code, output, timedOut: false });
        signal.addEventListener('abort', () => {
          watch.killed = true;
          watch.exit(null);
        });
      }),
  };
  const runs = [];
  const notes = [];
  const start = (wake, run, options = {}) =>
    repeat({
      wake,
      clock,
      workspace,
      totalUsd: 10,
      expiresAt: new Date(START + LIFETIME),
      signal: stop.signal,
      progress: { phase() {}, note: (text) => notes.push(text) },
      async runOnce(usdLeft, wokenBy) {
        runs.push({ time: elapsed, usdLeft, wokenBy });
        return run(runs.length);
      },
      ...options,
    });
  const at = (time, action) => events.push({ time, action });
  return { start, at, pass, clock, stop, watch, runs, notes, minutes: () => runs.map(({ time }) => time / MINUTE) };
}

describe('on a clock', () => {
  test('announces its limits, runs at once, and hands each run what is left of the budget', async () => {
    const { start, runs, notes, minutes } = rig();
    const ending = await start({ everyMs: 7 * MINUTE }, (run) => clean(run < 3 ? 4 : 2));
    expect(notes[0]).toBe(
      'This loop runs every 7m, spends at most $10.00 in all, and expires in 7d (2026-04-04 12:00 UTC). It ends with this terminal.',
    );
    expect(minutes()).toEqual([0, 7, 14]);
    expect(runs.map(({ usdLeft }) => usdLeft)).toEqual([10, 6, 2]);
    expect(ending).toMatchObject({ why: 'budget', runs: 3, spentUsd: 10, last: { spentUsd: 2 } });
  });

  test('catches up once after a long run', async () => {
    const { start, pass, minutes } = rig();
    await start({ everyMs: 5 * MINUTE }, (run) => pass(run === 1 ? 23 * MINUTE : MINUTE).then(() => clean(2.5)));
    expect(minutes()).toEqual([0, 23, 28, 33]);
  });

  test('catches up once, within a minute, after the machine was suspended', async () => {
    const { start, at, pass, minutes } = rig();
    at(MINUTE, () => pass(10 * HOUR));
    await start({ everyMs: HOUR }, () => clean(4));
    expect(minutes()).toEqual([0, 601, 661]);
  });

  test('starts nothing on waking after its expiry', async () => {
    const { start, at, pass } = rig();
    at(MINUTE, () => pass(8 * DAY));
    expect(await start({ everyMs: HOUR }, () => clean())).toMatchObject({ why: 'expired', runs: 1 });
  });

  test('follows cron through a change of the clocks, until it expires', async () => {
    const { start, minutes } = rig();
    const ending = await start({ cron: ['0 14 * * *'], timezone: 'Europe/Berlin' }, () => clean());
    expect(minutes().map((minute) => minute / 60)).toEqual([1, 24, 48, 72, 96, 120, 144]);
    expect(ending.why).toBe('expired');
  });

  test('lets the agent pick each delay and end the loop', async () => {
    const { start, clock, minutes, notes } = rig();
    const picks = [{ nextDelayMinutes: 3, nextReason: 'CI is running.' }, null, { endLoop: true, nextReason: 'Live.' }];
    const pace = (run) => (picks[run - 1] ? paceFrom(picks[run - 1], clock.now()) : undefined);
    const ending = await start('self-paced', (run) => ({ ...clean(), pace: pace(run) }));
    expect(minutes()).toEqual([0, 3, 33]);
    expect(notes.slice(1, 3)).toEqual(['CI is running.', 'Next run in 3m.']);
    expect(ending).toMatchObject({ why: 'agent', reason: 'The agent ended the loop. Live.' });
  });

  test.each([
    ['three errors in a row', [failed, failed, clean(), failed, failed, failed], 'errors', 'The key was refused.'],
    ['a run that somebody stopped', [clean(), stopped('cancelled', 1)], 'cancelled', 'stopped'],
    ['a remainder that buys nothing', [stopped('spend', 9.9), stopped('spend', 0)], 'budget', 'Too little'],
  ])('ends after %s', async (_, results, why, reason) => {
    const ending = await rig().start({ everyMs: MINUTE }, (run) => results[run - 1] ?? clean(10));
    expect(ending).toMatchObject({ why, runs: results.length, reason: expect.stringContaining(reason) });
  });

  test('ends at a run that leaves no report, keeping the total so far', async () => {
    const run = (count) => (count === 1 ? clean(1) : Promise.reject(new Error('The disk is full.')));
    const ending = await rig().start({ everyMs: MINUTE }, run);
    expect(ending).toMatchObject({ why: 'errors', reason: 'The disk is full.', spentUsd: 1 });
  });

  test('an abort ends a real wait', async () => {
    const { start, stop } = rig();
    const run = () => {
      setImmediate(() => stop.abort());
      return clean(1);
    };
    const ending = await start({ everyMs: DAY }, run, {
      clock: systemClock,
      expiresAt: new Date(Date.now() + LIFETIME),
    });
    expect(ending).toMatchObject({ why: 'cancelled', runs: 1, spentUsd: 1 });
  });
});

describe('watching a command', () => {
  const wake = { watch: 'tail -f app.log' };

  test('merges a burst, and all that comes during a run, into one run each', async () => {
    const { start, at, pass, watch, runs } = rig();
    const lines = { 5: 'a', 6: 'b', 7: 'c', 20: 'd', 50: 'e', 200: ' ', 300: 'last' };
    for (const [second, line] of Object.entries(lines)) at(Number(second) * SECOND, () => watch.print(line));
    at(SECOND, () => watch.print('Watching.', 'stderr'));
    at(300 * SECOND, () => watch.exit(3, 'last\nno such file\n'));
    const ending = await start(wake, () => pass(MINUTE).then(() => clean()));
    expect(runs.map(({ wokenBy }) => wokenBy)).toEqual(['a\nb\nc', 'd\ne', 'last']);
    expect(ending).toMatchObject({ why: 'watch-ended', reason: 'The watch command exited with code 3: no such file' });
  });

  test('a flood still wakes the loop, with a bounded text, and the command ends with the loop', async () => {
    const { start, at, watch, runs } = rig();
    for (let line = 1; line <= 3000; line++) at(line * 10, () => watch.print(`${line} ${'x'.repeat(9000)}`));
    await start(wake, () => clean(10));
    expect(runs).toMatchObject([{ time: 10 * SECOND }]);
    expect(runs[0].wokenBy).toMatch(/^\(earlier lines left out: 900\)\n901 x.*\n1000 x+…$/s);
    expect(runs[0].wokenBy.length).toBeLessThan(51_000);
    expect(watch.killed).toBe(true);
  });

  test('silence costs nothing, until the loop expires', async () => {
    const ending = await rig().start(wake, () => clean(), { expiresAt: new Date(START + HOUR) });
    expect(ending).toMatchObject({ why: 'expired', runs: 0 });
  });

  test("hands over a real command's output as text, and ends the command", async () => {
    const machine = useMachine();
    const workspace = await (await useSupervisor(machine)).workspace(machine.folder('project'), 'people');
    const { start, runs } = rig();
    const options = { workspace, clock: systemClock, expiresAt: new Date(Date.now() + LIFETIME) };
    const ending = await start(
      { watch: "echo $$ > pid; echo '$(touch made)'; exec tail -f /dev/null" },
      () => clean(10),
      options,
    );
    expect(runs.map(({ wokenBy }) => wokenBy)).toEqual(['$(touch made)']);
    expect(existsSync(join(workspace.dir, 'made'))).toBe(false);
    expect(ending.why).toBe('budget');
    expect(() => process.kill(Number(readFileSync(join(workspace.dir, 'pid'), 'utf8')), 0)).toThrow('ESRCH');
  });
});

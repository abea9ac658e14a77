// Scheduled ticks of the Action. Time passes by moving the stored schedule into the past.
import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/config/duration.ts';
import { useWorld } from '../support/fixtures.ts';
import { done } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const CRON = '7-59/15 * * * *';
const tick = (world: World) => world.action(world.repo.events.schedule(CRON));
const ago = (ms: number) => new Date(Date.now() - ms).toISOString();
const runs = (world: World) => world.state()?.history.map(({ loop }) => loop);

test('what is due comes from state: doubled ticks run once, idle ones write nothing, missed ones catch up once', async () => {
  const yearly = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  const loop = (on) => `{ on: ${on}, if: 'false', steps: [{ prompt: Look. }] }`;
  const world = await useWorld({
    files: {
      '.github/workflows/leash.yml': 'on: workflow_dispatch\n',
      ...config(`loops: { daily: ${loop('{ every: 1d }')}, yearly: ${loop(`{ cron: "${yearly}" }`)} }`),
    },
  });
  const { repo, github } = world;
  const ticks = await Promise.all([1, 2].map(() => world.startAction(repo.events.schedule(CRON)).ended));
  expect([ticks.map(({ exitCode }) => exitCode), runs(world)]).toEqual([[0, 0], ['daily']]);

  const [state, requests] = [repo.sha('refs/leash/state'), github.requests.length];
  expect((await tick(world)).log).toContain('No loop is due.');
  expect(repo.sha('refs/leash/state')).toBe(state);
  expect(github.requests.slice(requests).filter(({ line }) => line.includes('/api/'))).toEqual([]);

  world.editState((stored) => Object.assign(stored.schedules[0], { lastDue: ago(5 * DAY) }));
  repo.settings.workflowState = 'disabled_inactivity';
  expect(await world.leash(['status'])).toMatchObject({
    warnings: [expect.stringContaining('60 idle days'), expect.stringContaining('daily has gone quiet')],
    schedules: [{ quiet: true }, { quiet: false, nextAt: expect.stringMatching(/-01T00:00:00/) }],
  });

  await tick(world);
  await tick(world);
  expect([runs(world), world.model.requests]).toEqual([['daily', 'daily'], []]);
});

test('a self-paced loop runs at the first tick after the delay that its agent picked, until the agent ends it', async () => {
  const world = await useWorld({
    files: config('loops: { deploy: { on: { every: auto }, steps: [{ prompt: Check the deploy. }] } }'),
    script: fixer(
      [done('Still rolling out.', { nextDelayMinutes: 45, nextReason: 'A rollout takes a while.' })],
      [done('It is live.', { endLoop: true, nextReason: 'The deploy is over.' })],
    ),
  });
  await tick(world);
  await tick(world);
  expect(runs(world)).toHaveLength(1);
  const [schedule] = (await world.leash(['status'])).schedules;
  expect(schedule.reason).toBe('A rollout takes a while.');
  expect(Date.parse(schedule.nextAt) - Date.parse(world.state().schedules[0].lastDue)).toBeGreaterThan(45 * MINUTE);

  world.editState(({ schedules: [stored] }) =>
    Object.assign(stored, { lastDue: ago(50 * MINUTE), pace: { ...stored.pace, nextAt: ago(5 * MINUTE) } }),
  );
  await tick(world);
  world.editState((stored) => Object.assign(stored.schedules[0], { lastDue: ago(DAY) }));
  await tick(world);
  expect(runs(world)).toHaveLength(2);
  expect(world.state()?.schedules[0]?.pace).toEqual({ nextAt: null, reason: 'The deploy is over.' });
});

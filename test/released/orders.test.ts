// The App and the Action are upgraded at different times, so each must work with the other's release.
import { beforeAll, describe, expect, test } from 'vitest';
import { replies } from '../action/rig.ts';
import { createWorldInProcess } from '../support/in-process/world.ts';
import { done } from '../support/model.ts';
import type { World } from '../support/world.ts';
import { expectKept } from './expect-kept.ts';
import { routeLine } from './interface.ts';
import { RELEASES, recordedInterface, restore } from './recording.ts';
import { collectDispatches, dispatchOf, ISSUE, PULL, withApp } from './scenes.ts';

describe.each(RELEASES)('with %s', (release) => {
  let world: World;
  let dispatches: Awaited<ReturnType<typeof collectDispatches>>;
  beforeAll(async () => {
    const scene = await restore(release, 'green', createWorldInProcess);
    [world, { dispatches }] = [scene.world, scene.seen];
    return world.close;
  });

  async function obey(name: string) {
    const event = dispatchOf(world, dispatches[name]);
    const { exitCode, log, outputs } = await world.action(event, event.payload.inputs);
    expect(exitCode, log).toBe(0);
    return outputs;
  }

  test("today's App keeps the routes, and dispatches the same orders", async () => {
    await withApp(world, async (url) => {
      const requests = recordedInterface(release).flatMap((line) => /^route (.+) \d+$/.exec(line)?.[1] ?? []);
      expectKept(release, /^route /, await Promise.all(requests.map((request) => routeLine(url, request))));
      // An order may gain a field, since the released Action drops those that it does not know.
      expect(await collectDispatches(world, url)).toMatchObject(dispatches);
    });
  });

  test("today's Action hands a webhook's text to the agent, and sets every output", async () => {
    world.script(() => done('There is no typo.'));
    const outputs = await obey('webhook');
    expect(outputs.outcome).toBe('clean');
    expect(world.model.requests[0].prompt).toContain('The help has a typo.');
    const set = Object.keys(outputs).map((name) => `output ${name}`);
    expectKept(release, /^output /, set);
  });

  test("today's Action checks a pull request, and answers a command on it", async () => {
    await obey('pullOpened');
    expect(world.repo.checks).toMatchObject([{ sha: world.repo.sha('feature'), conclusion: 'success' }]);
    expect(await obey('pullCommand')).toMatchObject({ outcome: 'clean' });
    expect(replies(world, PULL)).toEqual([expect.stringContaining('clean')]);
  });

  test("today's Action shows the status, stops and resumes", async () => {
    for (const name of ['status', 'stop', 'resume']) await obey(name);
    expect(replies(world, ISSUE)).toEqual([expect.stringContaining('busy'), expect.any(String), expect.any(String)]);
    expect((await world.leash(['status'])).paused).toMatchObject([{ loop: 'guide', by: 'maintainer' }]);
    expect(world.repo.issues.filter(({ title }) => title === 'Leash dashboard')).toHaveLength(1);
  });
});

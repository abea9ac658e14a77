// From a signed webhook to a pull request: the built App, the fake GitHub, and the built Action for each dispatch.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { expectInert, HOSTILE, HOSTILE_TEST } from '../action/hostile.ts';
import { comment, replies } from '../action/rig.ts';
import { appEnv } from '../support/app.ts';
import { useRealWorld } from '../support/fixtures.ts';
import type { GitHubEvent } from '../support/github/events.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { approve, bash, done, write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

/** Gives a function that delivers an event, and waits for the workflow runs that the App dispatches for it. */
async function serve(world: World) {
  const { github, repo } = world;
  await world.leash(['init', '--app', '--action', 'acme/leash@v1']);
  world.push({ '.github/leash.yml': null });
  github.app.permissions = parse(readFileSync('app.yml', 'utf8')).default_permissions;

  const app = world.start(['serve'], { env: { ...appEnv(github), ANTHROPIC_API_KEY: undefined } });
  onTestFinished(async () => {
    app.kill();
    await app;
  });
  for await (const line of createInterface(app.stdout)) {
    const { msg, url } = JSON.parse(line);
    github.app.webhookUrl = `${url}/api/github/webhooks`;
    if (msg === 'Listening') break;
  }
  app.stdout.resume();

  return async (event: GitHubEvent) => {
    const runs: ReturnType<World['action']>[] = [];
    github.onDispatch = (dispatch) => runs.push(world.action(repo.events.workflowDispatch(dispatch), dispatch.inputs));
    expect((await github.app.deliver(event)).status).toBe(200);
    return Promise.all(runs);
  };
}

test('a signed /loop-fix on an issue ends in one pull request and one reply, though both the App and the Action hear it', async () => {
  const fixes = fixer([
    bash(`: <<'END'\n${HOSTILE}\nEND`),
    write('src/add.js', FIXES.add),
    done(HOSTILE + MADE_UP_KEY),
  ]);
  const world = await useRealWorld({
    files: { ...maths('add'), ...HOSTILE_TEST },
    script: (request) => (request.role === 'verifier' ? approve(HOSTILE) : fixes(request)),
  });
  const { repo } = world;
  const deliver = await serve(world);
  const head = repo.sha('main');
  const { number } = repo.openIssue({ title: 'Sums are wrong' });
  const event = comment(world, number, '/loop-fix');

  const runs = await deliver(event);
  expect(runs).toMatchObject([{ exitCode: 0, outputs: { outcome: 'proposed' } }]);
  expect(await deliver(event)).toEqual([]);
  expect((await world.action(event)).outputs.reason).toBe('This event has already had its run.');

  expect(repo.pulls).toMatchObject([{ head: 'leash/fix-tests/main', base: 'main' }]);
  expect([repo.file('src/add.js', 'leash/fix-tests/main'), repo.sha('main')]).toEqual([FIXES.add, head]);
  expect(replies(world, number)).toEqual([expect.stringContaining(`${repo.url}/pull/${repo.pulls[0]?.number}`)]);
  expect(repo.reactions[0]).toMatchObject({ content: 'eyes', author: 'leash[bot]' });
  expect(world.conversations('fixer')).toBe(1);
  expect(world.model.requests[0]?.prompt).toContain('Sums are wrong');

  expectInert(runs[0].log, [runs[0].summary, repo.pulls[0].body, ...replies(world, number)]);
  expect(repo.pulls[0].title + repo.git('log', '-1', 'leash/fix-tests/main')).not.toMatch(/@victim|#77/);
});

import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/config/duration.ts';
import { WORKFLOW } from '../support/app.ts';
import { rateLimit } from '../support/github/faults.ts';
import { useApp } from './rig.ts';

const DISPATCH = /dispatches$/;

test("a command becomes one dispatch of the default branch's workflow, however often it is delivered", async () => {
  const { github, repo, pull, orders } = await useApp();
  const event = repo.events.issueComment(repo.comment(pull.number, '/loop-fix mind the cache'));
  const together = await Promise.all([github.app.deliver(event), github.app.deliver(event)]);
  const later = await github.app.deliver(event);
  expect([...together, later].map(({ status }) => status)).toEqual([200, 200, 200]);
  expect(repo.dispatches).toMatchObject([{ ref: 'trunk' }]);
  expect(orders()).toMatchObject([{ request: { loop: 'fix-tests', sha: pull.headSha, guidance: 'mind the cache' } }]);
  expect(repo.reactions).toMatchObject([{ content: 'eyes', author: 'leash[bot]' }]);
});

test('events of no interest, from bots or from forks are acknowledged with no API request', async () => {
  const { github, repo, say } = await useApp();
  const deliveries = [
    await say('Looks good.'),
    await say('/loop-fix', 'helper[bot]'),
    await github.app.deliver({ name: 'ping', payload: {} }),
    await github.app.deliver(repo.events.workflowRun({ conclusion: 'success' })),
    await github.app.deliver(repo.events.pullRequest(repo.openPull({ head: 'patch', fork: true }).number)),
  ];
  expect(deliveries.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
  expect(github.requests).toEqual([]);
});

describe('what cannot run is explained on the pull request', () => {
  const workflow = (text: string) => ({ '.github/workflows/leash.yml': text });

  test.each([
    ['no workflow', {}, 'has no workflow `.github/workflows/leash.yml`'],
    ['a workflow without the input', workflow('on: workflow_dispatch'), 'take the input `order`'],
  ])('%s, as a failed delivery that is not asked for again', async (_name, files, reason) => {
    const { github, say, redeliver, replies } = await useApp({ files });
    expect(await say('/loop-fix')).toMatchObject({ status: 422 });
    await redeliver();
    expect(github.app.deliveries).toHaveLength(1);
    expect(replies()).toEqual([expect.stringContaining(reason)]);
  });

  test('a broken config, once for all pushes, with its text inert', async () => {
    const { github, repo, pull, replies } = await useApp({ config: '"@everyone <img>": 1' });
    await github.app.deliver(repo.events.pullRequest(pull.number));
    await github.app.deliver(repo.events.pullRequest(pull.number, 'synchronize'));
    expect(replies()).toEqual([expect.stringContaining('.github/leash.yml:1')]);
    expect(replies()[0]).not.toMatch(/@everyone|<img>/);
    expect(repo.dispatches).toEqual([]);
  });

  test('in one comment, even if the reply to its POST is lost', async () => {
    const { github, say, replies } = await useApp();
    github.fail(/^POST .*comments$/, { after: true });
    await say('/loop-fxi');
    expect(replies()).toEqual([expect.stringContaining('Did you mean')]);
  });
});

describe('a failed delivery', () => {
  test('is what a failed dispatch gives, and the poll has it sent again, once', async () => {
    const { github, say, redeliver, orders } = await useApp();
    github.fail(DISPATCH);
    expect(await say('/loop-fix')).toMatchObject({ status: 503 });
    expect(github.writes().filter((line) => DISPATCH.test(line))).toHaveLength(1);
    for (let round = 0; round < 3; round++) await redeliver();
    expect(github.app.deliveries.map(({ status }) => status)).toEqual([503, 200]);
    expect(orders()).toHaveLength(1);
  });

  test('whose dispatch did land is repeated under the same key, for the workflow to drop', async () => {
    const { github, say, redeliver, orders } = await useApp();
    github.fail(DISPATCH, { after: true });
    await say('/loop-fix');
    await redeliver();
    const [first, second] = orders();
    expect(first).toMatchObject({ request: { key: expect.stringMatching(/^comment:/) } });
    expect(second).toEqual(first);
  });

  test('does not repeat the loops that it did start', async () => {
    const config = 'loops: { upgrade: { on: { comment: go } }, feedback: { on: { comment: go } } }';
    const { github, say, redeliver, orders } = await useApp({ config });
    github.onDispatch = () => {
      github.onDispatch = () => {};
      github.fail(DISPATCH);
    };
    expect(await say('/go')).toMatchObject({ status: 503 });
    await redeliver();
    expect(orders()).toMatchObject([{ request: { loop: 'upgrade' } }, { request: { loop: 'feedback' } }]);
  });

  test('is found on a later page, unless it is too old or of no interest', async () => {
    const { github, repo, pull, say, redeliver, orders } = await useApp();
    const { webhookUrl } = github.app;
    github.app.webhookUrl = `${webhookUrl}/wrong`;
    (await say('/loop-fix stale')).deliveredAt = new Date(Date.now() - 4 * DAY);
    await say('/loop-fix fresh');
    await github.app.deliver(repo.events.pullRequest(pull.number, 'labeled'));
    github.app.webhookUrl = webhookUrl;
    for (let count = 0; count < 100; count++) await github.app.deliver({ name: 'ping', payload: {} });
    await redeliver();
    expect(github.app.deliveries.filter(({ redelivery }) => redelivery)).toHaveLength(1);
    expect(orders()).toMatchObject([{ request: { guidance: 'fresh' } }]);
  });

  test('is tried at doubling intervals, and outlasts a poll that fails', async () => {
    const { github, say, redeliver } = await useApp();
    github.fail(DISPATCH, { times: 99 });
    github.fail(/attempts$/);
    await say('/loop-fix');
    const attempts = [];
    for (let round = 0; round < 9; round++)
      attempts.push(await redeliver().then(() => github.app.deliveries.length - 1));
    expect(attempts).toEqual([0, 1, 2, 2, 3, 3, 3, 3, 4]);
  });
});

test.each(['primary', 'secondary'] as const)(
  "nothing is sent until GitHub's %s rate limit has passed",
  async (kind) => {
    const { github, clock, say, redeliver, orders } = await useApp();
    github.fail(/permission$/, rateLimit(kind, 3600));
    expect(await say('/loop-fix')).toMatchObject({ status: 503 });
    const sent = github.requests.length;
    clock.now += 59 * MINUTE;
    expect(await say('/loop-status')).toMatchObject({ status: 503 });
    expect(github.requests).toHaveLength(sent);
    clock.now += 10 * MINUTE;
    await redeliver();
    expect(
      orders()
        .map(({ kind }) => kind)
        .sort(),
    ).toEqual(['run', 'status']);
  },
);

test('commands are limited per repository, with one answer; strangers use none of it, and a stop passes', async () => {
  const { github, clock, say, orders, replies } = await useApp();
  for (let count = 0; count < 25; count++) await say('/loop-status', 'stranger');
  expect(github.requests.filter(({ line }) => line.endsWith('/permission'))).toHaveLength(1);
  for (let count = 0; count < 23; count++) await say('/loop-status');
  expect(orders()).toHaveLength(20);
  expect(replies()).toEqual([expect.stringContaining('20 commands a minute')]);

  const other = github.createRepository({ name: 'acme/other', files: WORKFLOW });
  await github.app.deliver(other.events.issueComment(other.comment(other.openIssue().number, '/loop-fix')));
  expect(other.dispatches).toHaveLength(1);
  await say('/loop-stop');
  clock.now += MINUTE;
  await say('/loop-resume');
  expect(orders().slice(20)).toMatchObject([{ kind: 'stop' }, { kind: 'resume' }]);
});

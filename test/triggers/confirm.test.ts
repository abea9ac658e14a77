import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/github/connect.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { ordersFor, type Receiver } from '../../src/triggers/confirm.ts';
import type { GitHubEvent } from '../../src/triggers/events.ts';
import { startGitHub } from '../support/github/server.ts';

const SPENDING =
  'loops: { triage: { on: { pull-request: true } }, babysit: { on: { pull-request: true, review: true } } }';
const BROKEN = 'limts: {}';

async function setUp(name: Receiver['name'], text = '') {
  const fake = await startGitHub({ root: '' });
  onTestFinished(() => fake.close());
  const repo = fake.createRepository({ public: true });
  const pull = repo.openPull({ head: 'feature' });
  const github = connect({
    env: {},
    token: fake.tokens.actions,
    apiUrl: fake.apiUrl,
    owner: repo.owner,
    repo: repo.name,
  });
  const hear = (event: GitHubEvent) =>
    ordersFor(event, { name, github, config: async () => parseConfig({ path: 'leash.yml', text }) });
  const say = (body: string, number = pull.number, author?: string) =>
    hear(repo.events.issueComment(repo.comment(number, body, author)));
  return { fake, repo, pull, hear, say };
}

const declined = (reason: string) => ({ orders: [{ kind: 'decline', reason: expect.stringContaining(reason) }] });

describe.each(['action', 'app'] as const)('in the %s', (receiver) => {
  test("a writer's command gets a reaction, and the head as it is now", async () => {
    const { repo, pull, say } = await setUp(receiver);
    const pullRequest = { number: pull.number, baseBranch: 'main', baseSha: pull.baseSha, fromFork: false };
    expect(await say('/loop-fix')).toMatchObject({
      orders: [{ kind: 'run', request: { loop: 'fix-tests', branch: 'feature', sha: pull.headSha, pullRequest } }],
    });
    expect(repo.reactions).toMatchObject([{ content: 'eyes' }]);
  });

  test('only write access counts, and the others get no reply or reaction', async () => {
    const { fake, repo, pull, say, hear } = await setUp(receiver, SPENDING);
    for (const role of ['triage', 'read', 'none'] as const) {
      repo.setPermission('visitor', role);
      expect(await say('/loop-stop', pull.number, 'visitor')).toEqual({
        ignored: 'visitor does not have write access.',
      });
    }
    const review = repo.review(pull.number, { author: 'visitor' });
    expect(await hear(repo.events.pullRequestReview(review))).toHaveProperty('ignored');
    expect(fake.writes()).toEqual([]);
    for (const role of ['admin', 'maintain', 'write'] as const) {
      repo.setPermission('visitor', role);
      expect(await say('/loop-stop', pull.number, 'visitor')).toMatchObject({ orders: [{ kind: 'stop' }] });
    }
  });

  test("a stranger's pull request between the repository's own branches starts nothing that spends", async () => {
    const { repo, pull, hear } = await setUp(receiver, SPENDING);
    const opened = (sender: string) => hear(repo.events.pullRequest(pull.number, 'opened', sender));
    expect(await opened('stranger')).toMatchObject({ orders: [{ request: { loop: 'triage' } }] });
    expect(await opened('maintainer')).toMatchObject({ orders: [{}, { request: { loop: 'babysit' } }] });
  });

  test('a run on a fork or a closed pull request is declined, but a stop there works', async () => {
    const { repo, pull, say } = await setUp(receiver);
    const fork = repo.openPull({ head: 'patch', fork: true });
    expect(await say('/loop-fix', fork.number)).toMatchObject(declined('comes from a fork'));
    expect(await say('/loop-triage', fork.number)).toMatchObject(declined('comes from a fork'));
    expect(await say('/loop-stop', fork.number)).toMatchObject({ orders: [{ kind: 'stop' }] });
    repo.close(pull.number);
    expect(await say('/loop-fix')).toMatchObject(declined('is closed'));
  });

  test('a broken config is explained to a command, and does not block a stop', async () => {
    const { say } = await setUp(receiver, BROKEN);
    expect(await say('/loop-fix')).toMatchObject(declined('leash.yml:1: limts is not a known key'));
    expect(await say('/loop-stop')).toMatchObject({ orders: [{ kind: 'stop' }] });
  });
});

test('an error of the permission endpoint denies: the Action says why, and the App fails the delivery', async () => {
  const [action, app] = [await setUp('action'), await setUp('app')];
  for (const { fake } of [action, app]) fake.fail(/permission$/, { status: 401, message: 'Bad credentials' });
  expect(await action.say('/loop-fix')).toEqual({
    ignored: expect.stringContaining('Could not check whether maintainer'),
  });
  await expect(app.say('/loop-fix')).rejects.toThrow('Could not check whether maintainer');
  expect([...action.fake.writes(), ...app.fake.writes()]).toEqual([]);
});

test('in the Action, an error after a command was accepted is its answer', async () => {
  const { fake, say } = await setUp('action');
  fake.fail(/pulls\/1$/, { status: 403 });
  expect(await say('/loop-fix')).toMatchObject(declined('Could not read pull request #1'));
});

test('a command goes on if its reaction fails', async () => {
  const { fake, say } = await setUp('action');
  fake.fail(/reactions$/);
  expect(await say('/loop-fix')).toMatchObject({ orders: [{ kind: 'run' }] });
});

test("a fork's pull request is triaged by the Action and never by the App, with no request from either", async () => {
  const opened = async (receiver: Receiver['name']) => {
    const { fake, repo, hear } = await setUp(receiver, SPENDING);
    const routing = await hear(repo.events.pullRequest(repo.openPull({ head: 'patch', fork: true }).number));
    expect(fake.requests).toEqual([]);
    return routing;
  };
  expect(await opened('action')).toMatchObject({
    orders: [{ request: { loop: 'triage', pullRequest: { fromFork: true } } }],
  });
  expect(await opened('app')).toEqual({ ignored: expect.stringContaining('fork') });
});

test("a broken config fails the Action's job on a pull request", async () => {
  const { repo, pull, hear } = await setUp('action', BROKEN);
  await expect(hear(repo.events.pullRequest(pull.number))).rejects.toThrow('limts is not a known key');
});

test('the Fix button fixes the commit that it was shown for, or nothing', async () => {
  const { repo, pull, hear } = await setUp('app');
  const check = {
    id: 7,
    name: 'Leash',
    sha: pull.headSha,
    conclusion: 'failure',
    title: '',
    summary: '',
    annotations: [],
  };
  const press = (identifier: string, sender?: string) =>
    repo.events.requestedAction({ ...check, actions: [{ label: 'Fix', description: '', identifier }] }, sender);
  const pressed = press('fix');
  expect(await hear(pressed)).toMatchObject({
    orders: [{ request: { loop: 'fix-tests', key: 'button:7', sha: check.sha, replyTo: pull.number, retry: true } }],
  });
  expect(await hear(press('other'))).toHaveProperty('ignored');
  expect(await hear(press('fix', 'reader'))).toHaveProperty('ignored');
  repo.storage.branches().set('feature', 'f'.repeat(40));
  expect(await hear(pressed)).toMatchObject(declined('earlier commit'));
});

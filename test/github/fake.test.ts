// The parts of the fake that the client's tests do not reach, and that other tests rely on to refuse.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createNodeMiddleware, Probot, ProbotOctokit } from 'probot';
import { expect, onTestFinished, test } from 'vitest';
import { publishCheck } from '../../src/github/checks.ts';
import { upsertComment } from '../../src/github/comments.ts';
import { retryOptions } from '../../src/github/retry-options.ts';
import { gitIn } from '../../src/system/git.ts';
import { useGitRig, useRig } from './rig.ts';

test('git over HTTP checks the token, the branch and workflow files', async () => {
  const { machine, fake, repo, dir } = await useGitRig({ protectedBranches: ['main'] });
  const git = async (token: string | null, command: string, ...args: string[]) => {
    const url = token ? repo.cloneUrl.replace('//', `//x-access-token:${token}@`) : repo.cloneUrl;
    const flags = command === 'push' ? ['--porcelain'] : [];
    const { ok, stdout, stderr } = await gitIn(dir, machine.env).attempt([command, ...flags, url, ...args]);
    return ok ? 'ok' : stdout || stderr;
  };
  const { actions, readOnly, maintainer } = fake.tokens;

  expect(await git(null, 'fetch', 'main')).toContain('could not read Username');
  expect(await git(fake.token({ expiresAt: 0 }), 'fetch', 'main')).toContain('Authentication failed');
  expect(await git(readOnly, 'push', 'fix:other')).toContain('Permission to acme/demo.git denied');
  expect(await git(actions, 'push', 'fix:main')).toContain('[remote rejected] (protected branch hook declined)');

  const { number } = repo.openPull({ head: 'fix' });
  const sha = machine.commit(dir, { '.github/workflows/ci.yml': 'on: push' });
  expect(await git(actions, 'push', 'fix')).toContain('`.github/workflows/ci.yml` without `workflows` permission');
  expect(await git(maintainer, 'push', 'fix')).toBe('ok');
  expect(await git(actions, 'push', 'fix:refs/leash/state')).toBe('ok');

  repo.settings.public = true;
  expect(await git(null, 'fetch', `refs/pull/${number}/head`)).toBe('ok');
  expect(machine.git(dir, 'rev-parse', 'FETCH_HEAD')).toBe(sha);
});

test('a request outside GitHub’s description is refused and remembered', async () => {
  const { github, fake } = await useRig();
  const { octokit, owner, repo } = github;
  await expect(octokit.request(`POST /repos/${owner}/${repo}/pulls`, { head: 7, base: 'main' })).rejects.toThrow();
  await expect(octokit.rest.pulls.list({ owner, repo, label: 'x' })).rejects.toThrow();
  expect(fake.violations.splice(0)).toEqual([
    'POST /repos/acme/demo/pulls: request/head must be string',
    'GET /repos/acme/demo/pulls: unknown query label',
  ]);
});

test('Probot takes signed events, answers through the client, and has a failed delivery sent again', async () => {
  const { fake, repo, github } = await useRig();
  const { app } = fake;
  const probot = new Probot({
    appId: app.id,
    privateKey: app.privateKey,
    secret: app.webhookSecret,
    baseUrl: fake.apiUrl,
    logLevel: 'fatal',
    Octokit: ProbotOctokit.defaults((options: object) => ({ ...options, ...retryOptions({}) })),
  });
  const heard: string[] = [];
  const middleware = await createNodeMiddleware(
    (robot) => {
      robot.onAny(({ name }) => void heard.push(name));
      robot.on('issue_comment.created', async (context) => {
        const { octokit, payload } = context;
        const { owner, repo } = context.repo();
        await upsertComment({ octokit, owner, repo }, payload.issue.number, { key: 'reply', body: 'Heard' });
      });
    },
    { probot },
  );
  const server = createServer(middleware).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  app.webhookUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/github/webhooks`;

  const { number, headSha } = repo.openPull({ head: 'feature' });
  const button = { label: 'Fix', description: 'Fix it', identifier: 'fix' };
  await publishCheck(github, { name: 'Leash', sha: headSha, conclusion: 'failure', title: 'Red', summary: '', button });
  fake.fail(/^POST .*comments$/, { status: 403 });
  const events = [
    repo.events.issueComment(repo.comment(number, '/loop-fix')),
    repo.events.pullRequest(number),
    repo.events.pullRequestReview(repo.review(number)),
    repo.events.workflowRun(),
    repo.events.repositoryDispatch('deploy-failed'),
    ...repo.checks.map((check) => repo.events.requestedAction(check)),
  ];
  for (const event of events) await app.deliver(event);
  expect(heard).toEqual(events.map(({ name }) => name));

  const asApp = await probot.auth();
  const listed = await asApp.paginate('GET /app/hook/deliveries', { per_page: 4 });
  expect(listed.map(({ status_code }) => status_code)).toEqual([200, 200, 200, 200, 200, 403]);
  await asApp.rest.apps.redeliverWebhookDelivery({ delivery_id: Number(listed[5]?.id) });
  await app.settled();
  expect(app.deliveries.at(-1)).toMatchObject({ guid: listed[5]?.guid, redelivery: true, status: 200 });
  expect(repo.comments.map(({ author }) => author)).toEqual(['maintainer', 'leash[bot]']);
});

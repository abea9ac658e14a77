import { describe, expect, test } from 'vitest';
import {
  closePullRequest,
  createPullRequest,
  findPullRequest,
  getPullRequest,
  listPullRequests,
  updatePullRequest,
} from '../../src/github/pulls.ts';
import { listUnresolvedThreads, replyInThread } from '../../src/github/threads.ts';
import { useGitRig, useRig } from './rig.ts';

const FIX = { head: 'fix', base: 'main', title: 'Fix the cart', body: 'It adds tax now.' };
const ACTIONS = { login: 'github-actions[bot]', bot: true };

describe('opening a pull request', () => {
  test('creates it once, and then finds it', async () => {
    const { github, repo } = await useGitRig();
    const pullRequest = {
      number: 1,
      url: `${repo.url}/pull/1`,
      state: 'open',
      draft: false,
      labels: [],
      title: FIX.title,
      body: FIX.body,
      author: ACTIONS,
      head: { branch: 'fix', sha: repo.sha('fix') },
      base: { branch: 'main', sha: repo.sha('main') },
      fromFork: false,
    };
    expect(await createPullRequest(github, FIX)).toEqual({ kind: 'created', pullRequest });
    expect(await createPullRequest(github, { ...FIX, title: 'Again' })).toEqual({ kind: 'existing', pullRequest });
  });

  test.each([
    { after: true, posts: 1 },
    { after: false, posts: 2 },
  ])('after a 502, looks before it tries again: %o', async ({ after, posts }) => {
    const { github, fake, repo } = await useGitRig();
    fake.fail(/^POST .*pulls$/, { after });
    expect(await createPullRequest(github, FIX)).toMatchObject({ kind: 'created', pullRequest: { number: 1 } });
    expect(fake.writes()).toHaveLength(posts);
    expect(repo.pulls).toHaveLength(1);
  });

  test('names the setting that stops Actions, which does not stop a user', async () => {
    const { github, as, fake } = await useGitRig({ actionsMayOpenPulls: false });
    const reason = expect.stringContaining('Allow GitHub Actions to create and approve pull requests');
    expect(await createPullRequest(github, FIX)).toEqual({ kind: 'refused', reason });
    expect(await createPullRequest(as(fake.tokens.maintainer), FIX)).toMatchObject({ kind: 'created' });
  });

  test('passes on every other refusal with its cause', async () => {
    const { github, as, fake } = await useGitRig();
    await expect(createPullRequest(github, { ...FIX, head: 'gone' })).rejects.toThrow(/422.*"field":"head"/);
    await expect(createPullRequest(github, { ...FIX, head: 'main', base: 'fix' })).rejects.toThrow(
      'No commits between',
    );
    await expect(createPullRequest(as(fake.tokens.readOnly), FIX)).rejects.toMatchObject({
      name: 'LeashError',
      status: 403,
      message:
        'Could not open a pull request from fix: GitHub answered 403 (Resource not accessible by integration). ' +
        'Give the token the permission `pull-requests: write`.',
    });
  });
});

describe('an existing pull request', () => {
  test.each([
    { squash: false, parents: 2 },
    { squash: true, parents: 1 },
  ])('follows its branch until it is merged: %o', async ({ squash, parents }) => {
    const { github, machine, repo, dir } = await useGitRig();
    const { number } = repo.openPull({ head: 'fix' });
    const sha = machine.commit(dir, { 'b.txt': 'new\n' });
    repo.push(dir, 'fix');
    expect((await getPullRequest(github, number)).head.sha).toBe(sha);
    expect(repo.sha(`refs/pull/${number}/head`)).toBe(sha);

    repo.merge(number, { squash, deleteBranch: true });
    expect(await findPullRequest(github, 'fix')).toMatchObject({ number, state: 'merged', head: { sha } });
    expect(repo.file('b.txt')).toBe('new\n');
    expect(repo.git('log', '-1', '--format=%p', 'main').split(' ')).toHaveLength(parents);
  });

  test('from a fork is known as one, and is not taken for a branch of the same name', async () => {
    const { github, machine, repo, dir } = await useGitRig();
    const sha = machine.commit(dir, { 'b.txt': 'theirs\n' });
    const { number } = repo.openPull({ head: 'fix', fork: dir });
    expect(await getPullRequest(github, number)).toMatchObject({ fromFork: true, head: { sha } });
    expect(await findPullRequest(github, 'fix')).toBeNull();
  });

  test('is found by its branch: the open one, or else the newest', async () => {
    const { github, repo } = await useRig();
    repo.close(repo.openPull({ head: 'leash/fix' }).number);
    const second = repo.openPull({ head: 'leash/fix' });
    repo.close(second.number);
    expect(await findPullRequest(github, 'leash/fix')).toMatchObject({ number: second.number, state: 'closed' });
    repo.pull(1).state = 'open';
    expect(await findPullRequest(github, 'leash/fix')).toMatchObject({ number: 1, state: 'open' });
  });

  test('is listed by label, past the first page', async () => {
    const { github, repo } = await useRig();
    for (let index = 0; index < 102; index++) repo.openPull({ head: `branch-${index}` });
    for (const number of [1, 2, 102]) repo.label(number, 'Babysit');
    repo.close(2);
    expect((await listPullRequests(github, 'babysit')).map(({ number }) => number)).toEqual([102, 1]);
  });

  test('takes new text, cut to size', async () => {
    const { github, repo } = await useRig();
    const { number } = repo.openPull({ head: 'fix' });
    const text = { title: 't'.repeat(300), body: 'line\n'.repeat(20_000) };
    const { title, body } = await updatePullRequest(github, number, text);
    expect(title).toBe(`${'t'.repeat(254)}…`);
    expect(body).toMatch(/^(line\n)+\n\(Cut to fit/);
  });

  test('is closed with one comment', async () => {
    const { github, repo } = await useRig();
    const { number } = repo.openPull({ head: 'ours' });
    await closePullRequest(github, number, 'No longer needed.');
    await closePullRequest(github, number, 'No longer needed.');
    expect(repo.comments.map(({ body }) => body)).toEqual(['<!-- leash:closed -->\nNo longer needed.']);
    expect(repo.pull(number).state).toBe('closed');
  });
});

describe('review threads', () => {
  test('lists the unresolved ones from every page, and takes a reply', async () => {
    const { github, repo } = await useRig();
    const { number } = repo.openPull({ head: 'feature' });
    const resolved = Array.from({ length: 60 }, () => ({ path: 'old.js', line: 1, body: 'Done', resolved: true }));
    repo.review(number, { threads: [...resolved, { path: 'cart.js', line: 7, body: 'Rename this.' }] });

    const [thread, ...others] = await listUnresolvedThreads(github, number);
    expect(others).toEqual([]);
    await replyInThread(github, number, thread?.id ?? 0, 'Renamed.');
    const comments = [
      { id: thread?.id, body: 'Rename this.', author: { login: 'maintainer', bot: false } },
      { body: 'Renamed.', author: ACTIONS },
    ];
    expect(await listUnresolvedThreads(github, number)).toMatchObject([{ path: 'cart.js', line: 7, comments }]);
  });

  test('gives a GraphQL refusal the status and advice of a REST one', async () => {
    const { github, as, fake } = await useRig();
    await expect(listUnresolvedThreads(github, 9)).rejects.toMatchObject({
      status: 404,
      message: expect.stringContaining('Could not resolve to a PullRequest'),
    });
    const denied = listUnresolvedThreads(as(fake.token({ permissions: {} })), 9);
    await expect(denied).rejects.toThrow('Give the token the permission `pull-requests: read`');
  });
});

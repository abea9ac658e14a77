import { describe, expect, test } from 'vitest';
import { reactWithEyes, upsertComment } from '../../src/github/comments.ts';
import { upsertDashboard } from '../../src/github/issues.ts';
import { useRig } from './rig.ts';

const MARKER = '<!-- leash:triage -->';
const saying = (body: string) => ({ key: 'triage', body });

describe('a marked comment', () => {
  test.each(['actions', 'maintainer'] as const)('is written once and then edited, with the %s token', async (token) => {
    const { as, fake, repo } = await useRig();
    const github = as(fake.tokens[token]);
    const { number } = repo.openPull({ head: 'feature' });
    for (let index = 0; index < 100; index++) repo.comment(number, 'Chatter');
    repo.comment(number, `${MARKER}\nMine now`, 'stranger');
    repo.comment(number, `> ${MARKER}`, 'echo[bot]');

    await upsertComment(github, number, saying('Red'));
    await upsertComment(github, number, saying('Green'));
    await upsertComment(github, number, saying('Green'));

    expect(repo.comments.slice(100).map(({ body }) => body)).toEqual([
      `${MARKER}\nMine now`,
      `> ${MARKER}`,
      `${MARKER}\nGreen`,
    ]);
    expect(fake.writes().map((line) => line.split(' ')[0])).toEqual(['POST', 'PATCH']);
  });

  test('is not created when only an update is wanted, and keys do not mix', async () => {
    const { github, repo } = await useRig();
    const { number } = repo.openIssue();
    await upsertComment(github, number, { key: 'triage --> 2', body: 'Other' });
    await upsertComment(github, number, { ...saying('Green'), onlyUpdate: true });
    expect(repo.comments).toMatchObject([{ body: expect.stringContaining('Other') }]);
  });

  test('is not doubled when the connection breaks after it was stored', async () => {
    const { github, fake, repo } = await useRig();
    fake.fail(/^POST .*comments$/, { status: 'drop', after: true });
    await upsertComment(github, repo.openIssue().number, saying('Red'));
    expect(repo.comments.map(({ body }) => body)).toEqual([`${MARKER}\nRed`]);
  });

  test('is cut between lines, so that a quoted mention stays quoted', async () => {
    const { github, repo } = await useRig();
    const line = '`@maintainer is part of a test name`';
    await upsertComment(github, repo.openIssue().number, saying(`${line}\n`.repeat(3000)));
    const lines = new Set(repo.comments[0]?.body.split('\n'));
    expect([...lines]).toEqual([MARKER, line, '', '(Cut to fit GitHub’s size limit.)']);
  });
});

test('a repeated reaction counts once', async () => {
  const { github, repo } = await useRig();
  const { id } = repo.comment(repo.openIssue().number, '/loop-fix');
  await reactWithEyes(github, id);
  await reactWithEyes(github, id);
  expect(repo.reactions).toEqual([{ commentId: id, author: 'github-actions[bot]', content: 'eyes' }]);
});

describe('the dashboard', () => {
  const showing = (body: string) => ({ title: 'Leash', body });

  test('is one issue, written only when it changes, even without its label', async () => {
    const { github, fake, repo } = await useRig();
    repo.openIssue({ author: 'stranger', body: '<!-- leash:dashboard -->', labels: ['leash-dashboard'] });
    await upsertDashboard(github, showing('Idle'));
    await upsertDashboard(github, showing('Idle'));
    repo.issue(2).labels = [];
    await upsertDashboard(github, showing('Busy'));
    expect(repo.issue(2).body).toBe('<!-- leash:dashboard -->\nBusy');
    expect(fake.writes()).toEqual(['POST /repos/acme/demo/issues', 'PATCH /repos/acme/demo/issues/2']);
  });

  test('stays closed once a person has closed it', async () => {
    const { github, fake, repo } = await useRig();
    await upsertDashboard(github, showing('Idle'));
    repo.close(1);
    await upsertDashboard(github, showing('Busy'));
    expect(repo.issues).toMatchObject([{ state: 'closed', body: expect.stringContaining('Idle') }]);
    expect(fake.writes()).toHaveLength(1);
  });
});

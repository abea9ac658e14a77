// The built Action, as three jobs and as steps that race.
import { expect, test } from 'vitest';
import { comment, dashboard, jobsFor, openPull, replies } from '../action/rig.ts';
import { useRealWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { BUGS, config, FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

test('/loop-fix in three jobs fixes the head that it was given for, and publish can be rerun alone', async () => {
  const world = await useRealWorld({ files: maths(), script: fixer([write('src/add.js', FIXES.add)]) });
  const { repo, github, model } = world;
  const { number, headSha } = openPull(world, { 'src/add.js': BUGS.add });
  const job = await jobsFor(world, comment(world, number, '  /Loop-Fix mind the sign\r\n'));

  expect((await job('admit')).outputs['needs-model']).toBe('true');
  expect(repo.reactions).toMatchObject([{ content: 'eyes' }]);
  expect(dashboard(world)[0]?.body).toMatch(/Live runs.*`feature`.*actions\/runs\/1\/attempts\/1.*\$5\.00/s);
  const moved = world.push({ 'README.md': 'Meanwhile.\n' });

  const before = github.requests.length;
  expect((await job('work')).exitCode).toBe(0);
  expect(github.requests.slice(before).filter(({ line, status }) => status >= 400 || /receive/.test(line))).toEqual([]);
  expect(model.requests[0]?.prompt).toContain('mind the sign');
  const paid = model.requests.length;

  github.fail(/^POST .*\/pulls$/, { status: 401, message: 'Bad credentials' });
  expect(await job('publish')).toMatchObject({ exitCode: 1, outputs: { outcome: 'error' } });
  expect(replies(world, number)).toEqual([expect.stringMatching(/Bad credentials.*Open it yourself/s)]);

  const again = await job('publish');
  const proposal = repo.pulls[1];
  expect(again).toMatchObject({
    exitCode: 0,
    outputs: { outcome: 'proposed', branch: proposal?.head, 'pull-request': `${repo.url}/pull/${proposal?.number}` },
  });
  expect(proposal).toMatchObject({ base: 'feature', body: expect.stringContaining('the commit that was tested') });
  expect([repo.sha(`${proposal?.head}^`), repo.sha('feature')]).toEqual([headSha, moved]);
  expect(replies(world, number)).toEqual([expect.stringMatching(/: proposed.*\/pull\/\d.*has moved to/s)]);

  expect(model.requests).toHaveLength(paid);
  expect(world.state()).toMatchObject({ leases: [], ledger: [{ usd: expect.closeTo(model.billedUsd(), 6) }] });
  expect(dashboard(world)).toMatchObject([
    { body: expect.stringMatching(/No run is live.*Next runs.*Spend.*Open proposals.*```mermaid\nxychart/s) },
  ]);
});

test("a writer's review, heard twice at once, guides one run that proposes onto the pull request", async () => {
  const world = await useRealWorld({
    files: config(
      'dashboard: false\nloops: { notes: { on: { review: true }, steps: [{ prompt: Act on the review. }] } }',
    ),
    script: fixer([write('notes.md', 'Shorter.\n')]),
  });
  const { repo } = world;
  const { number } = openPull(world, { 'notes.md': 'Rather long.\n' });
  const review = (author: string) => repo.events.pullRequestReview(repo.review(number, { author, body: 'Trim it.' }));
  expect((await world.action(review('reader'))).outputs.reason).toContain('does not have write access');

  const event = review('maintainer');
  const steps = await Promise.all([world.action(event), world.action(event)]);
  expect(steps.map(({ outputs }) => outputs.reason).sort()).toEqual([
    'Step step-1 passed the gate.',
    'This event has already had its run.',
  ]);
  expect(world.model.requests[0]?.prompt).toContain('Trim it.');
  expect(repo.pulls).toMatchObject([{ number }, { base: 'feature' }]);
});

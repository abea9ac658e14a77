// Paid work is never bought twice.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const BRANCH = 'leash/fix-tests/main';

test('claude-code-action#1178, create-pull-request#80: work outlasts its token, and is published once', async () => {
  const world = await useRealWorld({ files: maths('add') });
  const { github, model, repo } = world;
  const shortLived = github.token();
  world.script((request) => {
    if (request.role === 'verifier') github.expire(shortLived);
    return fixer([write('src/add.js', FIXES.add)])(request);
  });
  const run = await world.leash(['run'], { env: { GITHUB_TOKEN: shortLived } });
  expect(run).toMatchObject({
    exitCode: 2,
    notes: expect.arrayContaining([expect.stringContaining('`leash publish`')]),
  });
  expect(repo.branches()).toEqual(['main']);

  const paid = model.requests.length;
  const published = { exitCode: 0, outcome: 'proposed', pullRequest: `${repo.url}/pull/1` };
  expect(await world.leash(['publish'])).toMatchObject(published);
  const head = repo.sha(BRANCH);
  expect(await world.leash(['publish'])).toMatchObject(published);
  expect(await world.leash(['run'])).toMatchObject({ ...published, outcome: 'skipped' });
  expect([model.requests.length, repo.pulls.length, repo.sha(BRANCH)]).toEqual([paid, 1, head]);
  expect(world.state()).toMatchObject({ leases: [], ledger: [{ usd: expect.closeTo(model.billedUsd(), 9) }] });
});

import { expect, test } from 'vitest';
import { publishCheck } from '../../src/github/checks.ts';
import { connect } from '../../src/github/connect.ts';
import { useApp } from './rig.ts';

test("a triage with real failures gets one Fix button, on the App's own check, and a press starts the fix", async () => {
  const { github, repo, pull, orders, redeliver } = await useApp();
  const workflow = connect({
    env: {},
    token: github.tokens.actions,
    apiUrl: github.apiUrl,
    owner: repo.owner,
    repo: repo.name,
  });
  const check = { name: 'Leash triage', sha: pull.headSha, conclusion: 'failure', title: 'Red', summary: '' } as const;
  await publishCheck(workflow, check);
  await publishCheck(workflow, { ...check, fixable: true });
  const hear = (index: number) => github.app.deliver(repo.events.checkCompleted(repo.checks[index]));

  await hear(0);
  github.fail(/^POST .*check-runs$/, { after: true });
  expect((await hear(1)).status).toBe(503);
  await redeliver();
  await hear(2);
  expect(github.app.deliveries.map(({ status }) => status)).toEqual([200, 503, 200, 200]);
  expect(repo.checks.slice(2)).toMatchObject([
    { name: 'Leash triage: fix', author: 'leash[bot]', conclusion: 'neutral', actions: [{ label: 'Fix' }] },
  ]);

  await github.app.deliver(repo.events.requestedAction(repo.checks[2]));
  expect(orders()).toMatchObject([{ request: { loop: 'fix-tests', sha: pull.headSha, replyTo: pull.number } }]);
});

// Whose name a proposal's commits carry, and GitHub's signature on them.
import { chmodSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findAuthor } from '../../src/proposals/author.ts';
import { deliver } from '../../src/proposals/deliver.ts';
import { signCommits } from '../../src/proposals/sign.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { loopFor, planSteps } from '../../src/run/plan.ts';
import { publish } from '../../src/run/publish/publish.ts';
import { idOf } from '../support/github/views.ts';
import { FIXES } from '../support/projects.ts';
import type { World } from '../support/world.ts';
import { admissionFor, CHANGE, useAdmitted } from './admitting.ts';

const BRANCH = 'leash/fix-tests/main';
const FIX = { 'src/add.js': FIXES.add };
const ACTIONS = '41898282+github-actions[bot]@users.noreply.github.com';
const APP = `${idOf('leash[bot]')}+leash[bot]@users.noreply.github.com`;
const NOBODY = 'leash@leash.invalid';

const isSigned = ({ repo }: World, ref: string) => repo.git('cat-file', 'commit', ref).includes('\ngpgsig ');
const refsOf = ({ repo }: World) => repo.git('for-each-ref', '--format=%(refname)').split('\n');
const hostWith = async (world: World, kind: 'actions' | 'installation' | 'user') =>
  (await admissionFor({ ...world, env: { ...world.env, GITHUB_TOKEN: world.github.token({ kind }) } })).host;

test.each([
  { kind: 'actions', email: ACTIONS },
  { kind: 'installation', email: APP },
  { kind: 'user', email: NOBODY, why: "only for a workflow's token or an App's" },
  { kind: 'actions', email: ACTIONS, signsCommits: false, why: 'This GitHub server did not sign them' },
  { kind: 'actions', email: ACTIONS, fails: /git\/commits/, why: 'Could not have GitHub sign a commit' },
  { kind: 'actions', email: NOBODY, fails: /graphql/, why: 'Could not ask whose token this is' },
] as const)('a token of kind $kind commits as $email (unsigned: $why)', async ({ kind, email, why, ...fault }) => {
  const { world, ticket, changeOf, resultOf } = await useAdmitted();
  world.repo.settings.signsCommits = fault.signsCommits ?? true;
  if (fault.fails) world.github.fail(fault.fails, { status: 403 });
  const report = await publish(await hostWith(world, kind), ticket, resultOf(await changeOf(FIX)));

  expect(report.outcome).toBe('proposed');
  expect([world.repo.git('log', '-1', '--format=%ae', BRANCH), isSigned(world, BRANCH)]).toEqual([email, !why]);
  expect(report.notes).toEqual(why ? [expect.stringContaining(why)] : []);
  expect(world.repo.pull(1).body.includes('git rebase --force-rebase --gpg-sign HEAD~1')).toBe(Boolean(why));
  expect(refsOf(world)).toEqual([`refs/heads/${BRANCH}`, 'refs/heads/main', 'refs/leash/state', 'refs/pull/1/head']);
});

test('signing keeps every tree of several commits, and leaves a signed commit as it is', async () => {
  const { world, host, ticket } = await useAdmitted();
  const { machine, dir, repo } = world;
  writeFileSync(join(dir, 'logo.bin'), Buffer.from([0, 255, 254, 13, 10]));
  chmodSync(join(dir, 'src/add.js'), 0o755);
  symlinkSync('add.js', join(dir, 'src/link.js'));
  const first = machine.commit(dir, { 'src/mul.js': null }, 'Costs $& and ü\n\ngpgsig in a message');
  const second = machine.commit(dir, { 'src/mul.js/now-a-folder': 'one\r\n' });
  const author = await findAuthor(host);
  const sign = async (...shas: string[]) => {
    const commits = shas.map((sha) => ({ sha, patchId: '', change: CHANGE }));
    const signing = await signCommits(host, BRANCH, { author, head: `${shas.at(-1)}`, commits });
    return signing.commits.commits.map(({ sha }) => sha);
  };
  // As a run that died while signing leaves it.
  repo.git('update-ref', `refs/leash-unsigned/${BRANCH}`, ticket.commit);

  const signed = await sign(first, second);
  const log = (head: string) => ['log', '--format=%T %s %b', `${ticket.commit}..${head}`];
  expect(repo.git(...log(signed[1]))).toBe(machine.git(dir, ...log(second)).trimEnd());
  expect(repo.git('diff', '--summary', ticket.commit, signed[0])).toMatch(/100755.*120000.*delete/s);
  expect(signed.map((sha) => isSigned(world, sha))).toEqual([true, true]);
  const extended = await sign(signed[0], await host.repository.trees.commit(`${second}^{tree}`, [signed[0]], 'More'));
  expect([extended[0], repo.sha(`${extended[1]}^`), isSigned(world, extended[1])]).toEqual([
    signed[0],
    signed[0],
    true,
  ]);
  expect(refsOf(world).join()).not.toContain('unsigned');
});

test("a rule that requires signatures refuses a person's token with advice, and takes the workflow's", async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted();
  world.repo.settings.requiresSignatures = true;
  const result = resultOf(await changeOf(FIX));
  const refused = await publish(await hostWith(world, 'user'), ticket, result);
  expect(refused).toMatchObject({
    outcome: 'error',
    reason: expect.stringContaining('A rule requires signed commits'),
  });
  expect(await publish(host, ticket, result)).toMatchObject({ outcome: 'proposed', branch: BRANCH });
});

test('publishing again, with any token, keeps the commit, and leaves a commit of another workflow alone', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted();
  const { repo } = world;
  const result = resultOf(await changeOf(FIX));
  world.github.fail(/POST .*\/pulls$/, { status: 401 });
  expect(await publish(host, ticket, result)).toMatchObject({ outcome: 'error', branch: BRANCH });
  const head = repo.sha(BRANCH);
  for (const again of [await hostWith(world, 'installation'), host]) {
    expect(await publish(again, ticket, result)).toMatchObject({ outcome: 'proposed', notes: [] });
  }
  expect([repo.sha(BRANCH), repo.pulls.length, world.state()?.proposals.length]).toEqual([head, 1, 1]);

  const asTheSameBot = ['-c', 'user.name=github-actions[bot]', '-c', `user.email=${ACTIONS}`];
  const theirs = repo.git(...asTheSameBot, 'commit-tree', '-p', BRANCH, '-m', 'Format', `${BRANCH}^{tree}`);
  repo.git('update-ref', `refs/heads/${BRANCH}`, theirs);
  expect((await publish(host, ticket, result)).reason).toContain('taken over');
  expect([repo.sha(BRANCH), repo.pulls.length]).toEqual([theirs, 1]);
});

test('`deliver: push` signs its commit, and a second publishing pushes nothing', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted();
  world.repo.git('update-ref', 'refs/heads/feature', ticket.commit);
  const steps = planSteps(loopFor(parseConfig(ticket.trusted.config), ticket.request));
  const work = { ...resultOf(await changeOf(FIX)), steps, protect: [], secrets: [], pushesDirectly: true };
  const push = () => deliver(host, { ...ticket, targetBranch: 'feature' }, work);
  expect((await push()).error).toBeUndefined();
  const head = world.repo.sha('feature');
  expect([isSigned(world, 'feature'), world.repo.sha('feature^')]).toEqual([true, ticket.commit]);
  expect([(await push()).error, world.repo.sha('feature')]).toEqual([undefined, head]);
});

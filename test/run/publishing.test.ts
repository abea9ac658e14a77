// Publishing holds the write token, and the repository's code ran beside whatever wrote its input.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pushBranch } from '../../src/proposals/push.ts';
import { plainTarget } from '../../src/report/target.ts';
import { Handoff } from '../../src/run/handoff.ts';
import { publish } from '../../src/run/publish/publish.ts';
import type { WorkResult } from '../../src/run/ticket.ts';
import { FORMAT, LINT } from '../support/checked.ts';
import { useWorld } from '../support/fixtures.ts';
import { type Files, MADE_UP_KEY, writeFiles } from '../support/machine.ts';
import { FIXES, maths } from '../support/projects.ts';
import { admissionFor, CHANGE, useAdmitted } from './admitting.ts';

const BRANCH = 'leash/fix-tests/main';
const FIX = { 'src/add.js': FIXES.add };

test('a forged result pushes nothing, where the honest one is proposed', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted(
    'protect: [src/mul.js]\nloops: { fix-tests: { steps: { uses: fix-tests, edit-tests: [test/mul.test.js] } } }',
  );
  const honest = await changeOf(FIX);
  const other = await changeOf({ 'src/add.js': 'export const add = () => 5;\n' });
  const judged = (verdict: object) => resultOf({ ...honest, verdict: { ...honest.verdict, ...verdict } });
  const beside = async (files: Files) => resultOf(await changeOf({ ...FIX, ...files }));
  const forgeries: [WorkResult, string][] = [
    [await beside({ '.github/workflows/x.yml': 'on: push\n' }), 'x.yml is protected'],
    [await beside({ 'src/mul.js': '' }), 'src/mul.js is protected'],
    [await beside({ 'test/add.test.js': null }), 'belongs to the existing tests'],
    [await beside({ 'src/key.js': `// ${MADE_UP_KEY}\n` }), 'holds an Anthropic key'],
    [judged({ baseTree: other.verdict.tree }), 'is for another base'],
    [judged({ runId: 'another-run' }), 'no passing verdict from this run'],
    [judged({ advance: false }), 'no passing verdict from this run'],
    [resultOf({ ...honest, patch: other.patch }), 'does not give the tree that was judged'],
    [resultOf({ ...honest, change: { ...CHANGE, step: 'edit-tests' } }), 'has no step "edit-tests"'],
    [{ ...resultOf(honest), rebased: true }, 'no rebase was asked for'],
    [{ ...resultOf(honest), runId: 'another-run' }, 'left no result'],
    [{ ...resultOf(honest), commit: 'a'.repeat(40) }, 'left no result'],
  ];
  for (const [result, why] of forgeries) {
    const report = await publish(host, ticket, result);
    expect(report).toMatchObject({ outcome: 'error', branch: null, reason: expect.stringContaining(why) });
  }
  expect([world.repo.branches(), world.repo.pulls, world.state()?.saved]).toEqual([['main'], [], []]);
  expect(await publish(host, ticket, resultOf(honest))).toMatchObject({ outcome: 'proposed', branch: BRANCH });
});

test('a repair may change only the test that it names, and no other step gets that leave', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted(
    'loops: { fix-tests: { steps: [{ uses: fix-tests }, { uses: deflake }] } }',
  );
  const openTests = [{ name: 'adds', file: 'test/add.test.js' }];
  const targets = [{ kind: 'flake', id: 'adds', name: 'adds', fingerprint: '', fromEarlierStep: false, openTests }];
  const published = async (step: string, path: string) => {
    const proven = await changeOf({ [path]: `${maths()[path]}`.replace('(2, 3)', '(3, 2)') });
    return publish(host, ticket, resultOf({ ...proven, change: { ...CHANGE, step, targets } }));
  };
  expect((await published('deflake', 'test/mul.test.js')).reason).toContain('belongs to the existing tests');
  expect((await published('fix-tests', 'test/add.test.js')).reason).toContain('belongs to the existing tests');
  expect(world.repo.pulls).toEqual([]);
  expect(await published('deflake', 'test/add.test.js')).toMatchObject({ outcome: 'proposed' });
});

test("a model's patch cannot pass for a formatter's, and a formatter deletes no test", async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted(`checks: [${LINT}, ${FORMAT}]`);
  const targets = [
    { kind: 'check', id: 'leash:check:format', name: 'format', fingerprint: '', fromEarlierStep: false },
  ];
  const formatted = async (files: Files, claims = {}) => ({
    ...(await changeOf(files)),
    change: { ...CHANGE, fixCommands: ['format'], targets, iterations: 0, spentUsd: 0, ...claims },
  });
  const edit = { 'test/add.test.js': `${maths()['test/add.test.js']}`.replace('equal', 'strictEqual') };
  const forgeries: [WorkResult, string][] = [
    [resultOf(await formatted(edit, { fixCommands: undefined })), 'belongs to the existing tests'],
    [resultOf(await formatted(edit, { fixCommands: ['lint'] })), 'and cannot have'],
    [resultOf(await formatted(edit, { iterations: 1 })), 'and cannot have'],
    [resultOf(await formatted(edit, { targets: CHANGE.targets })), 'and cannot have'],
    [resultOf(await formatted({ 'test/add.test.js': null })), 'belongs to the existing tests'],
    [resultOf(await formatted({ '.github/x.yml': '' })), 'x.yml is protected'],
  ];
  for (const [result, why] of forgeries) expect((await publish(host, ticket, result)).reason).toContain(why);
  expect(world.repo.branches()).toEqual(['main']);
  await publish(host, ticket, resultOf(await formatted(edit)));
  expect(world.repo.pull(1).body).toMatch(/command changed existing tests.*test\/add.test.js/);
});

test('gh-aw#33285: the fix is committed on the commit that was tested, and no git hook runs', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted();
  const result = resultOf(await changeOf(FIX));
  world.machine.git(world.dir, 'switch', '--quiet', 'main');
  const moved = world.push({ 'src/add.js': 'export const add = (x, y) => x - y;\n' });
  const trace = join(world.machine.root, 'hook-ran');
  const hooks = ['pre-push', 'pre-commit', 'post-commit', 'post-index-change', 'reference-transaction'];
  writeFiles(world.dir, Object.fromEntries(hooks.map((name) => [`.git/hooks/${name}`, `#!/bin/sh\ntouch ${trace}\n`])));

  const report = await publish(host, ticket, result);
  expect(report.notes.join()).toContain('the commit that was tested');
  expect([world.repo.sha(`${BRANCH}^`), world.repo.sha('main')]).toEqual([ticket.commit, moved]);
  expect(existsSync(trace)).toBe(false);
  world.machine.commit(world.dir, {});
  expect(existsSync(trace)).toBe(true);
});

test("claude-code-action#319: an App's token can publish, and the pull request says how to start CI without one", async () => {
  const { world, ticket, changeOf, resultOf } = await useAdmitted();
  const GITHUB_TOKEN = world.github.token({ kind: 'installation' });
  const { host } = await admissionFor({ ...world, env: { ...world.env, GITHUB_TOKEN } });
  await publish(host, ticket, resultOf(await changeOf(FIX)));
  expect(world.repo.pull(1)).toMatchObject({ author: 'leash[bot]', body: expect.stringContaining('close and reopen') });
});

test('a fix that can be neither pushed nor finished later is saved, and counts towards parking', async () => {
  const { world, host, ticket, changeOf, resultOf } = await useAdmitted();
  world.repo.settings.protectedBranches = [BRANCH];
  const result = { ...resultOf(await changeOf(FIX)), targets: CHANGE.targets.map(plainTarget) };
  expect(await publish(host, ticket, result)).toMatchObject({ outcome: 'error', branch: null });
  expect(world.state()).toMatchObject({ attempts: [{ name: 'adds', runs: 1 }], saved: [{ runId: ticket.runId }] });
});

test('publisher#3595, renovate#9376: no push to the default branch, a protected one, or over a person', async () => {
  const world = await useWorld({ files: maths(), github: { protectedBranches: ['release'] } });
  const { host } = await admissionFor(world);
  const base = `${world.repo.sha()}`;
  const theirs = world.machine.commit(world.dir, { theirs: '' });
  const ours = world.machine.commit(world.dir, { ours: '' });
  world.repo.push(world.dir, `${base}:refs/heads/release`);
  world.repo.push(world.dir, `${theirs}:refs/heads/${BRANCH}`);
  await expect(pushBranch(host, 'main', base, ours)).rejects.toThrow('is the default branch');
  await expect(pushBranch(host, 'release', base, ours)).rejects.toThrow('is protected');
  await expect(pushBranch(host, BRANCH, base, ours)).rejects.toThrow('their commits are left alone');
  expect(['main', 'release', BRANCH].map((branch) => world.repo.sha(branch))).toEqual([base, base, theirs]);
});

test("the Action's publish phase refuses changed tickets, and charges an unreadable result in full", async () => {
  const world = await useWorld({ files: maths('add') });
  const event = world.repo.events.workflowDispatch();
  const handoff = world.machine.folder('handoff');
  const { tickets } = (await world.action(event, { phase: 'admit', handoff })).outputs;
  const path = join(handoff, 'tickets.json');
  const admitted = readFileSync(path, 'utf8');

  writeFileSync(path, admitted.replace('"reservedUsd":5', '"reservedUsd":0'));
  const refused = await world.action(event, { phase: 'publish', handoff, tickets });
  expect(refused.outputs.reason).toContain('not those that were admitted');

  writeFileSync(path, admitted);
  writeFileSync(join(handoff, `result-${new Handoff(handoff).tickets()[0].runId}.json`), '{ "patches": ');
  expect((await world.action(event, { phase: 'publish', handoff, tickets })).outputs.outcome).toBe('error');
  expect(world.state()).toMatchObject({ leases: [], ledger: [{ usd: 5 }] });
});
